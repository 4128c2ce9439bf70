import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest

import cardhall
from cardhall import InputError
from cardhall.envs.core.seeds import derive_seed
from cardhall.train import arena, ppo
from cardhall.train.curve import read_curve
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
    settings = ppo.Settings("big2", steps=40_000, **TINY)
    return ppo.train(settings, tmp_path_factory.mktemp("run"))


def test_a_run_folder_holds_settings_a_curve_and_an_agent_that_has_learned(run):
    settings = json.loads((run / "settings.json").read_text())
    assert (settings["format"], settings["against"], settings["steps"]) == (
        3,
        ["lowest", "greedy"],
        40_000,
    )
    assert [row["steps"] for row in curve(run)[::2]] == ["0", "20480", "40960"]
    assert (run / "curve.png").read_bytes().startswith(b"\x89PNG")
    assert arena.evaluate("big2", run, "lowest", 1000).interval[0] > 0


def test_the_agent_plays_without_torch(run):
    code = (
        "import sys; sys.modules['torch'] = None; from cardhall.cli import main;"
        f"sys.exit(main(['evaluate', 'big2', {str(run)!r}, '--games', '8']))"
    )
    assert b"lowest" in subprocess.check_output([sys.executable, "-c", code])


@pytest.mark.parametrize(("against", "share"), [((), 0.9), (("random", "counter"), 0)])
def test_a_run_keeps_its_latest_agent_in_self_play_and_else_its_best(tmp_path, against, share):
    settings = ppo.Settings("big-small", against=against, steps=8000, **TINY | {"checks": 8})
    run = ppo.train(replace(settings, learning_rate=0.3), tmp_path)  # so that scores go up and down
    assert json.loads((run / "settings.json").read_text())["self_play"] == share
    means = np.reshape([float(row["mean"]) for row in curve(run)], (-1, 2)).mean(axis=1)
    again = [
        arena.evaluate("big-small", run, name, 40, derive_seed(0, "checks")).mean
        for name in ("random", "counter")
    ]
    assert np.mean(again) == pytest.approx(means[-1] if share else means.max())


def test_a_seed_and_a_number_of_steps_repeat_exactly(tmp_path):
    files = [
        ppo.train(ppo.Settings("big-small", steps=2000, seed=seed, **TINY), tmp_path / name)
        / "agent.safetensors"
        for name, seed in (("a", 1), ("b", 1), ("c", 2))
    ]
    assert files[0].read_bytes() == files[1].read_bytes() != files[2].read_bytes()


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
    assert json.loads((folder / "settings.json").read_text())["self_play"] == 0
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


def test_a_run_can_measure_its_exploitability_and_goes_on_doing_so_when_resumed(tmp_path):
    chosen = TINY | {"checks": 1, "exploitability": True, "rules": {"dealer_cards": 2}}
    run = ppo.train(ppo.Settings("big-small", steps=1, **chosen), tmp_path)
    ppo.resume(run, steps=1500)
    bounds = {row["steps"]: float(row["exploitability"]) for row in curve(run)}
    assert len(bounds) == 3
    assert bounds["0"] > 0.3
    assert "exploitability" in read_curve(run).table().columns
    logs = (each.read_bytes() for each in (run / "tensorboard").iterdir())
    assert sum(log.count(b"response/exploitability") for log in logs) == 3
    with pytest.raises(InputError, match="big2 has no response"):
        ppo.train(ppo.Settings("big2", exploitability=True), tmp_path / "other")
