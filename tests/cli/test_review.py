import csv
import json
from itertools import cycle, islice

import pytest
from PIL import Image

from cardhall import records
from tests.agents.test_mistakes import BLUNDER
from tests.games import ANY_MOVE

NAME = "=1+1\x1b[31m"
MATCH = "evaluate big2 lowest --against greedy --against random --games 8"


@pytest.fixture(autouse=True)
def state(tmp_path, monkeypatch):
    (tmp_path / "games.jsonl").write_text(f"{json.dumps(BLUNDER | {'names': [NAME]})}\n" * 2)
    monkeypatch.setattr("cardhall.cli.review.user_state_path", lambda name: tmp_path / "state")
    return tmp_path / "state" / "matches"


def test_json_has_an_object_for_each_player(run):
    *others, player = json.loads(run("review games.jsonl --json --top 1"))
    assert [(each["player"], each["worst"]) for each in others] == [("seat 1", []), ("seat 2", [])]
    assert (player["player"], player["games"]) == (NAME, 2)
    assert player["low"] <= player["lost"] == player["kinds"][0]["lost"] <= player["high"]
    (worst,) = player["worst"]
    assert [worst[key] for key in ("record", "number", "played", "better")] == [
        1,
        1,
        "pass",
        "2H 2S",
    ]


def test_a_name_stays_text_in_every_form(run, tmp_path):
    assert "\x1b" not in run("review games.jsonl --plot review.png")
    with Image.open(tmp_path / "review.png") as picture:
        assert picture.width > 500
    rows = list(csv.DictReader(run("review games.jsonl --csv").splitlines()))
    assert [(row["player"][:5], row["record"]) for row in rows] == [("'=1+1", "1"), ("'=1+1", "2")]


def test_evaluate_reviews_each_match_and_no_earlier_game_of_the_file(run, state):
    run(f"{MATCH} --seed 1 --record kept.jsonl")
    kept = json.loads(run(f"{MATCH} --review --json --record kept.jsonl"))
    passing = json.loads(run(f"{MATCH} --review --json"))
    summaries = [
        [
            (review["player"], review["games"], review["lost"])
            for m in each
            for review in m["review"]
        ]
        for each in (kept, passing)
    ]
    assert summaries[0] == summaries[1]
    assert [each[:2] for each in summaries[0]] == [("lowest", 8)] * 2
    assert 24 < kept[1]["review"][0]["worst"][0]["record"] <= 32
    assert list(state.iterdir()) == []


def test_evaluate_reviews_both_sides_of_a_comparison(run):
    text = run("evaluate big2 lowest --compare greedy --against random --games 8 --review --csv")
    (row,) = csv.DictReader(text.splitlines())
    assert float(row["lowest: lost"]) != float(row["greedy: lost"])


def test_rules_with_no_champion_are_refused_before_the_match(run, tmp_path):
    line = "evaluate big-small random --rule chips=50 --rule rounds=17 --review --record new.jsonl"
    assert "no values" in run(line, status=2)
    assert not (tmp_path / "new.jsonl").exists()


def test_play_offers_the_review_and_says_why_a_payment_doubled(run, tmp_path):
    tries = islice(cycle([*["pass"] * 40, *ANY_MOVE, "review"]), 3000)
    screen = run(
        "play big2 --against greedy --rule preset=taiwan --seed 0 --games 2 --record own.jsonl",
        typed="\n".join(["review", *tries]),
    )
    assert "No: there is no finished game" in screen
    assert "Type review to see" in screen
    assert "you, by kind" in screen
    assert "Review this game?" in screen
    reason = records.restore(next(records.read(tmp_path / "own.jsonl"))).why_doubled()[0]
    assert f"Your hand owes {reason.removeprefix('owes ')}." in screen
