import json
import subprocess
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.wrappers import NormalizeObservation
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import cardhall
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2.switches import PRESETS
from cardhall.envs.core.seeds import derive_seed
from cardhall.train import arena
from cardhall.train.callback import ArenaCallback, SelfPlayCallback
from cardhall.train.ppo.policy import MoveScoringPolicy, tuned_settings
from tests.games import ROOT

SMALL = {"n_steps": 8, "batch_size": 16, "n_epochs": 1, "learning_rate": 0.05, "seed": 0}


def learned(callback):
    env = cardhall.sb3_env("big-small", 4, rounds=1)
    model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=16, n_epochs=1, seed=0)
    return model.learn(80, callback=callback)


def test_checks_follow_the_envs_rules_and_leave_training_as_it_was():
    checks = ArenaCallback("random", "counter", every=30, games=20)
    checked, plain = learned(checks), learned(None)
    points = checks.curve.points
    assert [point["steps"] for point in points] == [0, 0, 32, 32, 64, 64, 80, 80]
    assert [point["against"] for point in points[:2]] == ["random", "counter"]
    score = arena.evaluate("big-small", checked, "counter", 20, derive_seed(0, "checks"), rounds=1)
    assert points[-1] == {"steps": 80} | score.as_dict()
    assert all(map(torch.equal, checked.policy.parameters(), plain.policy.parameters()))


def test_a_check_needs_an_opponent():
    with pytest.raises(cardhall.InputError, match="at least one agent"):
        ArenaCallback()


def batch(game="big-small", **options):
    return cardhall.sb3_env(game, 4, **options)


def single(**options):
    return gymnasium.make("cardhall/BigSmall-v0", **options)


def mlp(env, algorithm=MaskablePPO):
    has_dicts = isinstance(env.observation_space, gymnasium.spaces.Dict)
    policy = "MultiInputPolicy" if has_dicts else "MlpPolicy"
    return algorithm(policy, env, policy_kwargs={"net_arch": [8]}, **SMALL)


def scoring(env):
    settings = tuned_settings(env, policy_kwargs={"width": 16}, **SMALL)
    return MaskablePPO(MoveScoringPolicy, env, **settings)


MODELS = {
    "normalised": lambda: mlp(VecNormalize(batch(stakes="exact", rounds=4))),
    "dicts": lambda: mlp(
        VecNormalize(
            DummyVecEnv([lambda: single(observation="dict")] * 4), norm_obs_keys=["observation"]
        )
    ),
    "gymnasium": lambda: mlp(DummyVecEnv([lambda: NormalizeObservation(single())] * 4)),
    "no masks": lambda: mlp(batch(illegal="substitute"), PPO),
    "no tracker": lambda: scoring(batch(tracker=False)),
    "moves": lambda: scoring(VecNormalize(batch(), norm_obs=False)),
}


def shares(model, index=0):
    pool = model.get_env().get_attr("pool", index)[0]
    return {name: n / len(pool) for name, n in Counter(each[0].name for each in pool).items()}


def moves_of(agent, view):
    agent.reseed(0)
    return agent.choose(view).tolist()


@pytest.mark.parametrize("name", MODELS)
def test_a_snapshot_plays_as_the_model_did_and_stays_so(name):
    model = MODELS[name]().learn(64)
    engine = model.get_env().get_attr("engine")[0].copy(np.zeros(200, np.int64))
    engine.reset(0)
    view = engine.view()

    def present_moves():
        policy = model.policy.export() if name == "moves" else model
        return moves_of(cardhall.agents.load("big-small", policy), view)

    before = present_moves()
    model.learn(320, SelfPlayCallback(every=10**6), reset_num_timesteps=False)
    snapshot = model.get_env().get_attr("pool")[0][-1][0]
    assert moves_of(snapshot, view) == before != present_moves()
    assert isinstance(snapshot.policy, NetworkPolicy) == (name == "moves")


def test_the_latest_snapshots_take_their_share_and_the_envs_own_opponents_the_rest():
    env = batch(pool=["counter", "counter", "counter", "random"])
    model = scoring(env).learn(200, SelfPlayCallback(every=64, keep=2, share=0.6))
    latest = {"snapshot at 128 steps": 0.3, "snapshot at 192 steps": 0.3}
    assert shares(model) == {"counter": 0.3, "random": 0.1} | latest
    env.set_opponents("kelly")
    model.learn(1, SelfPlayCallback(), reset_num_timesteps=False)
    assert shares(model) == {"kelly": 0.1, "snapshot at 224 steps": 0.9}
    model.learn(1, SelfPlayCallback(share=1))
    assert shares(model) == {"snapshot at 0 steps": 1}


def test_envs_in_other_processes_get_snapshots_and_keep_their_own_opponents():
    env = SubprocVecEnv([single, lambda: single(opponents="counter")], "fork")
    try:
        model = scoring(env).learn(96, SelfPlayCallback(every=48, share=0.5))
        for index, name in enumerate(["random", "counter"]):
            assert shares(model, index) == {name: 0.5, "snapshot at 48 steps": 0.5}
    finally:
        env.close()


@pytest.mark.parametrize(
    ("preset", "make"), [*((preset, scoring) for preset in PRESETS), ("taiwan", mlp)]
)
def test_self_play_repeats_from_a_seed_under_every_preset(preset, make):
    def weights(callback):
        env = batch("big2", preset=preset, illegal="raise")
        return list(make(env).learn(128, callback).policy.parameters())

    first = weights(SelfPlayCallback(every=32))
    assert all(map(torch.equal, first, weights(SelfPlayCallback(every=32))))
    assert not all(map(torch.equal, first, weights(None)))


@pytest.mark.parametrize("given", [{"share": 0}, {"share": "all"}, {"keep": 0}, {"every": 0.5}])
def test_a_bad_schedule_is_refused(given):
    with pytest.raises(cardhall.InputError, match=f"{next(iter(given))} must be"):
        SelfPlayCallback(**given)


SCORE_AGAIN = """
import json, sys
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from cardhall.train import arena

def score(name):
    model = (PPO if name == "no masks" else MaskablePPO).load(name)
    rules = {"rounds": 4} if name == "normalised" else {}
    return arena.evaluate("big-small", model, "random", 40, int(sys.argv[1]), workers=1, **rules)

print(json.dumps({name: score(name).mean for name in sys.argv[2:]}))
"""


def test_the_best_model_scores_the_same_from_its_file_alone_in_a_new_process(tmp_path):
    best, last = {}, {}
    for name, make in MODELS.items():
        checks = ArenaCallback("random", every=64, games=40, best=tmp_path / "models" / name)
        make().learn(192, [SelfPlayCallback(), checks])
        best[name] = max(point["mean"] for point in checks.curve.points)
        last[name] = checks.curve.points[-1]["mean"]
    assert best != last  # or saving the last model would pass too
    command = [sys.executable, "-c", SCORE_AGAIN, str(derive_seed(0, "checks")), *MODELS]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path / "models")) == best


def test_the_best_model_trains_on_and_then_answers_to_its_new_env(tmp_path):
    checks = ArenaCallback("random", games=8, best=tmp_path / "best.zip")
    mlp(VecNormalize(batch())).learn(32).learn(0, checks, reset_num_timesteps=False)
    env = VecNormalize.load(tmp_path / "best_vecnormalize.pkl", batch())
    assert env.obs_rms.count > 32
    model = MaskablePPO.load(tmp_path / "best.zip", env).learn(32)
    assert arena.evaluate("big-small", model, "random", 8, workers=1).games == 8
    model.save(tmp_path / "later.zip")
    with pytest.raises(cardhall.InputError, match=r"VecNormalize\.load"):
        cardhall.agents.load("big-small", MaskablePPO.load(tmp_path / "later.zip"))
    with pytest.raises(cardhall.InputError, match="not trained on the observations of big2"):
        cardhall.agents.load("big2", MaskablePPO.load(tmp_path / "best.zip"))


def test_a_stored_best_model_still_reads_its_observations_through_its_statistics():
    sample = ROOT / "tests/formats/big-small-sb3-best-1"
    expected = json.loads((sample / "expect.json").read_text())
    policy = cardhall.agents.load("big-small", MaskablePPO.load(sample / "best.zip")).policy
    assert (policy.encoding.tracker, policy.encoding.rules.rounds) == (False, 10)
    inputs = policy.act.args[1](np.float32([expected["observation"]]), None)
    np.testing.assert_allclose(inputs[0], expected["input"], atol=1e-5)
