"""Counting and splitting, against plain enumeration, under any table of sets."""

from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cardhall.agents.big2 import splitting
from cardhall.agents.big2.counting import COUNT, count_cards, rivals
from cardhall.agents.big2.seen import SEEN
from cardhall.envs import big2
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.rules import beats
from cardhall.envs.big2.state import MOST_FOUND
from tests.envs.big2 import referee
from tests.envs.big2.test_sets import hands

# Few, as each table takes a while to build; between them they have every value of every switch.
TABLES = [
    big2.Rules(),
    big2.Rules(preset="charlesworth"),
    big2.Rules(preset="patwa"),
    big2.Rules(preset="hong-kong"),
    big2.Rules(preset="taiwan", suits="DCHS"),
    big2.Rules(bombs=True, fours=True, flushes="suit"),
]
tables = st.sampled_from(TABLES)


def sets_within(cards, rules):
    return np.flatnonzero(big2.all_sets(rules).cards & ~cards == 0)[1:]


@cache
def fewest_plays(hand, rules):
    sets = big2.all_sets(rules).cards[sets_within(hand, rules)].tolist()
    with_lowest = (cards for cards in sets if cards & hand & -hand)
    return min((1 + fewest_plays(hand ^ cards, rules) for cards in with_lowest), default=0)


@settings(max_examples=60)
@given(hands, tables)
@example("3D 3C 5D 5C 7H 7S 9H 9S JD JC KH KS", TABLES[1])  # three sets of two pairs
def test_a_hand_splits_into_the_fewest_plays(hand, rules):
    mask, book = big2.parse_cards(hand), rule_book(rules)[0]
    holding, sets = np.zeros(1, splitting.HOLDING)[0], np.zeros(MOST_FOUND, np.int64)
    splitting.find_sets(mask, book, holding, sets)
    holding.prices[:] = 1
    splitting.price_ranks(sets, book, holding)
    assert splitting.cheapest_split(mask, holding)[0] == fewest_plays(mask, rules)


@settings(max_examples=200)
@given(hands, hands, st.permutations(referee.DECK), tables)
def test_a_set_has_no_rivals_only_if_nothing_unseen_beats_it(hand, other, deck, rules):
    unseen = [card for card in dict.fromkeys([*other, *deck[:6]]) if card not in hand][:13]
    seen, count, book = np.zeros(1, SEEN)[0], np.zeros(1, COUNT)[0], rule_book(rules)[0]
    seen.unseen = sum(map(big2.parse_cards, unseen))
    seen.cards_left[1] = len(unseen)  # so that one seat surely holds them all
    count_cards(seen, book, count)
    theirs = sets_within(seen.unseen, rules)
    for move in sets_within(big2.parse_cards(hand), rules)[-40:].tolist():
        beating, found = beats(theirs, move, book).sum(), rivals(move, count, book)
        assert found >= beating - 1e-9
        if book.kind[move] not in (big2.Kind.STRAIGHT, big2.Kind.FLUSH):
            assert found == pytest.approx(beating)
