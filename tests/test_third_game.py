"""A game from outside the package gets the adapters, the trainers, the arena and the commands."""

import json
import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test

import cardhall
from cardhall.cli import main
from cardhall.envs.adapters import openspiel
from cardhall.envs.core.registry import find_game
from cardhall.train import arena, ppo, self_play
from examples import nim


@pytest.fixture(autouse=True)
def registered():
    cardhall.register_game(nim.GAME)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_gets_the_adapters():
    api_test(pettingzoo.make("aec", "cardhall/nim-v0"))
    check_env(gymnasium.make("cardhall/Nim-v0").unwrapped, skip_render_check=True)
    assert gymnasium.make_vec("cardhall/Nim-v0", 5).reset(seed=0)[0].shape == (5, 11)


def test_it_gets_training_and_the_arena(tmp_path):
    settings = ppo.Settings(
        "nim", steps=20_000, envs=128, rollout=8, batch_size=128, width=48, checks=1, threads=1
    )
    trained = ppo.train(settings, tmp_path)
    field = [trained, "random", "perfect"]
    ratings = arena.tournament("nim", field, 1000).ratings
    assert list(ratings) == ["perfect", str(trained), "random"]
    assert ratings[str(trained)].mean - ratings["random"].mean > 0.4


def test_it_gets_self_play(tmp_path):
    sizes = {"games": 150, "batch_size": 32, "width": 32, "checks": 1, "threads": 1, "workers": 1}
    trained = self_play.train(self_play.Settings("nim", steps=20_000, **sizes), tmp_path)
    assert arena.evaluate("nim", trained, "random", 1000).interval[0] > 0.5


def test_it_gets_a_response_although_it_has_no_champion(tmp_path):
    sizes = {"games": 150, "batch_size": 32, "width": 32, "checks": 1, "threads": 1, "workers": 1}
    run = self_play.train_response(
        "nim", "random", tmp_path, 1, core_minutes=None, steps=5000, **sizes
    )
    assert arena.evaluate("nim", run, "random", 1000).interval[0] > 0.5


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_it_gets_the_parts_for_a_new_algorithm():
    parallel_api_test(pettingzoo.make("parallel", "cardhall/nim-v0"))
    pyspiel.random_sim_test(openspiel.load("nim"), num_sims=3, serialize=False, verbose=False)
    games = cardhall.self_play_env("nim", 8, legal="padded", skip_forced=True, threads=2)
    collector, features = cardhall.Collector(games), cardhall.agents.MoveFeatures("nim")
    turns = collector.reset(seed=0)
    for _ in range(12):
        assert np.array_equal(features(games.view()).legal_actions, turns.legal_actions)
        turns = collector.step(np.maximum(turns.observation.argmax(axis=1) % 4 - 1, 0))
    batch = collector.take()
    piles = batch.observation.argmax(axis=1)
    assert piles.min() > 1
    assert np.array_equal(batch.returns, np.where(piles % 4, 1, -1))


def test_it_gets_advice_and_text_agents():
    engine = find_game("nim").engine(1)  # of whichever copy of the file was registered first
    engine.reset(options={"pile": 6})
    advice = cardhall.agents.advise("nim", engine.view(), "perfect")
    assert {each.text: each.value for each in advice} == {"take 1": -1, "take 2": 1, "take 3": -1}
    talker = cardhall.agents.from_text(lambda prompt: f"Hmm.\nMove: {prompt[-7:]}")
    assert talker.choose(engine.view()).tolist() == [2]


# The commands name the game in turn, in a process that has never heard of it.
COMMANDS = """
import io, sys
from cardhall.cli import main

sys.stdin = io.StringIO("hint\\n" + "1\\n" * 5)
for line in sys.argv[1:]:
    print("status", main(line.split()), flush=True)
"""


def test_the_commands_take_its_file_which_may_be_imported_twice(tmp_path):
    registers = 'cardhall.register_game(GAME)\ncardhall.agents.register("nim", "also", perfect)\n'
    (tmp_path / "mine.py").write_text(Path(nim.__file__).read_text() + registers)
    (tmp_path / "old.jsonl").write_text('{"game": "nim", "pile": 5, "moves": ["take 2"]}')
    tiny = "--algo self-play --games 20 --width 8 --checks 1 --check-games 4 --threads 1"
    lines = {
        "replay old.jsonl": "status 2",
        "replay old.jsonl --game mine.py:GAME": "unfinished after 1 moves",
        "advise mine.py:GAME --record old.jsonl --agent also": "take 3        100.0%",
        "evaluate mine.py:GAME mine:perfect --games 8 --workers 2 --record new.jsonl": "random",
        "replay new.jsonl --game mine:GAME": "new.jsonl, line 8: seat",
        f"train mine.py:GAME --steps 50 --workers 1 {tiny}": "runs/nim-1",
        "train mine.py:GAME --steps 200 --resume": "runs/nim-1",
        "tournament mine.py:GAME runs/nim-1 mine.py:perfect --games 4": "vs runs/nim-1",
        "play mine.py:GAME --games 1": "random would play take",
    }
    command = [sys.executable, "-c", COMMANDS, *lines]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    outputs = re.findall(r"(?s).*?status \d+", done.stdout)
    assert [each[-1] for each in outputs] == ["2", *"0" * (len(lines) - 1)], done.stderr
    for output, expected in zip(outputs, lines.values(), strict=True):
        assert expected in output


def test_a_record_never_imports_the_game_that_it_names(tmp_path, capsys):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    record = tmp_path / "games.jsonl"
    record.write_text(json.dumps({"game": f"{tmp_path}/code.py:GAME", "moves": []}))
    assert main(["replay", str(record)]) == 2
    assert "unknown game" in capsys.readouterr().err
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("agents {file}", "say which game"),
        ("agents {file}:perfect", "must be a cardhall.Game"),
        ("agents {file}:NONE", "has nothing named"),
        ("benchmark {file}:GAME", "nim has no benchmark"),
        ("advise {file}:GAME --hand 3", "give --record"),
    ],
)
def test_what_cannot_be_done_with_it_gets_one_line(line, cause, capsys):
    assert main([word.format(file=nim.__file__) for word in line.split()]) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        (("big2", nim.Nim, nim.Encoding), "already named"),
        (("nim", nim.Nim, nim.Encoding), "already named"),
        (("my game", nim.Nim, nim.Encoding), "takes letters"),
        (("swapped", nim.Encoding, nim.Nim), "subclass of Engine"),
    ],
)
def test_a_faulty_game_is_not_registered(parts, cause):
    with pytest.raises(cardhall.InputError, match=cause):
        cardhall.register_game(cardhall.Game(*parts))
