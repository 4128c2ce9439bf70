"""Copies of every adapter: by `deepcopy`, by pickle, and read-only as joblib and Ray make them."""

import copy
import pickle
from functools import partial

import gymnasium
import numpy as np
import pytest

import cardhall
from cardhall import agents
from cardhall.envs import big2, big_small

BIG2 = "cardhall/Big2-v0"
ADAPTERS = {
    "aec": big2.env,
    "parallel": big2.parallel_env,
    "single": lambda: gymnasium.make(BIG2).unwrapped,
    "vector": partial(gymnasium.make_vec, BIG2, 3),
    "sb3": partial(cardhall.sb3_env, "big2", 3),
    "self-play": partial(cardhall.self_play_env, "big2", 3, copy=False, legal="padded"),
    "history": partial(cardhall.self_play_env, "big2", 3, copy=False, history=True),
}
adapters = pytest.mark.parametrize("make", ADAPTERS.values(), ids=ADAPTERS)


def read_only(value):
    buffers = []
    data = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(each) for each in buffers])


def play(env, steps):
    """The seat to move plays its last legal move."""
    for _ in range(steps):
        view = env.engine.view()
        actions = env.encoding.to_actions(view, view.legal.best(view.legal.moves))
        if len(actions) > 1:
            env.step(actions.clip(0))
        elif env.engine.done[0]:
            env.reset()
        elif hasattr(env, "possible_agents") and not hasattr(env, "agent_selection"):
            env.step(dict.fromkeys(env.agents, actions[0]))
        else:
            env.step(actions[0])
    return env.state().tobytes()


@adapters
def test_copies_of_an_env_that_has_not_started_deal_different_games(make):
    env = make()
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env)), read_only(env)]
    for each in copies:
        each.reset()
    seeds = np.concatenate([each.engine.seeds for each in copies])
    assert len(set(seeds)) == len(seeds)


@adapters
@pytest.mark.parametrize("clone", [copy.deepcopy, read_only])
def test_a_copy_of_a_started_env_goes_on_alike_into_later_games(make, clone):
    env = make()
    env.reset()
    other = clone(env)
    assert play(other, 90) == play(env, 90)


def test_a_read_only_collector_goes_on_alike():
    collector = cardhall.Collector(cardhall.self_play_env("big-small", 3, rounds=1))
    collector.reset()
    taken = []
    for each in (read_only(collector), collector):
        rng = np.random.default_rng(0)
        for _ in range(4):
            each.step(each.games.turns.sample(rng))
        taken.append(each.take())
    assert len(taken[0]) == 12
    assert np.array_equal(taken[0].observation, taken[1].observation)


def test_tables_that_a_list_of_seeds_leaves_out_differ_between_copies():
    env = gymnasium.make_vec(BIG2, 2)
    other = copy.deepcopy(env)
    for each in (env, other):
        each.reset(seed=[5, None])
    assert (env.engine.seeds == other.engine.seeds).tolist() == [True, False]


@pytest.mark.parametrize(("seed", "alike"), [(None, False), (0, True)])
def test_copied_opponents_draw_alike_only_if_they_were_seeded(seed, alike):
    opponent, view = agents.load("big-small", "random", seed), big_small.Engine(50, seed=0).view()
    assert np.array_equal(copy.deepcopy(opponent).choose(view), opponent.choose(view)) == alike
    env, draws = gymnasium.make("cardhall/BigSmall-v0", opponents=opponent).unwrapped, []
    position = {"hands": [[1, 9], [0, 5]], "dealer_left": [[4], [5]], "chips": [3, 3]}
    for each in (copy.deepcopy(env), env):
        each.reset(options={"position": position | {"contester": 0, "rounds_left": 2}})
        draws.append(each.pool[0][0].choose(view))
    assert np.array_equal(*draws) == alike
