import json

import pytest

from cardhall import agents, records
from tests.games import cases

HAND = "3D 3C 5H 9S 9D JC KH 2S"


def advice(run, line):
    return json.loads(run(f"advise {line} --json"))


def test_big2_ranks_the_legal_moves_and_says_what_it_assumed(run):
    answer = advice(run, f"big2 --hand {HAND} --table 10d")
    assert sorted(each["move"] for each in answer["moves"]) == ["2S", "JC", "KH", "pass"]
    assert sum(each["probability"] for each in answer["moves"]) == pytest.approx(1)
    assert "the others hold 8, 8, 8 cards" in answer["assumed"]
    assert advice(run, "big2 --hand s2,k♥️,cj-9d9s5h3c3d --table T♦") == answer
    assert "Assumed: the others hold 8, 8, 8 cards." in run(f"advise big2 --hand {HAND} --table TD")


def test_big2_uses_the_counts_and_the_played_cards(run):
    moves = advice(run, "big2 --hand 5D 9C KH --table 4D --counts 1,9,9")["moves"]
    values = {each["move"]: each["value"] for each in moves}
    assert values["KH"] > values["pass"]  # a pass lets the next player out, and makes an assistant
    answer = advice(run, "big2 --hand 3D AS --counts 9 --played 2D 2C 2H 2S")
    assert answer["moves"][0]["move"] == "AS"
    assert "the 11 other played cards are any of the unseen" in answer["assumed"]


@pytest.mark.parametrize(
    ("game", "name"), [("big2", "big2_games.jsonl"), ("big-small", "big_small_games.jsonl")]
)
def test_a_record_cut_off_in_mid_game_is_a_position(run, tmp_path, game, name):
    case = cases(name)[0]
    (tmp_path / "cut.json").write_text(json.dumps(case | {"moves": case["moves"][:5]}))
    (tmp_path / "whole.json").write_text(json.dumps(case))
    answer = advice(run, f"{game} --record cut.json")
    expected = agents.advise(game, records.restore(case, 5).view())
    assert [each["move"] for each in answer["moves"]] == [each.text for each in expected]
    assert advice(run, f"{game} --record whole.json --after 5") == answer
    assert "the game is over" in run(f"advise {game} --record whole.json", status=2)


def test_big_small_stakes_everything_on_a_sure_side(run):
    line = "big-small --role Bettor --dealer-card 2 --hand 0 6 --opponent-hand 5,8,10 --chips 15 20"
    best = advice(run, f"{line} --dealer-left --opponent-dealer-left")["moves"][0]
    assert (best["move"] in ("big 14", "big 15"), best["value"]) == (True, 1)


def test_big_small_fills_in_the_opening_and_names_its_guesses(run):
    answer = advice(run, "BIG_SMALL --role contester --dealer-card 5")
    assert (len(answer["moves"]), answer["assumed"]) == (11, ["both have 10 chips"])
    assumed = advice(run, "big-small --role contester --dealer-card 5 --hand 0 1 2 8 9 10")[
        "assumed"
    ]
    assert "the opponent's cards left are 0 2 4 6 8 10" in assumed


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("big2", "--hand needs 1 to 13 cards"),
        ("big2 --hand 3D 3D", "3D appears twice"),
        ("big2 --hand 3D --table 3D", "3D is in the hand, and also"),
        ("big2 --hand 3D --table 4D 5D", "4D 5D is no set"),
        ("big2 --hand 3D --table 4D --counts 5 5 13", "do not fit"),
        ("big2 --hand 3D --counts 5 0 5", "each of --counts must be"),
        ("big2 --hand 9D 9C 9H JD QS KH AC 2S 2D TD TC JC QD --rule opening=lowest", "cannot open"),
        (
            "big-small --role contester --dealer-card 5 --hand 0 3 6 --dealer-left 1 2",
            "must number 0",
        ),
        ("big2 --hand 3D --record x", "--hand has no place"),
        ("big-small --table 3D", "--table has no meaning in big-small"),
        ("big-small --role bettor", "give --role and --dealer-card"),
        ("big-small --role bettor --dealer-card 10", "from 1 to 9"),
        (
            "big-small --role bettor --dealer-card 1 --hand 1 2 --opponent-hand 1 2 3 4 5",
            "no round of 18",
        ),
        ("big-small --role bettor --dealer-card 1 --chips 5", "takes two numbers"),
    ],
)
def test_a_position_that_cannot_be_gets_one_line(run, line, cause):
    (message,) = run(f"advise {line}", status=2).splitlines()
    assert cause in message


def test_a_user_can_ask_their_own_agent(run, tmp_path):
    (tmp_path / "bot.py").write_text(
        "def play(view, rng):\n print(1)\n return view.legal.sample(rng)"
    )
    answer = advice(run, "big2 --hand 5D 9C KH --table 4D --counts 2 --agent bot.py:play")
    assert answer["agent"] == answer["plays_on"] == "bot.py:play"
    assert all(0.1 < each["probability"] < 0.4 for each in answer["moves"])
    assert all(each["low"] < each["value"] < each["high"] for each in answer["moves"])


@pytest.mark.parametrize(
    ("line", "moves"),
    [
        ("taiwan --hand 4C 4D 4H 4S 9D --table 2S --counts 3 3 3", {"pass", "4D 4C 4H 4S 9D"}),
        ("hong-kong --hand 5D 9C KH --table 4D --counts 1 2 2", {"pass", "KH"}),
        ("charlesworth --hand 3D 3C 5H 6S 7S 8D 9S 9D JC QD KH AD 2S", {"3D"}),
        ("patwa --hand JD QC KH AS 2S --table 3D 4C 5D 6D 7D --counts 3 3 3", {"pass"}),
    ],
)
def test_advice_follows_house_rules(run, line, moves):
    assert {each["move"] for each in advice(run, f"big2 --rule preset={line}")["moves"]} == moves
