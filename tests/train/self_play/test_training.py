import csv
import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cardhall import InputError, agents
from cardhall.agents.network import Shape
from cardhall.agents.play_outs import Critic
from cardhall.envs import big2
from cardhall.envs.core.registry import find_game
from cardhall.train import arena, self_play
from cardhall.train.runs.settings import PARTS
from cardhall.train.runs.trainer import Trainer
from cardhall.train.self_play.learner import Learner
from tests.games import ROOT, play_randomly
from tests.train.self_play.learners import learner_and_batch

TINY = {"games": 60, "batch_size": 128, "width": 24, "check_games": 8, "threads": 1, "workers": 1}
TINY |= {"device": "cpu"}  # only there is a run reproducible


def weights_in(run):
    return (run / "agent.safetensors").read_bytes()


def curve(run):
    return list(csv.DictReader((run / "curve.csv").read_text().splitlines()))


def logged(run, tag):
    return EventAccumulator(str(run / "tensorboard")).Reload().Scalars(tag)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    settings = self_play.Settings("big2", steps=100_000, checks=2, **TINY | {"games": 150})
    return self_play.train(settings, tmp_path_factory.mktemp("run"))


@pytest.mark.parametrize("players", [2, 3, 4])
def test_self_play_learns_big2_at_every_table_size(run, players):
    assert arena.evaluate("big2", run, "lowest", 1200, players=players).interval[0] > 0


def test_tensorboard_gets_the_curve_and_the_losses(run):
    points = [(int(row["steps"]), float(row["mean"])) for row in curve(run)[::2]]
    assert [(each.step, each.value) for each in logged(run, "against/lowest")] == points
    # An update's table sizes are drawn at random, and sway its entropy more than so short a run.
    entropies = logged(run, "update/entropy")
    assert entropies[-1].step == points[-1][0]
    assert all(0.5 < each.value < 2.5 for each in entropies)


def test_the_workers_do_not_change_a_run(tmp_path):
    runs = [
        self_play.train(
            self_play.Settings("big2", steps=3000, checks=1, **TINY | {"workers": workers}),
            tmp_path / str(workers),
        )
        for workers in (1, 2)
    ]
    assert weights_in(runs[0]) == weights_in(runs[1])


def test_a_run_can_last_for_an_amount_of_cpu_time(tmp_path):
    run = self_play.train(self_play.Settings("big2", core_minutes=0.01, checks=1, **TINY), tmp_path)
    assert float(curve(run)[-1]["core_seconds"]) >= 0.6
    steps = int(curve(run)[-1]["steps"])
    self_play.resume(run, steps=steps + 1)
    assert int(curve(run)[-1]["steps"]) > steps


def test_a_run_starts_from_a_network_and_takes_its_shape(run, tmp_path):
    sizes = TINY | {"width": None}
    again = self_play.train(self_play.Settings("big2", steps=1, start=run, **sizes), tmp_path)
    shape = Shape(24, True, True, True, 1, layer_norm=True, by_seat=True, foresight=True)
    assert agents.load("big2", again).policy.shape == shape
    assert curve(again)[0]["mean"] == curve(run)[-2]["mean"]


def test_a_start_from_a_network_without_layer_norm_plays_as_before():
    chosen = TINY | {"start": "champion-v1", "width": None}
    settings = self_play.Settings("big2", **chosen).completed().for_new_run()
    learner = Learner(big2.GAME, settings, ExitStack())
    learner.begin()
    engine = play_randomly(big2.Engine(50, seed=0), 6)
    view, old, new = engine.view(), agents.load("big2", "champion-v1").policy, learner.export()
    assert new.scores(new.read(view)) == pytest.approx(old.scores(old.read(view)))
    values = [Critic(big2.GAME, each).values(engine, np.arange(50)) for each in (new, old)]
    assert values[0] == pytest.approx(values[1])


def test_the_sizes_follow_the_length_of_a_run_unless_they_are_given():
    short, long = (self_play.Settings("big2", core_minutes=each).for_new_run() for each in (5, 500))
    assert short.width < long.width
    assert short.batch_size < long.batch_size
    assert short.learning_rate > long.learning_rate
    given = self_play.Settings("big2", core_minutes=500, width=20).for_new_run()
    assert (given.width, given.depth) == (20, long.depth)


def test_cores_that_have_no_batch_to_play_do_not_enlarge_the_network():
    def width(**settings):
        return self_play.Settings("big2", minutes=5, **settings).for_new_run().width

    assert width(workers=2) == width(workers=32) < width(workers=32, batches=31)


def test_updates_that_are_too_large_lower_the_actors_learning_rate(tmp_path):
    settings = self_play.Settings("big2", steps=20_000, checks=1, learning_rate=0.1, **TINY)
    rates = logged(self_play.train(settings, tmp_path), "update/actor_rate")
    assert rates[0].value == 1
    assert min(each.value for each in rates) < 0.6


@pytest.mark.parametrize(
    "settings", [{"rules": {"preset": "taiwan"}}, {"all_rules": True, "bfloat16": True}]
)
def test_a_run_resumes_and_its_agent_says_what_rules_it_learned(tmp_path, settings):
    chosen = self_play.Settings("big2", steps=1, checks=1, **TINY | settings)
    run = self_play.resume(self_play.train(chosen, tmp_path), steps=1500)
    policy = agents.load("big2", run).policy
    assert big2.Rules(preset="taiwan") in policy.learned_rules
    assert (big2.Rules() in policy.learned_rules) == chosen.all_rules


@pytest.mark.parametrize("damage", [False, True])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, monkeypatch, capsys, damage):
    settings = self_play.Settings("big-small", steps=8000, checks=4, **TINY)
    whole, check, calls = self_play.train(settings, tmp_path / "whole"), Trainer._check, []

    def dies_at_the_fourth_check(trainer):
        calls.append(trainer)
        if len(calls) == 4:
            raise SystemExit
        check(trainer)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(Trainer, "_check", dies_at_the_fourth_check)
        self_play.train(settings, tmp_path / "broken")
    if damage:
        (tmp_path / "broken/checkpoint.safetensors").write_bytes(b"oops")
    resumed = self_play.resume(tmp_path / "broken")
    assert weights_in(resumed) == weights_in(whole)
    assert ("Carrying on from" in capsys.readouterr().err) == damage
    steps = [[each.step for each in logged(run, "update/entropy")] for run in (resumed, whole)]
    assert steps[0] == steps[1]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_stopped_command_resumes_to_the_same_weights(tmp_path, stop):
    sizes, out = TINY | {"checks": 4, "check_games": 1}, tmp_path / "stopped"
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in sizes.items()]
    command = [sys.executable, "-m", "cardhall", "train", "big2", "--algo=self-play", *flags]
    with subprocess.Popen([*command, "--steps=8000", "--workers=2", f"--out={out}"]) as process:
        while process.poll() is None and not (out / "checkpoint-previous.safetensors").exists():
            time.sleep(0.02)
        process.send_signal(stop)
    assert int(curve(out)[-1]["steps"]) < 8000
    whole = self_play.Settings("big2", steps=8000, **sizes | {"checks": 1})
    self_play.train(whole, tmp_path / "whole")
    assert weights_in(self_play.resume(out, workers=1)) == weights_in(tmp_path / "whole")


def test_a_run_stored_in_format_1_resumes_with_what_it_had_learned(tmp_path):
    folder = shutil.copytree(ROOT / "tests/formats/big-small-self-play-1", tmp_path / "run")
    self_play.resume(folder, steps=int(curve(folder)[-1]["steps"]) + 1)
    first, _, last = (float(row["mean"]) for row in curve(folder)[::2])
    assert first + 0.3 < last


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"start": "lowest"}, "lowest is no trained network"),
        ({"start": "nobody"}, "unknown big2 agent"),
        ({"device": "abacus"}, "cannot train on the device 'abacus'"),
        ({"without": ["critic"]}, "each of without must be"),
        ({"pool": 2}, "pool must be a number from"),
        ({"steps": 5, "core_minutes": 5}, "not both"),
        ({"steps": 5, "minutes": 5}, "only one of"),
        ({"start": "champion-v2", "width": 99}, "champion-v2 has width 320, so leave"),
        ({"start": "champion-v2", "without": ["history"]}, "has history, so the run cannot"),
    ],
)
def test_bad_settings_leave_no_folder_behind(tmp_path, settings, cause):
    with pytest.raises(InputError, match=cause):
        self_play.train(self_play.Settings("big2", **settings), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_resuming_changes_no_other_setting(run):
    before = (run / "settings.json").read_text()
    with pytest.raises(InputError, match="has width 24; resuming can change only minutes"):
        self_play.resume(run, width=48)
    assert (run / "settings.json").read_text() == before


def test_a_run_resumes_with_larger_updates(tmp_path):
    run = self_play.train(self_play.Settings("big2", steps=1, **TINY), tmp_path)
    first = int(curve(run)[-1]["steps"])
    self_play.resume(run, steps=first + 1, games=600, batches=3, batch_size=1024)
    assert int(curve(run)[-1]["steps"]) - first > 5 * first


def test_an_update_weighs_in_the_saved_agent_by_its_share_of_the_steps():
    learner, _ = learner_and_batch(big2.GAME, games=20)
    learner.begin()
    before = learner.export().weights["query.weight"]
    steps = learner.learn(100_000, 0, 0.1, 0.1).steps
    present = learner.module.present.query.weight.detach().numpy()
    moved = np.linalg.norm(learner.export().weights["query.weight"] - before)
    share = steps / (0.05 * (100_000 + steps))
    assert moved / np.linalg.norm(present - before) == pytest.approx(share, rel=0.01)


def test_a_folder_does_not_choose_the_cluster_that_it_resumes_on(tmp_path):
    run = self_play.train(self_play.Settings("big2", steps=1, **TINY), tmp_path)
    saved = json.loads((run / "settings.json").read_text())
    (run / "settings.json").write_text(json.dumps(saved | {"ray": "127.0.0.1:1"}))
    assert json.loads((self_play.resume(run) / "settings.json").read_text())["ray"] is None


def test_only_an_agent_that_must_mix_gets_a_magnet_and_no_baselines():
    def pool_and_magnet(game, **given):
        settings = self_play.Settings(game, **TINY | given).completed().for_new_run()
        learner = Learner(find_game(game), settings, ExitStack())
        return settings.pool, "magnet_kl" in learner.learn(0, 0, 1e-3, 0.1).figures

    assert pool_and_magnet("big2") == (0.05, False)
    assert pool_and_magnet("big-small") == (0, True)
    assert pool_and_magnet("big-small", against=("counter",)) == (0.05, True)
    assert pool_and_magnet("big-small", against=("counter",), pool=1) == (1, False)


@pytest.mark.parametrize("history", [False, True])
def test_a_run_that_has_flags_for_its_network_resumes_with_that_network(tmp_path, history):
    without = [part for part in PARTS if part != "history" or not history]
    run = self_play.train(self_play.Settings("big2", steps=1, without=without, **TINY), tmp_path)
    shape, saved = agents.load("big2", run).policy.shape, (run / "settings.json").read_text()
    earlier = json.loads(saved) | {"format": 2, "history": history, "epochs": 2, "keep": 0.4}
    del earlier["without"]
    (run / "settings.json").write_text(json.dumps(earlier))
    assert agents.load("big2", self_play.resume(run, steps=3000)).policy.shape == shape
