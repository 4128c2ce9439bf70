import json

import numpy as np
import pytest

from cardhall import InputError, agents, records
from cardhall.agents.advice import Advice
from cardhall.agents.big2.words import kinds as big2_kinds
from cardhall.agents.big_small.advisor import kinds as big_small_kinds
from cardhall.agents.big_small.advisor import position as big_small_position
from cardhall.agents.mistakes import Verdict
from cardhall.envs import big_small
from cardhall.train import arena
from tests.agents.test_advice import big2_view

ELEVEN = "4D 5C 6H 8S 9D JC QH KS AD 3C 4H"
BLUNDER = {
    "game": "big2",
    "position": {"hands": ["2H 2S", "3D", ELEVEN], "table": "KD KC"},
    "moves": ["pass", "pass"],
    "names": ["Ann", "Bo", "Cy"],
}
FIVE = "3C 8C TC QS KS"


def test_a_blunder_is_a_mistake_and_a_forced_move_has_no_row():
    (row,) = json.loads(json.dumps(agents.review_game(BLUNDER)))
    (mistake,) = agents.review(BLUNDER)
    assert row.pop("lost") == mistake.lost > row.pop("margin")
    assert row == {
        "number": 1,
        "seat": 0,
        "played": "pass",
        "better": "2H 2S",
        "kind": "passed and should have played",
        "mistake": True,
    }
    assert (mistake.played.text, mistake.better.text, mistake.better.value) == ("pass", "2H 2S", 23)
    assert (mistake.hand, mistake.table) == ("2H 2S", "KD KC to beat; others hold 1, 11")


def test_a_mistake_draws_only_what_its_player_saw():
    (mistake,) = agents.review(BLUNDER)
    forms, _ = mistake._repr_mimebundle_()
    assert forms["image/png"].startswith(b"\x89PNG")
    assert [card in forms["text/plain"] for card in ("2♠", "3♦", "Ann")] == [True, False, True]


def test_a_move_made_in_a_players_place_is_not_judged():
    assert agents.review_game(BLUNDER | {"played_for": [0]}) == []


@pytest.mark.parametrize(("game", "rules"), [("big2", {}), ("big-small", {"rounds": 10})])
def test_the_champion_loses_nothing(game, rules, tmp_path):
    arena.evaluate(game, "champion", "champion", 1, record=tmp_path / "games.jsonl", **rules)
    rows = agents.review_game(next(records.read(tmp_path / "games.jsonl")))
    assert {(row["lost"], row["kind"], row["mistake"]) for row in rows} == {(0, None, False)}


@pytest.mark.parametrize("games", [[], [BLUNDER, BLUNDER]])
@pytest.mark.parametrize("review", [agents.review, agents.review_game])
def test_the_review_of_a_game_takes_one_record(review, games):
    with pytest.raises(InputError, match="one record"):
        list(review(games))


def test_a_big_small_mistake_names_its_round_and_not_the_card_face_down():
    tables = []
    for card in (0, 10):
        engine = big_small.Engine(seed=0)
        engine.reset(0, {"moves": [card]})
        tables.append(big_small_position(engine.view())[1])
    assert tables[0] == tables[1]
    assert tables[0].startswith("round 1 of 18; ")


@pytest.mark.parametrize(
    ("lost", "margin", "is_mistake"), [(3, 2, True), (3, 4, False), (0.5, 0, False), (-3, 1, False)]
)
def test_a_mistake_is_large_and_clear_of_the_noise(lost, margin, is_mistake):
    verdict = Verdict(Advice(0, "", 0, 0), Advice(1, "", 1, lost), margin, "", least_mistake=1)
    assert verdict.is_mistake == is_mistake


@pytest.mark.parametrize(
    ("hand", "other", "table", "played", "better", "kind"),
    [
        ("5D 9H 2S", FIVE, "4D", "pass", "5D", "passed and should have played"),
        ("5D 9H 2S", FIVE, "4D", "2S", "pass", "played and should have passed"),
        ("5D 9H 2S", FIVE, "4D", "2S", "5D", "followed too high"),
        ("5D 9H 2S", FIVE, "4D", "5D", "9H", "followed too low"),
        ("5D 9H 2S", FIVE, None, "5D", "9H", "led too low"),
        ("5D 9H 2S", FIVE, None, "9H", "5D", "led too high"),
        ("5D 5H 9H", FIVE, "4D", "5D", "9H", "broke a set"),
        ("5D 6H 7H 8D 9S 2S", FIVE, "4D", "5D", "2S", "broke a set"),
        ("5D 5H 9H", FIVE, None, "9H", "5D 5H", "led the wrong size"),
        ("5D 9H 2S", "KS", "4D", "5D", "2S", "failed to block"),
        ("5D 5H 9H", "KS", None, "9H", "5D 5H", "failed to block"),
        ("5D 9H 2S", "KS", "4D", "2S", "9H", "followed too high"),
        (ELEVEN, "2D 2S", None, "3C", "4D 4H", "was caught with ten cards"),
    ],
)
def test_big2_kinds_are_in_players_words(hand, other, table, played, better, kind):
    view = big2_view([hand, other], **{"table": table} if table else {})
    assert big2_kinds(view, *(np.array([view.parse_move(m)]) for m in (played, better))) == [kind]


@pytest.mark.parametrize(
    ("played", "better", "kind"),
    [
        ("3", "4", "wrong card"),
        ("big 3", "small 2", "wrong side"),
        ("big 3", "big 2", "stake too high"),
        ("big 3", "small 0", "stake too high"),
        ("big 0", "small 2", "stake too low"),
    ],
)
def test_big_small_kinds_are_in_players_words(played, better, kind):
    engine = big_small.Engine(seed=0)
    engine.reset(options={"moves": [] if played.isdigit() else [5]})
    moves = (np.array([big_small.parse_move(move, 10)]) for move in (played, better))
    assert big_small_kinds(engine.view(), *moves) == [kind]
