import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

from cardhall import IllegalMoveError, InputError
from tests.games import snapshot

BIG2, BIG_SMALL = "cardhall/Big2-v0", "cardhall/BigSmall-v0"
both_games = pytest.mark.parametrize("name", [BIG2, BIG_SMALL])


def finish(env):
    seen, ended = [], False
    while not ended:
        action = np.flatnonzero(env.unwrapped.action_masks())[:2][-1]
        observation, reward, ended, _, info = env.step(action)
        seen.append((observation.tobytes(), reward))
    return seen, info


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "options"),
    [
        (BIG2, {"players": 2}),
        (BIG2, {"players": 3, "opponents": "lowest", "actions": "full"}),
        (BIG2, {"opponents": ["lowest", "greedy", "random"], "seat": 2}),
        (BIG_SMALL, {}),
        (BIG_SMALL, {"observation": "dict"}),
        (BIG_SMALL, {"rounds": 10, "stakes": "exact", "pool": ["counter", "random"]}),
    ],
)
@pytest.mark.filterwarnings("error:the learner ignores")
def test_gymnasium_and_sb3_conformance(name, options):
    check_env(gymnasium.make(name, **options).unwrapped)
    sb3_check_env(gymnasium.make(name, **options).unwrapped)


@pytest.mark.parametrize(
    ("name", "options", "worst"),
    [
        (BIG2, {}, -78),
        (BIG2, {"players": 2}, -26),
        (BIG2, {"payment": "winner"}, -13),
        (BIG_SMALL, {}, -1),
        (BIG_SMALL, {"reward": "chips"}, -12_384),
    ],
)
def test_an_illegal_action_forfeits_at_the_worst_reward(name, options, worst):
    env = gymnasium.make(name, **options)
    _, info = env.reset(seed=0)
    _, reward, terminated, _, info = env.step(np.flatnonzero(info["action_mask"] == 0)[-1])
    assert (reward, terminated, info["illegal_action"]) == (worst, True, True)
    assert not info["action_mask"].any()
    with pytest.raises(InputError, match=r"call reset\(\)"):
        env.step(0)


@both_games
def test_illegal_raise_keeps_the_game(name):
    env = gymnasium.make(name, illegal="raise").unwrapped
    _, info = env.reset(seed=0)
    before = snapshot(env.engine)
    for action in (np.flatnonzero(info["action_mask"] == 0)[0], -1, 10**6, 0.5):
        with pytest.raises(IllegalMoveError):
            env.step(action)
    assert snapshot(env.engine) == before
    assert not finish(env)[1]["illegal_action"]


@both_games
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_carries_on_against_the_same_random_opponents(name, clone):
    env = gymnasium.make(name, opponents="random")
    env.reset(seed=1)
    assert finish(clone(env))[0] == finish(env)[0]


@both_games
def test_a_dict_observation_holds_the_flat_one_and_its_mask(name):
    flat, nested = (gymnasium.make(name, observation=form) for form in ("flat", "dict"))
    (observation, info), (packed, rest), ended = flat.reset(seed=2), nested.reset(seed=2), False
    while True:
        mask = info.pop("action_mask")
        np.testing.assert_equal(packed, {"observation": observation, "action_mask": mask})
        assert rest == info
        if ended:
            break
        observation, _, ended, _, info = flat.step(mask.argmax())
        packed, *_, rest = nested.step(mask.argmax())


def test_the_reward_is_the_learners_own_payoff():
    env = gymnasium.make(BIG2, opponents="greedy", seat=2)
    env.reset(seed=4)
    seen, info = finish(env)
    *early, last = [reward for _, reward in seen]
    assert not any(early)
    assert last == info["payoff"] == env.unwrapped.engine.outcome().payoffs[0, 2]


def test_opponents_sit_in_order_of_play_after_the_learner():
    seats = {}

    def spy(name):
        return lambda view, rng: seats.setdefault(name, int(view.seat[0])) * 0 + view.legal[0][:1]

    env = gymnasium.make(BIG2, opponents=[spy("a"), spy("b"), spy("c")], seat=2)
    env.reset(options={"leader": 3})
    assert seats == {"a": 3, "b": 0, "c": 1}


def test_a_position_that_ends_before_the_learner_moves_is_refused():
    env = gymnasium.make(BIG2, players=2).unwrapped
    env.reset(seed=0)
    before = snapshot(env.engine)
    with pytest.raises(InputError, match="ends before seat 0 has a turn"):
        env.reset(options={"position": {"hands": ["3D", "4D"], "seat": 1}})
    assert snapshot(env.engine) == before


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"opponents": "lowets"}, "did you mean 'lowest'"),
        ({"opponents": ["lowest", "greedy"]}, "one agent or 3, not 2"),
        ({"opponents": "lowest", "pool": ["greedy"]}, "either opponents or pool"),
        ({"illegal": "ignore"}, "'forfeit' or 'raise'"),
        ({"observation": "tuple"}, "'flat' or 'dict'"),
        ({"seat": 4}, "seat must be"),
    ],
)
def test_a_bad_option_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        gymnasium.make(BIG2, **options)
