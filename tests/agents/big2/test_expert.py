import pytest

from cardhall import agents
from cardhall.envs import big2
from cardhall.envs.big2.switches import PRESETS
from cardhall.train import arena

FILLER = ["4D 4C 6H 7C 8H 9C TH JC QD", "5H 5S 6S 7H 8C 9H TC JH QC", "4H 4S 6C 7S 8S 9S TS JS QS"]


def choice(hand, others=FILLER, rules=None, **position):
    engine = big2.Engine(players=1 + len(others), **rules or {})
    engine.reset(options={"position": {"hands": [hand, *others], **position}})
    return engine.view().move_text(agents.load("big2", "expert").choose(engine.view())[0])


def test_it_keeps_a_straight_whole():
    assert choice("3D 4S 5C 6D 7D KS 2H", [*FILLER[:2], "8S 9S TS JS QS KD"], table="3C") in (
        "KS",
        "2H",
    )


def test_it_sees_a_forced_run_out():
    assert choice("3D 2H 2S", table="KD") in ("2H", "2S")
    assert choice("3D 2S") == "2S"


def test_counting_cards_shows_it_what_cannot_be_beaten():
    assert choice("3D AS", played=["2D 2C 2H 2S", "", "", ""]) == "AS"


def test_it_blocks_a_player_on_one_card():
    others = ["8D", *FILLER[1:]]
    assert choice("3D 5D 5C 9D KD", others) == "5D 5C"
    assert choice("5D 7D 9D KD AS", others, table="3C") == "AS"


def test_it_gets_below_ten_cards_when_somebody_is_about_to_go_out():
    hand = "3D 3C 3S 5D 5C 7D 8D TD JD 2S"
    assert choice(hand, ["4D 4C", *FILLER[1:]], table="AS") == "2S"


@pytest.mark.parametrize("players", [2, 3, 4])
def test_it_is_ahead_of_greedy_at_every_table_size(players):
    assert arena.evaluate("big2", "expert", "greedy", 1000, players=players).interval[0] > 0


@pytest.mark.parametrize("preset", PRESETS)
def test_it_is_ahead_of_greedy_under_every_preset(preset):
    assert arena.evaluate("big2", "expert", "greedy", 1000, preset=preset).interval[0] > 0


def test_the_order_of_the_suits_tells_it_what_cannot_be_beaten():
    assert choice("3D 2D", rules={"suits": "SHCD"}) == "2D"
    assert choice("3D 2S", rules={"suits": "CDHS"}) == "2S"
