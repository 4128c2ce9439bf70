from itertools import cycle, islice

from cardhall import records
from cardhall.envs import big2


def test_a_bad_move_is_explained_and_asked_for_again(run):
    hand = big2.Engine(seed=3, players=2).view(seats=0).readable().hand
    missing = next(card for card in ("3D", "3C", "3H", "3S", "4D") if card not in hand)
    screen = run(
        "play big2 --against lowest --rule players=2 --seed 3",
        typed=f"banana\n{missing}\n{hand[0]} {hand[-1]}\nhint\nquit\n",
    )
    assert "No: cannot read 'BA'" in screen
    assert f"No: the hand does not hold {missing}." in screen
    assert "is no set" in screen
    assert "worth" in screen
    assert screen.endswith("Final score: you +0, lowest +0\n")


def test_whole_games_keep_a_score_and_are_recorded(run, tmp_path):
    tries = islice(cycle([*big2.cards_text(2**52 - 1).split(), "pass"]), 20_000)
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
