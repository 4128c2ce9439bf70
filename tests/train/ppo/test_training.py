import csv
import json
import shutil
import signal
import subprocess
import sys
import time

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

import cardhall
from cardhall import InputError
from cardhall.envs.big2.switches import PRESETS
from cardhall.envs.core.seeds import derive_seed
from cardhall.train import arena, ppo
from cardhall.train.ppo.policy import MoveScoringPolicy
from tests.games import GAMES, ROOT

TINY = {
    "envs": 64,
    "rollout": 16,
    "batch_size": 256,
    "width": 48,
    "check_games": 40,
    "checks": 2,
    "threads": 1,
}


def curve(folder):
    return list(csv.DictReader((folder / "curve.csv").read_text().splitlines()))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return ppo.train(ppo.Settings("big2", steps=24_000, **TINY), tmp_path_factory.mktemp("run"))


def test_a_run_folder_holds_settings_a_curve_and_an_agent_that_has_learned(run):
    settings = json.loads((run / "settings.json").read_text())
    assert (settings["format"], settings["against"], settings["steps"]) == (
        3,
        ["lowest", "greedy"],
        24_000,
    )
    assert [row["steps"] for row in curve(run)[::2]] == ["0", "12288", "24576"]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert arena.evaluate("big2", run, "lowest", 1000).interval[0] > 0


def test_the_agent_plays_without_torch(run):
    code = (
        "import sys; sys.modules['torch'] = None; from cardhall.cli import main;"
        f"sys.exit(main(['evaluate', 'big2', {str(run)!r}, '--games', '8']))"
    )
    assert b"lowest" in subprocess.check_output([sys.executable, "-c", code])


def test_the_agent_that_is_kept_is_the_best_at_a_check(run):
    means = np.reshape([float(row["mean"]) for row in curve(run)], (-1, 2)).mean(axis=1)
    again = [
        arena.evaluate("big2", run, name, 40, derive_seed(0, "checks")).mean
        for name in ("lowest", "greedy")
    ]
    assert np.mean(again) == pytest.approx(means.max())


def test_a_seed_and_a_number_of_steps_repeat_exactly(tmp_path):
    files = [
        ppo.train(ppo.Settings("big-small", steps=2000, seed=seed, **TINY), tmp_path / name)
        / "agent.safetensors"
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    ]
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()


@pytest.mark.parametrize(
    ("game", "rules"),
    [("big2", {}), ("big-small", {}), *(("big2", {"preset": name}) for name in PRESETS)],
)
def test_torch_and_numpy_give_the_same_policy(game, rules):
    env = cardhall.sb3_env(game, 50, **rules)
    policy = MaskablePPO(
        MoveScoringPolicy, env, n_steps=32, policy_kwargs={"game": game, "rules": rules}, seed=0
    ).policy
    observations, masks = torch.as_tensor(env.reset()), env.action_masks()
    view, network = env.engine.view(), policy.export()
    options, scores = network.scored_options(view)
    each = view[options.rows]
    actions = env.encoding.to_actions(each, network.features.to_moves(each, options.moves))
    logits = np.full(masks.shape, -np.inf)
    logits[options.rows, actions] = scores
    expected = torch.distributions.Categorical(logits=torch.as_tensor(logits))
    with torch.no_grad():
        actions, values, log_probs = policy(observations, action_masks=masks)
        again = policy.evaluate_actions(observations, actions, torch.as_tensor(masks).float())
        np.testing.assert_allclose(policy.predict_values(observations), values, atol=1e-5)
        probs = policy.get_distribution(observations, masks).distribution.probs
    np.testing.assert_allclose(probs, expected.probs, atol=1e-5)
    np.testing.assert_allclose([log_probs, again[1]], [expected.log_prob(actions)] * 2, atol=1e-5)
    np.testing.assert_allclose(again[2], expected.entropy(), atol=1e-4)


def test_ctrl_c_keeps_the_best_agent_and_the_run_resumes(tmp_path):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in TINY.items()]
    command = [sys.executable, "-m", "cardhall", "train", "big-small", f"--out={tmp_path}", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and not (tmp_path / "curve.png").exists():
            time.sleep(0.1)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=120)[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert cardhall.agents.load("big-small", tmp_path).game == "big-small"
    before = curve(tmp_path)
    ppo.resume(tmp_path, steps=int(before[-1]["steps"]) + 1)
    assert curve(tmp_path)[:-2] == before
    assert int(curve(tmp_path)[-1]["steps"]) == int(before[-1]["steps"]) + 1024


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_a_run_stored_in_format_1_resumes_with_what_it_had_learned(game, tmp_path):
    folder = shutil.copytree(ROOT / f"tests/formats/{game.name}-run-1", tmp_path / "run")
    saved = (folder / "settings.json").read_text()
    (folder / "settings.json").write_bytes(saved.replace("\n", "\r\n").encode("utf-16"))
    ppo.resume(folder, steps=json.loads(saved)["steps"] + 1)
    first, *_, last = (float(row["mean"]) for row in curve(folder)[::2])
    assert first < 0.4 < last
    assert first < 0 or game.name != "big2"


def test_a_run_never_overwrites_another(run):
    before = (run / "agent.safetensors").read_bytes()
    with pytest.raises(InputError, match="is not empty"):
        ppo.train(ppo.Settings("big2"), run)
    assert (run / "agent.safetensors").read_bytes() == before


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"minutes": 0}, "minutes must be a number from"),
        ({"against": ["nobody"]}, "unknown big2 agent"),
        ({"rules": {"players": 9}}, "players must be"),
        ({"envs": 2**20, "rollout": 4096}, "GB of memory"),
    ],
)
def test_bad_settings_leave_no_folder_behind(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        ppo.train(ppo.Settings("big2", **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_last_minibatch_of_one_step_and_numpy_numbers_do_no_harm(tmp_path):
    sizes = {"envs": 3, "rollout": 1, "batch_size": 2, "seed": np.int64(1), "checks": 1}
    run = ppo.train(ppo.Settings("big-small", steps=9, **TINY | sizes), tmp_path)
    assert curve(run)[-1]["steps"] == "9"


def scoring_moves(env, game="big2", **options):
    options |= {"game": game, "width": 8}
    return MaskablePPO(MoveScoringPolicy, env, n_steps=16, batch_size=16, policy_kwargs=options)


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("games", [1, 16])
def test_move_scoring_refuses_normalised_observations(game, games):
    scoring_moves(VecNormalize(cardhall.sb3_env(game, games), norm_obs=False), game).learn(1)
    with pytest.raises(InputError, match="pass norm_obs=False"):
        scoring_moves(VecNormalize(cardhall.sb3_env(game, games)), game).learn(1)


@pytest.mark.parametrize(
    ("game", "make", "cause"),
    [
        ("big2", lambda: cardhall.sb3_env("big2", actions="full"), "default action space"),
        ("big-small", lambda: cardhall.sb3_env("big-small", stakes="exact"), "default action"),
        ("big2", lambda: cardhall.sb3_env("big2", fours=True), "house rules as `rules`"),
        ("big2", lambda: VecFrameStack(cardhall.sb3_env("big2"), 2), "no frame stack"),
        ("big2", lambda: cardhall.sb3_env("big-small"), "big2's default observation"),
    ],
)
def test_move_scoring_refuses_other_spaces_at_once(game, make, cause):
    with pytest.raises(InputError, match=cause):
        scoring_moves(make(), game)


def test_move_scoring_takes_dict_observations_and_any_optimizer(tmp_path):
    env = DummyVecEnv([lambda: gymnasium.make("cardhall/Big2-v0", observation="dict")])
    given = {"optimizer_class": torch.optim.SGD, "optimizer_kwargs": {"momentum": 0.5}}
    scoring_moves(env, **given).learn(1).save(tmp_path / "model")
    model = MaskablePPO.load(tmp_path / "model")
    assert type(model.policy.optimizer) is torch.optim.SGD
    assert model.policy.optimizer.defaults["momentum"] == 0.5
    assert arena.evaluate("big2", model, "lowest", 8, workers=1).games == 8


def test_move_scoring_asks_for_the_envs_house_rules_when_it_meets_a_set_of_theirs():
    with pytest.raises(InputError, match="house rules as `rules`"):
        scoring_moves(cardhall.sb3_env("big2", 64, preset="hong-kong")).learn(1)
