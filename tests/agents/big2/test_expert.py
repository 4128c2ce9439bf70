from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import agents
from cardhall.agents.big2.counting import rivals
from cardhall.agents.big2.splitting import cheapest_splits, sets_in
from cardhall.envs import big2
from cardhall.train import arena
from tests.envs.big2 import referee
from tests.envs.big2.test_sets import hands

FILLER = ["4D 4C 6H 7C 8H 9C TH JC QD", "5H 5S 6S 7H 8C 9H TC JH QC", "4H 4S 6C 7S 8S 9S TS JS QS"]


def choice(hand, others=FILLER, **position):
    engine = big2.Engine(players=1 + len(others))
    engine.reset(options={"position": {"hands": [hand, *others], **position}})
    return big2.move_text(agents.load("big2", "expert").choose(engine.view())[0])


@cache
def fewest_plays(hand):
    lowest = min(hand, key=referee.DECK.index, default=None)
    plays = referee.legal(hand, (), required=lowest)
    return min((1 + fewest_plays(hand - set(cards)) for cards in plays), default=0)


@given(hands)
def test_a_hand_splits_into_the_fewest_plays(hand):
    mask = np.array([big2.parse_cards(hand)])
    held = sets_in(mask)
    plays = cheapest_splits(held, [1], mask, np.array([0]))[0]
    assert plays[0] == fewest_plays(frozenset(hand))


@settings(max_examples=150)
@given(hands, st.permutations(referee.DECK), st.integers(1, 13))
def test_a_set_has_no_rivals_only_if_nothing_unseen_beats_it(hand, deck, count):
    unseen = [card for card in deck if card not in hand][:count]
    moves = sets_in(np.array([big2.parse_cards(hand)])).moves
    hidden = np.array([big2.parse_cards(unseen)])
    found = rivals(moves, np.zeros(len(moves), int), hidden, np.array([[count]]))
    beating = big2.legal_moves(hidden.repeat(len(moves)), moves).counts - 1
    small = big2.all_sets().size[moves] < 5
    assert (found >= beating - 1e-9).all()
    assert found[small] == pytest.approx(beating[small])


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
