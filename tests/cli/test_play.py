import re
from itertools import cycle, islice

import pytest

from cardhall import records
from cardhall.envs import big2
from cardhall.envs.big2.switches import PRESETS
from tests.games import ANY_MOVE


def test_a_bad_move_is_explained_and_asked_for_again(run):
    hand = big2.Engine(seed=3, players=2).view(seats=0).readable().hand
    missing = next(card for card in ("3D", "3C", "3H", "3S", "4D") if card not in hand)
    screen = run(
        "play big2 --against lowest --rule players=2 --seed 3",
        typed=f"banana\n{missing}\n{hand[0]} {hand[-1]}\nhint\nquit\n",
    )
    assert "No: cannot read 'banana'" in screen
    assert f"No: the hand does not hold {missing}." in screen
    assert "is no set" in screen
    assert "worth" in screen
    assert screen.endswith("Final score: you +0, lowest +0\n")


def test_the_champion_fills_the_seats_under_house_rules_too(run):
    screen = run("play big2 --rule preset=taiwan --rule players=2 --seed 0", typed="quit\n")
    assert screen.endswith("Final score: you +0, champion +0\n")
    assert "\n- There are no four-card sets.\n" in screen  # the rules are a list


def test_whole_games_keep_a_score_and_are_recorded(run, tmp_path):
    tries = islice(cycle(ANY_MOVE), 20_000)
    screen = run(
        "play big2 --against lowest,greedy --seed 0 --games 2 --record games.jsonl",
        typed="\n".join(tries),
    )
    (first, one), (second, two) = records.replay(tmp_path / "games.jsonl")
    scores = [a + b for a, b in zip(one["payoffs"], two["payoffs"], strict=True)]
    assert screen.endswith(
        "Final score: you {:+d}, lowest 1 {:+d}, greedy 2 {:+d}\n".format(*scores)
    )
    assert (first.names, second.opening["leader"]) == (
        ["you", "lowest 1", "greedy 2"],
        one["winner"],
    )
    assert "Unseen: " in screen


def test_big_small_shows_a_card_only_once_it_is_turned(run):
    tries = islice(cycle(["b0", *map(str, range(11))]), 500)
    screen = run(
        "play big-small --against counter --rule rounds=10 --seed 1 --games 1 --no-tracker",
        typed="\n".join(tries),
    )
    assert screen.count("on the dealer's") == 10
    bets = [table for table in screen.split("╭") if "▶ you · Bettor" in table]
    assert len(bets) == 5
    for table in bets:
        lines = [line.strip("│ ") for line in table.splitlines()]
        assert "[" not in lines[2]
        assert lines[lines.index("Contester") + 1] == "▒▒"


def test_a_game_that_is_quit_is_saved_and_can_be_advised_on(run):
    run("play big2 --against lowest --seed 1 --record games.jsonl", typed="quit\n")
    assert "probability" in run("advise big2 --record games.jsonl")


@pytest.mark.parametrize("preset", PRESETS)
def test_each_preset_is_explained_and_recorded(run, tmp_path, preset):
    screen = run(
        f"play big2 --against lowest --rule preset={preset} --seed 0 --record games.jsonl",
        typed="moves\nquit\n",
    )
    assert f"Big2 · {preset}" in screen
    assert ("bomb" in screen) == (preset == "taiwan")
    (record,) = records.read(tmp_path / "games.jsonl")
    assert records.restore(record).rules == big2.Rules(preset=preset)


def test_a_hand_is_shown_in_the_order_of_the_suits_in_force(run):
    screen = run("play big2 --against lowest --rule suits=SHCD --seed 0", typed="quit\n")
    hand = re.findall(r"(\w+)([♦♣♥♠])", screen.partition("▶ you")[2])
    places = [("3456789 10JQKA2".index(rank), "♠♥♣♦".index(suit)) for rank, suit in hand]
    assert len(places) == 13
    assert places == sorted(places) != sorted(places, key=lambda place: (place[0], -place[1]))


@pytest.mark.parametrize(
    ("rule", "valid"), [("preset=macau", "hong-kong"), ("bomb=on", "bombs"), ("fours=2", "True")]
)
def test_a_wrong_rule_is_refused_with_the_valid_ones(run, rule, valid):
    assert valid in run(f"play big2 --rule {rule}", status=2)
