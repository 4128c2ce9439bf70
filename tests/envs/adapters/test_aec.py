import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo import test as conformance

import cardhall
from cardhall import IllegalMoveError, InputError
from cardhall.envs import big2, big_small
from cardhall.envs.adapters.aec import AECEnv
from tests.games import seeds, snapshot, variants

CONFIGURATIONS = [
    ("cardhall/big2-v0", {"players": 2}),
    ("cardhall/big2-v0", {"players": 3, "actions": "full"}),
    ("cardhall/big2-v0", {}),
    ("cardhall/big2-v0", {"pass_locks": True, "opening": "lowest", "reward": "win"}),
    ("cardhall/big_small-v0", {}),
    ("cardhall/big_small-v0", {"rounds": 10, "stakes": "exact", "tracker": False}),
]
both_games = pytest.mark.parametrize("module", [big2, big_small], ids=["big2", "big-small"])


def play(env, turns=1000):
    """Plays the first legal action that is no pass, and returns all that the agents saw."""
    seen = []
    for agent in env.agent_iter(turns):
        observation, reward, terminated, _, info = env.last()
        seen.append((agent, observation["observation"].tobytes(), reward, terminated, info))
        env.step(None if terminated else np.flatnonzero(observation["action_mask"])[:2][-1])
    return seen


# These warn of any env with a dict of observation and mask, unless it is on PettingZoo's own list.
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably")
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
@pytest.mark.parametrize(("name", "options"), CONFIGURATIONS)
def test_pettingzoo_conformance(name, options):
    def make(**more):
        return pettingzoo.make("aec", name, **options, **more)

    conformance.api_test(make(), num_cycles=200)
    conformance.seed_test(make, num_cycles=100)
    conformance.render_test(make)
    env = make()
    env.reset()
    assert env.state_space.contains(env.state())


@both_games
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_in_mid_game_carries_on_the_same_game_and_the_next(module, clone):
    env = module.env()
    env.reset(seed=3)
    play(env, turns=5)
    other = clone(env)
    assert play(other) == play(env)
    env.reset(), other.reset()
    assert play(other) == play(env)


@both_games
def test_only_the_seat_to_move_has_legal_actions(module):
    env = module.env()
    env.reset(seed=0)
    moving = [agent for agent in env.agents if env.observe(agent)["action_mask"].any()]
    assert moving == [env.agent_selection]


@both_games
def test_final_rewards_reach_every_seat(module):
    env = module.env()
    env.reset(seed=0)
    finals = {agent: reward for agent, _, reward, terminated, _ in play(env) if terminated}
    assert [finals[agent] for agent in env.possible_agents] == env.engine.outcome().payoffs[
        0
    ].tolist()


@both_games
def test_an_illegal_action_raises_and_keeps_the_game(module):
    env = module.env()
    env.reset(seed=0)
    before, mask = snapshot(env.engine), env.last()[0]["action_mask"]
    for action in [*np.flatnonzero(mask == 0)[::7], -1, len(mask), None, 1.5, "3", True]:
        with pytest.raises(IllegalMoveError):
            env.step(action)
    assert snapshot(env.engine) == before
    assert (env.last()[0]["action_mask"] == mask).all()


@given(seeds, st.integers(0, 1))
def test_other_hands_change_neither_observation_nor_info(seed, leader):
    cards = np.random.default_rng(seed).permutation(big2.cards_text(2**52 - 1).split()).tolist()
    mine, opening, seen = cards[:13], cards[13], []
    for hidden in (cards[14:26], cards[26:38]):
        env, moves = big2.env(players=2), [opening] if leader else []
        env.reset(options={"hands": [mine, [opening, *hidden]], "leader": leader, "moves": moves})
        seen.append(pickle.dumps(env.last()))
    assert seen[0] == seen[1]


@given(st.integers(0, 10), st.permutations([1, 2, 3, 4, 6, 7, 8, 9]), st.permutations(range(1, 10)))
def test_the_face_down_card_and_the_decks_change_neither_observation_nor_info(card, rest, deck):
    seen = []
    for face_down, decks in ((card, [[5, *rest], deck]), (0, [[5, *sorted(rest)], sorted(deck)])):
        env = big_small.env(render_mode="ansi")
        env.reset(options={"dealer": decks, "first": 0, "moves": [face_down]})
        seen.append((pickle.dumps(env.last()), env.render()))
    assert seen[0] == seen[1]


@pytest.mark.parametrize(
    ("module", "options", "cause"),
    [
        (big2, {"players": 5}, "players must be a whole number from 2 to 4, not 5"),
        (big2, {"player": 3}, "did you mean 'players'"),
        (big2, {"actions": "all"}, "'compact' or 'full'"),
        (big2, {"assistant": "no"}, "True or False"),
        (big2, {"render_mode": "svg"}, "render_mode must be"),
        (big_small, {"rounds": 19}, "from 1 to 18"),
        (big_small, {"cards": 4}, "cards must be a whole number from 9"),
        (big_small, {"reward": "payoff"}, "'win' or 'chips'"),
    ],
)
def test_a_bad_option_names_its_cause(module, options, cause):
    with pytest.raises(InputError, match=cause):
        module.env(**options)


def test_a_reset_option_meant_for_a_wrapper_is_ignored_with_a_warning():
    with pytest.warns(UserWarning, match="ignoring unknown reset option 'curriculum'"):
        big2.env().reset(options={"curriculum": 1})


def test_stepping_before_a_reset_says_what_to_do():
    with pytest.raises(InputError, match=r"call reset\(\)"):
        big2.env().step(1)


def test_pictures_hide_the_other_hands_unless_revealed():
    position = {"hands": ["3D 4C", "KS KH"]}
    for reveal in (False, True):
        env = big2.env(players=2, render_mode="ansi", reveal=reveal)
        env.reset(options={"position": position})
        assert "3♦ 4♣" in env.render()
        assert ("K♥ K♠" in env.render()) == reveal


@both_games
def test_every_frame_of_a_game_has_one_size_and_they_change(module):
    env, agent = module.env(render_mode="rgb_array"), cardhall.agents.load(module.GAME, "random", 0)
    env.reset(seed=0)
    first = env.render()
    while not env.last()[2]:
        env.step(agent.act(env))
    assert first.shape == env.render().shape == (600, 880, 3)
    assert (first != env.render()).any()


@given(variants, seeds, st.integers(0, 1))
def test_one_game_in_scalars_is_the_same_as_a_batch_of_one(variant, seed, space):
    game, rules = variant
    encoding, rng = game.encoding(rules).action_spaces()[space], np.random.default_rng(seed)
    env, engine = AECEnv(game, **vars(encoding)), game.engine(1, rules, seed=seed)
    env.reset(seed=seed)
    while True:
        view, observation = engine.view(), env.last()[0]
        assert observation["observation"].tobytes() == encoding.observe(view).tobytes()
        assert observation["action_mask"].tobytes() == encoding.mask(view).tobytes()
        if engine.done[0]:
            break
        action = rng.choice(np.flatnonzero(observation["action_mask"]))
        env.step(action)
        engine.step(encoding.to_moves(view, np.array([action])))
    assert snapshot(env.engine) == snapshot(engine)
