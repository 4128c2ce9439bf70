"""What can be changed in a live env: its opponents, and what an illegal action does."""

import gc
import weakref

import gymnasium
import numpy as np
import pytest
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

import cardhall
from cardhall import InputError
from tests.games import GAMES


class Tables:
    """Any of the three envs, with a learner that plays its last legal action."""

    def __init__(self, kind, game, **options):
        self.kind = kind
        if kind == "sb3":
            self.env = cardhall.sb3_env(game, 6, **options)
        elif kind == "vector":
            self.env = gymnasium.make_vec(game.gymnasium_id, 6, **options)
        else:
            self.env = gymnasium.make(game.gymnasium_id, **options).unwrapped

    def reset(self, seed):
        if self.kind == "sb3":
            self.env.seed(seed)
            self.env.reset()
        else:
            self.env.reset(seed=seed)

    def step(self):
        masks = self.env.action_masks()
        actions = masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)
        observations, _, ended, *_ = self.env.step(actions)
        if self.kind == "single" and ended:
            self.env.reset()
        return observations, ended


each_env = pytest.mark.parametrize("kind", ["single", "vector", "sb3"])
each_game = pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)


class First:
    calls = 0

    def choose(self, view):
        self.calls += len(view)
        return view.legal.moves[view.legal.offsets[:-1]]


@each_env
@each_game
def test_a_game_under_way_keeps_its_opponents_and_the_next_has_the_new_ones(kind, game):
    old, new = First(), First()
    changed, unchanged = Tables(kind, game, opponents=old), Tables(kind, game, opponents=First())
    for tables in (changed, unchanged):
        tables.reset(3)
        tables.step()
    changed.env.set_opponents("random")
    changed.env.set_opponents(pool=["random", new])
    first_game = np.ones(len(changed.env.engine), np.bool_)
    while first_game.any():
        (seen, ended), (expected, _) = changed.step(), unchanged.step()
        first_game &= ~np.atleast_1d(ended)
        same = (np.atleast_2d(seen) == np.atleast_2d(expected)).all(axis=1)
        assert same[first_game].all()
    calls, released = old.calls, weakref.ref(old)
    for _ in range(150):
        changed.step()
    assert old.calls == calls
    assert new.calls
    del old
    gc.collect()
    assert released() is None or kind != "sb3"  # Gymnasium's spec keeps the first arguments


@each_env
def test_a_seeded_env_repeats_through_a_change_and_a_new_seed_forgets_the_old_opponents(kind):
    def played(tables):
        return [tables.step()[0] for _ in range(40)]

    runs = []
    for _ in range(2):
        tables = Tables(kind, GAMES[0], opponents="lowest", seat=2)
        tables.env.set_opponents(pool=["greedy", "random", "lowest"])
        tables.reset(1)
        tables.env.set_opponents(pool=["random", ["greedy", "random", "lowest"]])
        runs.append(played(tables))
    np.testing.assert_array_equal(*runs)
    fresh = Tables(kind, GAMES[0], opponents="random", seat=2)
    tables.env.set_opponents("random")
    for each in (tables, fresh):
        each.reset(2)
    np.testing.assert_array_equal(played(tables), played(fresh))


@each_env
@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "either opponents or pool"),
        ({"opponents": "lowest", "pool": ["greedy"]}, "either opponents or pool"),
        ({"pool": []}, "pool is empty"),
        ({"pool": "greedy"}, "must be a list"),
        ({"pool": ["greedy", "nobody"]}, "unknown big2 agent"),
        ({"opponents": ["greedy", "lowest"]}, "one agent or 3"),
    ],
)
def test_opponents_that_are_refused_change_nothing(kind, given, cause):
    tables = Tables(kind, GAMES[0], opponents="lowest")
    tables.reset(0)
    with pytest.raises(InputError, match=cause):
        tables.env.set_opponents(**given)
    assert [[agent.name for agent in lineup] for lineup in tables.env.pool] == [["lowest"]]
    tables.step()


def test_what_set_attr_and_env_method_change_takes_effect():
    env = VecNormalize(cardhall.sb3_env("big2", 2))
    env.set_attr("illegal", "substitute")
    env.reset()
    assert not env.step((~env.action_masks()).argmax(axis=1))[2].any()
    for change in (
        lambda agent: env.set_attr("opponents", agent),
        lambda agent: env.set_attr("pool", [agent], [1, 0]),
        lambda agent: env.env_method("set_opponents", pool=[agent]),
        env.set_opponents,
    ):
        change(agent := First())
        env.reset()
        env.step(env.action_masks().argmax(axis=1))
        assert agent.calls


@pytest.mark.parametrize("name", ["seat", "render_mode", "encoding", "players", "difficulty"])
def test_set_attr_refuses_what_would_have_no_effect(name):
    with pytest.raises(AttributeError, match="needs a new env"):
        cardhall.sb3_env("big2", 2).set_attr(name, 1)


def test_a_change_is_checked_and_is_for_all_the_games():
    env = cardhall.sb3_env("big2", 2)
    with pytest.raises(InputError, match="illegal must be"):
        env.set_attr("illegal", "ignore")
    with pytest.raises(AttributeError, match="all of them or none"):
        env.env_method("set_opponents", "greedy", indices=[0])


@pytest.mark.filterwarnings("error")
def test_sb3_evaluates_payoffs_whatever_a_wrapper_makes_of_the_rewards():
    class Model:
        def predict(self, observations, action_masks, **_):
            return action_masks.argmax(axis=1), None

    payoffs = []
    for wrap in (lambda env: env, VecNormalize):
        env = wrap(cardhall.sb3_env("big2", 4, opponents="lowest"))
        env.seed(1)
        payoffs.append(evaluate_policy(Model(), env, 8, return_episode_rewards=True)[0])
    assert payoffs[0] == payoffs[1]
    assert min(payoffs[0]) <= -13
