import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cardhall
from cardhall.envs import big2, nearest_legal

SETUPS = [
    ("Big2", {"opponents": "lowest"}),
    ("Big2", {"opponents": "lowest", "preset": "taiwan", "actions": "full"}),
    ("BigSmall", {"opponents": lambda turn: turn.legal[-1], "rounds": 4}),
]


@given(st.lists(st.booleans(), min_size=1, max_size=20), st.integers(-3, 25))
def test_the_substitute_is_the_nearest_legal_id_and_the_lower_of_two(mask, action):
    ids = np.flatnonzero(mask).tolist()
    nearest = min(ids, key=lambda each: (abs(each - action), each), default=-1)
    assert nearest_legal([action], [mask]).tolist() == [nearest]


@pytest.mark.parametrize(("name", "options"), SETUPS)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_a_vector_env_goes_on_as_if_the_substitute_was_given(name, options, mode):
    loose, strict = (
        gymnasium.make_vec(f"cardhall/{name}-v0", 5, illegal=each, autoreset_mode=mode, **options)
        for each in ("substitute", "raise")
    )
    loose.reset(seed=0)
    strict.reset(seed=0)
    rng, ends = np.random.default_rng(0), 0
    for _ in range(40):
        actions, masks = rng.integers(60, size=5), loose.action_masks()
        *own, info = loose.step(actions)
        *expected, strict_info = strict.step(nearest_legal(actions, masks))
        assert all(map(np.array_equal, own, expected))
        illegal = masks.any(axis=1) & ~masks[np.arange(5), actions]
        assert np.array_equal(info["illegal_action"] & info["_illegal_action"], illegal)
        for key in ("payoff", "_payoff"):
            results = (each.get("final_info", each)[key] for each in (info, strict_info))
            assert np.array_equal(*results)
        ends += own[2].sum()
    assert ends


def test_the_other_adapters_substitute_and_flag_alike():
    single = gymnasium.make("cardhall/Big2-v0", opponents="lowest", illegal="substitute")
    sb3 = cardhall.sb3_env("big2", opponents="lowest", illegal="substitute")
    aec, lowest = big2.env(illegal="substitute"), cardhall.agents.load("big2", "lowest")
    sb3.seed(3)
    sb3.reset()
    aec.reset(seed=3)
    info, ended, flags = single.reset(seed=3)[1], False, []
    while not ended:
        while aec.agent_selection != "player_0":
            aec.step(lowest.act(aec))
        flags.append(not info["action_mask"][0])
        _, reward, ended, _, info = single.step(0)
        _, rewards, _, (sb3_info,) = sb3.step([0])
        aec.step(0)
        for each in (info, sb3_info, aec.infos["player_0"]):
            assert each["illegal_action"] is flags[-1]
        assert reward == rewards[0]
    assert reward == info["payoff"]
    assert {*flags} == {False, True}


def test_an_id_outside_the_action_space_is_never_substituted():
    env = gymnasium.make("cardhall/BigSmall-v0", illegal="substitute")
    env.reset(seed=0)
    with pytest.raises(cardhall.IllegalMoveError, match="from 0 to 76"):
        env.step(77)
