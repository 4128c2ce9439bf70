"""The native vector envs must be the libraries' own loops over single envs, only faster."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import DummyVecEnv

import cardhall
from cardhall import IllegalMoveError, InputError
from cardhall.envs import big2, big_small
from tests.games import snapshot

matches = pytest.mark.parametrize(
    ("game", "opponents"),
    [(big2.GAME, "lowest"), (big_small.GAME, "counter")],
    ids=["big2", "small"],
)


def mostly_legal(masks, rng):
    noise = rng.random(masks.shape)
    return (noise + masks * (rng.random((len(masks), 1)) > 0.02)).argmax(axis=1)


def assert_same(ours, theirs):
    """Infos may hold more keys than the libraries', whose masks say which entries count."""
    for key in theirs:
        if key.startswith("_") or key in ("illegal_action", "action_mask", "TimeLimit.truncated"):
            continue
        present = theirs.get(f"_{key}", ...)
        if isinstance(theirs[key], dict):
            assert_same(ours[key], theirs[key])
        else:
            np.testing.assert_equal(
                *(np.asarray(each[key])[present].tolist() for each in (ours, theirs))
            )


@matches
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("form", ["flat", "dict"])
@pytest.mark.parametrize("limit", [None, 9])
def test_the_vector_env_steps_as_sync_vector_env_does(game, opponents, mode, form, limit):
    options = {"opponents": opponents, "observation": form, "max_episode_steps": limit}
    ours = gymnasium.make_vec(game.gymnasium_id, 4, autoreset_mode=mode, **options)
    make = partial(gymnasium.make, game.gymnasium_id, **options)
    theirs, rng, endings = (
        SyncVectorEnv([make] * 4, autoreset_mode=mode),
        np.random.default_rng(0),
        0,
    )
    (observations, info), (expected, _) = ours.reset(seed=7), theirs.reset(seed=7)
    np.testing.assert_equal(observations, expected)
    assert ours.observation_space == theirs.observation_space
    assert ours.metadata["autoreset_mode"] == ours.autoreset_mode == mode
    for _ in range(80):
        actions = mostly_legal(ours.action_masks(), rng)
        (*results, info), (*expected, their_info) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        np.testing.assert_equal(info.get("action_mask"), their_info.get("action_mask"))
        assert_same(info, their_info)
        endings += (results[2] | results[3]).sum()
    assert endings > 8


@matches
def test_the_sb3_env_steps_as_dummy_vec_env_does(game, opponents):
    ours, rng = cardhall.sb3_env(game, 4, opponents=opponents), np.random.default_rng(0)
    theirs = DummyVecEnv([partial(gymnasium.make, game.gymnasium_id, opponents=opponents)] * 4)
    ours.seed(7), theirs.seed(7)
    assert (ours.reset() == theirs.reset()).all()
    for _ in range(80):
        assert (get_action_masks(ours) == get_action_masks(theirs)).all()
        actions = mostly_legal(get_action_masks(ours), rng)
        (*results, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(results, expected)
        for info, their_info in zip(infos, their_infos, strict=True):
            assert_same(info, their_info)


@matches
def test_maskable_ppo_trains_and_evaluates_with_its_default_policy(game, opponents):
    env = cardhall.sb3_env(game, 8, opponents=opponents, illegal="raise")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(256)
    returns, _ = evaluate_policy(model, env, 8, return_episode_rewards=True)
    assert len(returns) == 8


def test_sb3_options_can_differ_between_games():
    env = cardhall.sb3_env("big2", 2, players=2)
    env.set_options([{"position": {"hands": [card, "2S 2H"]}} for card in ("3D", "3C")])
    assert big2.fields(env.reset()).hand.argmax(axis=1).tolist() == [0, 1]


def test_no_buffer_is_shared_between_calls():
    env = gymnasium.make_vec("cardhall/Big2-v0", 3)
    observations, info = env.reset(seed=0)
    kept = observations.copy(), info["action_mask"].copy()
    env.step(info["action_mask"].argmax(axis=1))
    np.testing.assert_equal((observations, info["action_mask"]), kept)


def test_without_autoreset_a_mask_picks_the_games_to_reset():
    env = gymnasium.make_vec("cardhall/BigSmall-v0", 2, autoreset_mode="Disabled")
    _, info = env.reset(seed=0)
    actions = [info["action_mask"][0].argmin(), info["action_mask"][1].argmax()]
    before, _, ended, _, _ = env.step(actions)
    with pytest.raises(InputError, match=r"call reset\(\)"):
        env.step(actions)
    after, info = env.reset(options={"reset_mask": ended})
    assert ended.tolist() == [True, False]
    assert (after[1] == before[1]).all()
    assert info["action_mask"].any(axis=1).all()


def test_without_autoreset_a_truncated_game_needs_a_reset():
    env = gymnasium.make_vec("cardhall/Big2-v0", 2, autoreset_mode="Disabled", max_episode_steps=1)
    for _ in range(2):
        env.reset(seed=0)
        assert env.step(env.action_masks().argmax(axis=1))[3].all()
        with pytest.raises(InputError, match="call reset"):
            env.step(env.action_masks().argmax(axis=1))


def test_an_illegal_action_can_raise_and_keep_every_game():
    env = gymnasium.make_vec("cardhall/Big2-v0", 3, illegal="raise")
    masks = env.reset(seed=0)[1]["action_mask"]
    before = snapshot(env.engine)
    with pytest.raises(IllegalMoveError, match="game 1: "):
        env.step([masks[0].argmax(), masks[1].argmin(), masks[2].argmax()])
    assert snapshot(env.engine) == before


def test_each_game_draws_its_opponents_from_the_pool():
    games = {"a": 0, "b": 0}

    def counting(name):
        def policy(view, rng):
            games[name] += len(view)
            return view.legal.sample(rng)

        return policy

    env = gymnasium.make_vec("cardhall/BigSmall-v0", 1000, pool=[counting("a"), counting("b")])
    env.reset(seed=0, options={"first": 1})
    assert games["a"] + games["b"] == 1000
    assert 440 < games["a"] < 560


def test_dense_masks_too_large_for_memory_are_refused():
    with pytest.raises(InputError, match="GB of memory"):
        gymnasium.make_vec("cardhall/Big2-v0", 10**8, actions="full")
