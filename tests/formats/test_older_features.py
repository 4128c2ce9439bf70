"""Networks that read Big2's older features open, play as they did, and train on.

Each `expect.json` has the log-probabilities that the sample's own release gave in one position.
"""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.save_util import load_from_zip_file

import cardhall
from cardhall.agents.big2.features.columns import OLDER_VERSIONS
from cardhall.agents.tensor_file import read_tensors
from cardhall.envs import big2
from cardhall.train import arena, ppo
from cardhall.train.curve import read_curve
from cardhall.train.runs.checkpoint import load_checkpoint
from cardhall.train.runs.folder import RunFolder
from cardhall.train.self_play.learner import Learner

HERE = Path(__file__).parent
HANDS = ["3D 4D 5D 5C 9D 9S 2S", "6D 7D JD QD", "8D 8C KD KC", "3C 4C AD AC"]
MOVES = ["3D", "6D", "8C", "AD", "2S", "pass", "pass", "pass"]


def position():
    engine = big2.Engine()
    engine.reset(options={"position": {"hands": HANDS}, "moves": MOVES})
    return engine


def assert_plays_as_released(policy, sample):
    view = position().view()
    found = dict(zip(view.legal_texts(), policy.scored_options(view)[1], strict=True))
    expected = json.loads((HERE / sample / "expect.json").read_text())["log_probs"]
    assert found == pytest.approx(expected, abs=1e-4)


def reads_later_columns(policy):
    return np.delete(policy.weights["move_1.weight"], OLDER_VERSIONS[1].move, axis=1).any()


def test_an_agent_gives_each_move_the_probability_that_it_did():
    sample = "big2-self-play-run-1"
    assert_plays_as_released(cardhall.agents.load("big2", HERE / sample).policy, sample)


def test_a_critic_and_a_guess_of_the_second_features_say_what_they_did():
    policy, engine = cardhall.agents.load("big2", "champion-v2").policy, position()
    view, features = engine.view(), policy.features
    states, hidden = policy.read(view).states, features.hidden(view, features.secrets(engine, [0]))
    released = [0.048615, -0.202651, 0.287055, -0.131963]
    assert policy.values(states, hidden)[0] == pytest.approx(released, abs=1e-5)
    assert policy.guesses(states)[0] @ hidden[0] == pytest.approx(4.969688, abs=1e-4)


@pytest.mark.parametrize("sample", ["big2-sb3-1", "big2-sb3-2"])
def test_an_sb3_model_plays_as_it_did_and_trains_on(sample, tmp_path):
    model = MaskablePPO.load(HERE / sample / "model.zip", cardhall.sb3_env("big2", 16, "lowest"))
    assert_plays_as_released(model.policy.export(), sample)
    assert not reads_later_columns(model.policy.export())
    adams = load_from_zip_file(HERE / sample / "model.zip")[1]["policy.optimizer"]["state"][0]
    soaps = model.policy.optimizer.state_dict()["state"][0]
    assert soaps["step"] == adams["step"] > 0
    assert soaps["mean"].norm() == pytest.approx(adams["exp_avg"].norm())
    model.learn(1024).save(tmp_path / "again.zip")
    again = MaskablePPO.load(tmp_path / "again.zip")
    assert reads_later_columns(again.policy.export())
    assert arena.evaluate("big2", again, "random", 400, workers=1).interval[0] > 0


@pytest.mark.parametrize(
    ("sample", "part"), [("big2-run-1", "actor"), ("big2-self-play-run-1", "present")]
)
def test_a_run_resumes_with_what_it_had_learned_and_the_full_features(sample, part, tmp_path):
    run = shutil.copytree(HERE / sample, tmp_path / "run")
    ppo.resume(run, steps=read_curve(run).points[-1]["steps"] + 1)
    first, _, last = (point["mean"] for point in read_curve(run).points[::2])
    assert first + 3 < last
    arrays, _ = read_tensors(run / "checkpoint.safetensors", "checkpoint", 3)
    assert np.delete(arrays[f"module/{part}.move_1.weight"], OLDER_VERSIONS[1].move, axis=1).any()


def test_the_optimizer_keeps_its_moments_and_an_orthonormal_basis():
    folder = RunFolder.open(HERE / "big2-self-play-run-1")
    stored, _ = read_tensors(folder.path / "checkpoint.safetensors", "checkpoint", 3)
    with ExitStack() as stack:
        learner = Learner(big2.GAME, folder.settings, stack)
        load_checkpoint(folder.path, learner.module, learner.optimizer)
    state = learner.optimizer.state_dict()["state"][0]
    assert state["mean"].shape[1] > stored["optimizer/0/mean"].shape[1]
    assert state["mean"].norm() == pytest.approx(np.linalg.norm(stored["optimizer/0/mean"]))
    basis = state["right"]
    assert torch.allclose(basis @ basis.T, torch.eye(len(basis)), atol=1e-4)
