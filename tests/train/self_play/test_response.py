import json

import pytest

from cardhall.cli import main
from cardhall.train import self_play
from cardhall.train.curve import read_curve
from cardhall.train.self_play import response

SMALL = {"games": 400, "batches": 1, "batch_size": 128, "checks": 1, "threads": 1}


def curve_against_lowest(out, **settings):
    sizes = SMALL | {"core_minutes": None, "workers": 1, "check_games": 1000} | settings
    return read_curve(self_play.train_response("big2", "lowest", out, 1, **sizes)).points


def test_a_response_starts_as_the_champion(tmp_path):
    before, _ = curve_against_lowest(tmp_path, steps=1, games=8)
    assert before["low"] > 8


def test_a_response_learns_to_gain_on_its_opponent(tmp_path):
    # From scratch, as the champion leaves too little for so short a run to find.
    before, after = curve_against_lowest(tmp_path, steps=16_000, start=None, learning_rate=0.005)
    assert before["high"] < after["low"]


def test_the_command_scores_the_response_and_keeps_its_curve(tmp_path, monkeypatch, capsys):
    recipe = response._FROM_THE_CHAMPION | SMALL | {"check_games": 6}
    monkeypatch.setattr(response, "_FROM_THE_CHAMPION", recipe)
    flags = ["--minutes=0.001", "--games=30", "--workers=1", "--rule=players=3", "--json"]
    assert main(["exploit", "big2", "greedy", f"--out={tmp_path}", *flags]) == 0
    (score,) = json.loads(capsys.readouterr().out)
    assert (score["agent"], score["against"], score["games"]) == (str(tmp_path), "greedy", 30)
    assert {point["against"] for point in read_curve(tmp_path).points} == {"greedy"}


def test_with_no_time_to_train_the_champion_responds(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["exploit", "big2", "lowest", "--games=200", "--workers=1", "--json"]) == 0
    (score,) = json.loads(capsys.readouterr().out)
    assert (score["method"], score["exact"]) == ("champion", False)
    assert score["exploitability"] > 5
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("big2 lowest --out x", "--out is for a trained response"),
        ("big2 lowest --minutes 1 --samples 3", "--samples has no meaning in big2"),
        ("big-small counter --out x", "--out has no meaning in big-small"),
        ("big2 nobody --minutes 1", "unknown big2 agent"),
        ("big2 lowest --minutes 1 --games 0", "games must be"),
        ("big2 lowest --minutes 1 --workers 0", "workers must be"),
    ],
)
def test_a_slip_is_named_before_any_training(tmp_path, monkeypatch, capsys, given, cause):
    monkeypatch.chdir(tmp_path)
    assert main(["exploit", *given.split()]) == 2
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
