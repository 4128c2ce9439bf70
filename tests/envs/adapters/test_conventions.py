"""What Gymnasium, SB3, PettingZoo, SuperSuit and Minari expect of an env, beyond their checkers."""

import warnings

import gymnasium
import numpy as np
import pettingzoo
import pytest
import supersuit
import torch
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test
from stable_baselines3.common.vec_env import VecMonitor

import cardhall
from cardhall import InputError
from cardhall.envs import big2, big_small

BIG2 = "cardhall/Big2-v0"


@pytest.mark.parametrize("mode", ["ansi_list", "rgb_array_list"])
@pytest.mark.parametrize("autoreset", ["NextStep", "SameStep"])
def test_the_list_modes_keep_frames_as_gymnasiums_wrapper_does(mode, autoreset):
    options = {"render_mode": mode, "opponents": lambda turn: turn.legal[0], "rounds": 2}
    native = gymnasium.make_vec("cardhall/BigSmall-v0", 2, autoreset_mode=autoreset, **options)
    wrapped = gymnasium.make_vec(
        "cardhall/BigSmall-v0", 2, "sync", {"autoreset_mode": autoreset}, **options
    )
    frames = []
    for env in (native, wrapped):
        env.reset(seed=0)
        for _ in range(3 if autoreset == "SameStep" else 4):
            masks = native.action_masks() if env is native else np.array(env.call("action_masks"))
            env.step(masks.argmax(axis=1))
        frames.append(env.render())
        assert env.render() == ([], [])
    assert np.shape(frames[0])[:2] == (2, 2)
    assert np.array_equal(*frames)


def test_each_env_has_metadata_of_its_own_with_a_frame_rate():
    gymnasium.make(BIG2).unwrapped.metadata["render_fps"] = 60
    others = gymnasium.make(BIG2), gymnasium.make_vec(BIG2, 1), cardhall.sb3_env("big2")
    for env in (*others, big2.env(), big2.parallel_env()):
        assert env.metadata["render_fps"] == 2


def test_sb3_renders_text_and_prints_in_the_human_mode(capsys):
    single = gymnasium.make(BIG2, opponents="lowest", render_mode="ansi")
    single.reset(seed=5)
    for mode in ("ansi", "human"):
        env = cardhall.sb3_env("big2", 1, opponents="lowest", render_mode=mode)
        env.seed(5)
        env.reset()
        assert (
            env.render() if mode == "ansi" else capsys.readouterr().out
        ).strip() == single.render().strip()
    env.step(env.action_masks().argmax(axis=1))
    assert capsys.readouterr().out


def test_the_episode_info_is_what_sb3s_monitor_would_give():
    own, monitored = (cardhall.sb3_env("big2", 3, opponents="lowest") for _ in range(2))
    monitored, episodes = VecMonitor(monitored), 0
    for step in range(80):
        for env in (own, monitored) if step % 50 == 0 else ():
            env.seed(0)
            env.reset()
        actions = own.action_masks().argmax(axis=1) + (step == 20)  # some forfeit
        for mine, theirs in zip(own.step(actions)[3], monitored.step(actions)[3], strict=True):
            assert mine.keys() == theirs.keys()
            if "episode" in mine:
                episodes += 1
                assert mine["episode"] | {"t": 0} == theirs["episode"] | {"t": 0}
    assert episodes > 5


def test_none_in_a_list_of_seeds_deals_that_tables_next_game():
    native = gymnasium.make_vec(BIG2, 3, opponents="lowest")
    wrapped = gymnasium.make_vec(BIG2, 3, "sync", opponents="lowest")
    for seed in (0, [7, None, 9], [None] * 3):
        assert np.array_equal(native.reset(seed=seed)[0], wrapped.reset(seed=seed)[0])
    with pytest.raises(InputError, match="3 entries"):
        native.reset(seed=[None, 1])


@pytest.mark.parametrize("wrap", [np.array, torch.tensor, lambda action: torch.tensor([action])])
def test_an_array_or_a_tensor_is_an_action(wrap):
    aec, single = big_small.env(), gymnasium.make("cardhall/BigSmall-v0", illegal="raise")
    aec.reset(seed=0)
    assert aec.action_to_text(wrap(4)) == "4"
    aec.step(wrap(4))
    assert aec.record()["moves"] == ["4"]
    single.step(wrap(int(single.reset(seed=0)[1]["action_mask"].argmax())))
    with pytest.raises(InputError, match="whole number"):
        aec.step(wrap(11.5))


@pytest.mark.parametrize("name", [BIG2, "cardhall/BigSmall-v0"])
@pytest.mark.parametrize("forfeit", [False, True])
def test_uniform_infos_have_the_same_keys_at_every_step(name, forfeit):
    plain, uniform = gymnasium.make(name), gymnasium.make(name, uniform_info=True)
    with warnings.catch_warnings(action="error"):
        first = info = uniform.reset(seed=0, options={"minari_autoseed": False})[1]
    plain.reset(seed=0)
    ended = False
    while not ended:
        action = info["action_mask"].argmin() if forfeit else info["action_mask"].argmax()
        _, _, ended, _, info = uniform.step(action)
        assert info.keys() == first.keys()
        assert all(np.array_equal(each, info[key]) for key, each in plain.step(action)[4].items())
    assert "payoff" in first


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("game", "options"), [(big2, {"preset": "taiwan"}), (big_small, {})])
@pytest.mark.parametrize("observation", ["dict", "flat"])
def test_pettingzoos_checks_pass(game, options, observation):
    options = {"observation": observation, **options}
    api_test(game.env(**options), 100)
    with warnings.catch_warnings(action="error"):
        parallel_api_test(game.parallel_env(**options))
    parallel_seed_test(lambda: game.parallel_env(illegal="substitute", **options))


def test_the_parallel_and_flat_envs_show_what_the_usual_one_does():
    usual, flat = big2.env(players=3), big2.env(players=3, observation="flat")
    parallel = pettingzoo.make("parallel", "cardhall/big2-v0", players=3)
    agent = cardhall.agents.load("big2", "lowest")
    usual.reset(seed=1)
    flat.reset(seed=1)
    observations, infos = parallel.reset(seed=1)
    while parallel.agents:
        for name in usual.agents:
            seen = usual.observe(name)
            assert all(np.array_equal(seen[key], observations[name][key]) for key in seen)
            assert np.array_equal(seen["observation"], flat.observe(name))
            assert np.array_equal(seen["action_mask"], flat.infos[name]["action_mask"])
            assert infos[name] == {"active_agent": usual.agent_selection}
        action = agent.act(parallel)
        actions = dict.fromkeys(parallel.agents) | {usual.agent_selection: action}
        observations, rewards, ends, _, infos = parallel.step(actions)
        usual.step(action)
        flat.step(action)
        assert (rewards, ends) == (usual.rewards, usual.terminations)
    assert infos == usual.infos
    assert not any(info["action_mask"].any() for info in flat.infos.values())
    with pytest.raises(InputError, match="call reset"):
        parallel.step(actions)


def test_the_parallel_env_needs_the_movers_action():
    env = big_small.parallel_env()
    mover = env.reset(seed=0)[1]["player_0"]["active_agent"]
    with pytest.raises(cardhall.IllegalMoveError, match=f"the action of {mover}"):
        env.step({})


def test_supersuit_stacks_frames_and_makes_a_vector_env():
    stacked = supersuit.frame_stack_v1(big2.env(observation="flat"), 2)
    stacked.reset(seed=0)
    for _ in stacked.agent_iter():
        observation, _, ended, _, info = stacked.last()
        assert observation.shape == (2 * big2.fields.size,)
        stacked.step(None if ended else info["action_mask"].argmax())
    parallel = supersuit.dtype_v0(big_small.parallel_env(observation="flat"), np.float64)
    vector = supersuit.pettingzoo_env_to_vec_env_v1(parallel)
    (_, infos), games = vector.reset(seed=0), 0
    while games < 2:
        _, _, ends, _, infos = vector.step(
            np.array([info["action_mask"].argmax() for info in infos])
        )
        games += ends.all()


def test_a_render_mode_that_is_set_later_takes_effect():
    for env in (big2.env(), big2.parallel_env(), gymnasium.make(BIG2).unwrapped):
        env.reset(seed=0)
        env.render_mode = "ansi"
        assert isinstance(env.render(), str)
        with pytest.raises(InputError, match="render_mode must be"):
            env.render_mode = "text"


@pytest.mark.parametrize(("share", "told"), [(1, 1), (0.02, 0)])
def test_a_learner_that_forfeits_most_games_is_told_once(share, told):
    env, rng = cardhall.sb3_env("big-small", 8, rounds=2), np.random.default_rng(0)
    env.reset()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(200):
            masks = env.action_masks()
            env.step(np.where(rng.random(8) < share, masks.argmin(1), masks.argmax(1)))
    assert ["illegal='substitute'" in str(each.message) for each in caught] == [True] * told
