"""Whatever befalls a run's folder, nothing that it has learned is lost."""

import json
import shutil
from dataclasses import fields, replace

import numpy as np
import pytest
import torch

from cardhall import InputError
from cardhall.agents import load
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.cli import main
from cardhall.envs import big_small
from cardhall.train import ppo, self_play
from cardhall.train.curve import read_curve
from cardhall.train.ppo.learner import Learner
from cardhall.train.runs.folder import RunFolder
from cardhall.train.settings_file import claimed, locked
from tests.full_disk import largest_file
from tests.games import ROOT

UPDATE = 16 * 8
TINY = {"envs": 16, "rollout": 8, "width": 24, "check_games": 20, "checks": 2, "threads": 1}
SETTINGS = ppo.Settings("big-small", against=("random",), steps=2 * UPDATE, **TINY)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return ppo.train(SETTINGS, tmp_path_factory.mktemp("run"))


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def steps_in(run):
    return [point["steps"] // UPDATE for point in read_curve(run).points]


def rewrite(path, change):
    arrays, header = read_tensors(path, "checkpoint", 3)
    change(arrays, header)
    write_tensors(path, arrays, header)


def test_a_folder_has_one_trainer_at_a_time(run, tmp_path):
    before = contents(run)
    with locked(run), pytest.raises(InputError, match="another run is at work"):
        ppo.resume(run, steps=9 * UPDATE)
    assert contents(run) == before
    with locked(tmp_path / "new"), pytest.raises(InputError, match="another run is at work"):
        ppo.train(SETTINGS, tmp_path / "new")
    assert steps_in(ppo.train(SETTINGS, tmp_path / "new")) == [0, 1, 2]


def test_a_claimed_folder_takes_only_the_same_settings_again(tmp_path):
    for _ in range(2):
        with claimed(tmp_path / "fit", {"effort": 1.0, "sizes": (1, 2)}):
            pass
    with (
        pytest.raises(InputError, match=r"settings\.json.*other settings"),
        claimed(tmp_path / "fit", {"effort": 2.0, "sizes": (1, 2)}),
    ):
        pass


def test_resuming_without_a_checkpoint_changes_nothing(run):
    for checkpoint in run.glob("checkpoint*"):
        checkpoint.unlink()
    before = contents(run)
    with pytest.raises(InputError, match=r"no checkpoint\.safetensors to resume from"):
        ppo.resume(run, steps=1)
    assert contents(run) == before


@pytest.mark.parametrize("length", [{"steps": 1}, {"core_minutes": 0.001}])
def test_a_run_resumes_for_one_length_only(run, length):
    with pytest.raises(InputError, match="only one of minutes"):
        ppo.resume(run, minutes=10, **length)


def test_a_run_that_was_killed_before_its_first_check_starts_afresh(run, tmp_path):
    (tmp_path / "early").mkdir()
    shutil.copy(run / "settings.json", tmp_path / "early")
    assert steps_in(ppo.resume(tmp_path / "early")) == [0, 1, 2]


def last_of(arrays, prefix):
    return arrays[max(name for name in arrays if name.startswith(prefix))]


DAMAGE = {
    "weights": lambda arrays, _: last_of(arrays, "module").fill(np.nan),
    "optimizer": lambda arrays, _: arrays["optimizer/0/square"].fill(np.inf),
    "steps": lambda _, header: header["standing"].update(steps="many"),
    "seconds": lambda _, header: header["standing"].update(seconds=np.nan),
    "best": lambda _, header: header["standing"].update(best=None),
    "curve": lambda _, header: header["standing"].update(curve=[{"steps": 0}]),
    "standing": lambda _, header: header.update(standing=[]),
}


@pytest.mark.parametrize("part", DAMAGE)
def test_a_damaged_checkpoint_gives_way_to_the_one_before(run, part, capsys):
    rewrite(run / "checkpoint.safetensors", DAMAGE[part])
    damaged = (run / "checkpoint.safetensors").read_bytes()
    assert steps_in(ppo.resume(run)) == [0, 1, 2]
    assert "checkpoint.safetensors is damaged" in capsys.readouterr().err
    assert (run / "checkpoint.unreadable").read_bytes() == damaged


def test_two_damaged_checkpoints_change_nothing(run):
    for checkpoint in run.glob("checkpoint*"):
        rewrite(checkpoint, DAMAGE["weights"])
    before = contents(run)
    with pytest.raises(InputError, match=r"checkpoint\.s.*not finite.*checkpoint-previous"):
        ppo.resume(run)
    assert contents(run) == before


def test_a_damaged_agent_gives_way_to_the_checkpoints_network(run, capsys):
    (run / "agent.safetensors").write_bytes(b"cut short")
    assert load("big-small", ppo.resume(run))
    assert "agent.safetensors is damaged" in capsys.readouterr().err
    assert (run / "agent.unreadable").read_bytes() == b"cut short"


def test_a_folders_name_is_inert_in_all_that_a_run_says(run, capsys):
    run = run.rename(run.with_name("a\x1b[2J\rb"))
    for name in ("agent.safetensors", "checkpoint.safetensors"):
        (run / name).write_bytes(b"")
    (run / "curve.csv").unlink()
    (run / "curve.csv").mkdir()
    assert main(["train", "big-small", "--resume", "--out", str(run)]) == 0
    lines = "".join(capsys.readouterr()).split("\n")
    assert sum("a?[2J?b" in line for line in lines) == 4
    assert all(line.isprintable() for line in lines)


def test_an_opponent_whose_name_is_no_text_does_not_end_the_run(tmp_path):
    bot = tmp_path / "caf\udce9.py"
    bot.write_text("play = lambda turn: turn.legal[0]")
    run = ppo.train(replace(SETTINGS, against=(f"{bot}:play",), steps=1), tmp_path / "run")
    assert read_curve(run).points[-1]["against"].endswith("caf?.py:play")


@pytest.mark.parametrize("setting", ["against", "start"])
def test_code_that_a_folder_names_runs_only_if_it_is_named_again(setting, tmp_path):
    tiny = {"games": 8, "width": 12, "checks": 1, "check_games": 1, "workers": 1, "threads": 1}
    run = self_play.train(self_play.Settings("big-small", steps=1, **tiny), tmp_path / "run")
    (tmp_path / "sent.py").write_text(
        f"import cardhall\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
        f"play = cardhall.agents.load('big-small', {str(run)!r})"
    )
    code = f"{tmp_path}/sent.py:play"
    named = {setting: ["random", code] if setting == "against" else code}
    saved = json.loads((run / "settings.json").read_text())
    (run := tmp_path / "sent").mkdir()  # with no checkpoint, as `start` is read only then
    (run / "settings.json").write_text(json.dumps(saved | named))
    with pytest.raises(InputError, match=f"would run code; if you trust it, give --{setting}"):
        self_play.resume(run)
    assert not (tmp_path / "ran").exists()
    self_play.resume(run, **named)
    assert (tmp_path / "ran").exists()


def test_a_checkpoint_that_could_not_be_read_replaces_none(run, monkeypatch):
    learn, before = Learner.learn, contents(run)

    def overflow(learner, *arguments, **named):
        update = learn(learner, *arguments, **named)
        next(iter(learner.optimizer.state.values()))["square"].fill_(np.inf)
        return update

    monkeypatch.setattr(Learner, "learn", overflow)
    with pytest.raises(InputError, match=r"not finite; .* keeps its last checkpoint"):
        ppo.resume(run, steps=3 * UPDATE)
    kept = {name: data for name, data in contents(run).items() if name.startswith("checkpoint")}
    assert kept == {name: data for name, data in before.items() if name.startswith("checkpoint")}


def test_an_agent_that_is_better_than_the_checkpoint_knows_is_kept(run, monkeypatch):
    rewrite(run / "checkpoint.safetensors", lambda _, header: header["standing"].update(best=-9))
    means = iter([1.0, 0.0])  # of the saved agent, and of the next check
    monkeypatch.setattr("cardhall.train.runs.trainer._mean", lambda scores: next(means))
    before = contents(run)["agent.safetensors"]
    assert contents(ppo.resume(run, steps=3 * UPDATE))["agent.safetensors"] == before


def test_weights_that_turn_to_nan_are_never_saved(run, monkeypatch):
    def diverge(learner, *arguments, **options):
        update = learn(learner, *arguments, **options)
        next(learner.module.parameters()).data.fill_(torch.nan)
        return update

    learn = Learner.learn
    monkeypatch.setattr(Learner, "learn", diverge)
    before = contents(run)
    with pytest.raises(InputError, match="no longer finite"):
        ppo.resume(run, steps=3 * UPDATE)
    assert all(contents(run)[name] == before[name] for name in before if "safetensors" in name)


def test_a_curve_that_cannot_be_written_waits_for_a_later_check(run, capsys):
    (run / "curve.csv").unlink()
    (run / "curve.csv").mkdir()  # as unwritable as one that is open in a spreadsheet on Windows
    shutil.rmtree(run / "tensorboard")
    (run / "tensorboard").touch()
    ppo.resume(run, steps=3 * UPDATE)
    said = capsys.readouterr().err
    assert (said.count("curve.csv"), said.count("TensorBoard"), said.count("\n")) == (1, 1, 2)
    (run / "curve.csv").rmdir()
    assert steps_in(ppo.resume(run)) == [0, 1, 2, 3]


def test_a_full_disk_names_the_file_and_keeps_both_checkpoints(run):
    before = {path: path.read_bytes() for path in run.glob("checkpoint*")}
    with (
        largest_file(min(map(len, before.values())) // 2),
        pytest.raises(InputError, match=r"cannot write .*checkpoint.*\.safetensors"),
    ):
        ppo.resume(run, steps=3 * UPDATE)
    assert {path: path.read_bytes() for path in run.glob("checkpoint*")} == before


def test_settings_of_a_later_format_are_refused(run):
    saved = json.loads((run / "settings.json").read_text())
    (run / "settings.json").write_text(json.dumps(saved | {"format": 4}))
    with pytest.raises(InputError, match=r"settings\.json.*format 4"):
        ppo.resume(run)


@pytest.mark.parametrize("algo", [ppo, self_play], ids=["ppo", "self-play"])
def test_a_run_stores_every_setting_and_a_preset_as_its_switches(algo, tmp_path):
    rules = {"preset": "charlesworth", "opening": "any", "players": 4}
    sizes = {"envs": 16, "rollout": 8} if algo is ppo else {"games": 16, "workers": 1}
    sizes |= {"width": 8, "check_games": 4, "checks": 1, "threads": 1, "against": "lowest"}
    run = algo.train(algo.Settings("big2", rules=rules, steps=1, **sizes), tmp_path)
    stored = json.loads((run / "settings.json").read_text())
    assert stored.keys() == {"format", "algo", *(each.name for each in fields(algo.Settings))}
    assert stored["format"] == 3
    switches = {"payment": "winner", "flushes": "top", "fours": True}
    assert stored["rules"] == {"players": 4, "opening": "any"} | switches
    algo.resume(run, rules=rules)
    with pytest.raises(InputError, match="resuming can change only"):
        algo.resume(run, rules={"preset": "patwa"})


@pytest.mark.parametrize("algo", [ppo, self_play])
def test_a_resumed_run_keeps_its_opponent_when_the_name_means_a_newer_one(
    algo, tmp_path, monkeypatch
):
    sizes = TINY if algo is ppo else {"games": 16, "width": 24, "check_games": 20, "pool": 1}
    run = algo.train(algo.Settings("big-small", against=("expert",), steps=1, **sizes), tmp_path)
    monkeypatch.setitem(big_small.GAME.agents, "expert-v9", (lambda turn: 1 / 0, "Fails."))
    points = read_curve(algo.resume(run, steps=3 * UPDATE)).points
    assert points[-1]["steps"] >= 3 * UPDATE
    assert {point["against"] for point in points} == {"expert"}


@pytest.mark.parametrize(
    ("sample", "version"), [("big2-run-1", 1), ("big2-run-1-champion", 2), ("big2-run-2", 2)]
)
def test_in_a_run_of_an_earlier_release_a_name_means_what_it_did_then(sample, version, tmp_path):
    run = shutil.copytree(ROOT / "tests/formats" / sample, tmp_path / "run")
    saved = json.loads((run / "settings.json").read_text())
    against = ["Champion", "search", "expert", "champion-v1", "greedy"]
    (run / "settings.json").write_text(json.dumps(saved | {"against": against}))
    meant = [f"champion-v{version}", f"search-v{version}", "expert-v1", "champion-v1", "greedy"]
    assert RunFolder.open(run).settings.opponents == meant


def test_a_resumed_run_takes_its_opponents_exact_name(tmp_path):
    run = shutil.copytree(ROOT / "tests/formats/big2-run-1-champion", tmp_path / "run")
    with pytest.raises(InputError, match="resuming can change only"):
        ppo.resume(run, against=("champion-v1",))
    ppo.resume(run, against=("champion-v2",), steps=65)
    assert json.loads((run / "settings.json").read_text())["versions"]["champion"] == 2


def test_a_run_against_a_version_that_is_not_installed_is_refused(tmp_path):
    settings = ppo.Settings("big2", against=("champion",), versions={"champion": 99}, **TINY)
    with pytest.raises(InputError, match="champion stands for champion-v99 here"):
        ppo.train(settings, tmp_path / "run")
    assert not (tmp_path / "run").exists()
