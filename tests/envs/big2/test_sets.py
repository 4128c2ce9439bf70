from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError
from cardhall.envs import big2
from cardhall.envs.big2 import PASS, Kind, all_sets
from tests.envs.big2 import referee
from tests.games import cases

# Hands drawn from a few ranks or one suit hold the rare sets far more often than dealt ones do.
pools = st.sampled_from([referee.DECK, referee.DECK[:20], referee.DECK[32:], referee.DECK[3::4]])
hands = pools.flatmap(
    lambda pool: st.lists(st.sampled_from(pool), min_size=1, max_size=13, unique=True)
)


def legal_texts(hand, table):
    legal = big2.legal_moves(np.array([big2.parse_cards(hand)]), np.array([table]))
    return [big2.move_text(move) for move in legal[0]]


def test_the_sets_of_each_kind_number_what_the_rules_say():
    counts = Counter(all_sets().kind.tolist())
    assert [counts[kind] for kind in Kind] == [1, 52, 78, 52, 9180, 5112, 3744, 624, 36, 0, 0]
    assert len(set(all_sets().cards.tolist())) == 18_879


def test_moves_ascend_by_size_and_then_by_strength():
    sets = [big2.move_text(move).split() for move in range(1, 18_879)]
    keys = [(len(cards), referee.strength(cards)) for cards in sets]
    assert keys == sorted(keys)


def test_every_set_is_found_in_the_hand_that_is_just_that_set():
    sets = all_sets()
    legal = big2.legal_moves(sets.cards[1:], np.full(18_878, PASS))
    assert legal.moves[legal.offsets[1:] - 1].tolist() == list(range(1, 18_879))


@pytest.mark.parametrize(
    ("play", "table", "beats"),
    [
        ("KD QD 9D 5D 3D", "KS JS TS 9S 7S", True),
        ("KS QS 9S 5S 3S", "KD QD 9D 5D 3D", True),
        ("KD QD 9D 5D 3D", "KS QS 9S 5S 3S", False),
        ("3D 4D 5D 6D 8D", "JS QS KS AS 2H", True),
        ("4D 4C 4H 3D 3C", "3H 3S 2D 2C 2H", False),
        ("3D 3C 3H 3S 4D", "2D 2C 2H AD AC", True),
        ("3D 4D 5D 6D 7D", "2D 2C 2H 2S AS", True),
        ("9D 9S", "9C 9H", True),
        ("2D 2C 2H", "3D 3C", False),
        ("3D 3C 3H 3S 4D", "2S", False),
    ],
)
def test_which_set_beats_which(play, table, beats):
    text = big2.move_text(big2.parse_move(play))
    assert (text in legal_texts(play, big2.parse_move(table))) == beats


@pytest.mark.parametrize("cards", ["AD 2C 3H 4S 5D", "2D 3C 4H 5S 6D", "3D 3C 3H 3S", "3D 4D"])
def test_nothing_wraps_and_four_cards_are_no_set(cards):
    with pytest.raises(InputError, match="is no set"):
        big2.parse_move(cards)


def test_a_wrapping_run_in_one_suit_is_a_plain_flush():
    assert all_sets().kind[big2.parse_move("AD 2D 3D 4D 5D")] == Kind.FLUSH


def test_stored_hands_have_exactly_their_legal_moves():
    for case in cases("big2_legal_moves.jsonl"):
        table = big2.parse_move(case["table"] or "pass")
        assert sorted(legal_texts(case["hand"], table)) == sorted(case["legal"])


@settings(max_examples=150)
@given(hands, st.integers(0, 182) | st.integers(0, 18_878) | st.just(PASS))
def test_legal_moves_are_those_of_the_rule_book(hand, table):
    cards = () if table == PASS else big2.move_text(table).split()
    hand = [card for card in hand if card not in cards]
    expected = [" ".join(move) or "pass" for move in referee.legal(hand, cards)]
    assert sorted(legal_texts(hand, table)) == sorted(expected)
