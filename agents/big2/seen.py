"""What a seat has seen, as one record for compiled code, with the suits in the default order.

Renaming the suits changes no move's number, so an agent need only know one order of them.
"""

from dataclasses import replace
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.big2 import Rules, View
from cardhall.envs.big2.cards import DIAMONDS, FULL_DECK, HAND_SIZE, MAX_PLAYERS, SUITS
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.state import RuleBook, checked_move
from cardhall.envs.core.arrays import Records
from cardhall.support.compiled import bounds_checked, inlined, record_type
from cardhall.support.errors import InputError
from cardhall.support.options import remembered

Seen: TypeAlias = Any  # one record of SEEN

# Seats count from the observer. A missing seat holds and has played nothing.
SEEN = record_type(
    hand=np.int64,
    unseen=np.int64,
    table=np.int64,
    owner=np.int64,
    played=(np.int64, MAX_PLAYERS),
    cards_left=(np.int64, MAX_PLAYERS),
    passed=(np.int8, MAX_PLAYERS),
)


@cache
def as_seen(rules: Rules) -> Rules:
    """One form for all the rules that differ only in the suits' order, or in an idle assistant."""
    return replace(rules, suits=SUITS, assistant=rules.has_assistant)


@remembered
def plain_book(rules: Rules) -> Records:
    """The rule book that goes with `SEEN`."""
    return rule_book(replace(rules, suits=SUITS))


def seen_in(view: View) -> Records:
    return gather(view.sights(), rule_book(view.rules))


@bounds_checked
def gather(sights: Records, books: Records) -> Records:
    """Refuses the numbers that would lead a loop over the records out of its bounds."""
    rules, records = books[0], np.zeros(len(sights), SEEN)
    for row in range(len(sights)):
        sight, seen = sights[row], records[row]
        seen.hand = plain_hand(sight.hand, rules)
        seen.unseen = FULL_DECK ^ seen.hand
        seen.table = checked_move(sight.table, rules)
        if not 0 <= sight.owner < rules.players:
            raise InputError("the table's owner is no seat")
        seen.owner = sight.owner
        for seat in range(rules.players):
            if not 0 <= sight.cards_left[seat] <= HAND_SIZE:
                raise InputError("a hand holds from 0 to 13 cards")
            seen.cards_left[seat] = sight.cards_left[seat]
            seen.played[seat] = plain_suits(sight.played[seat], rules)
            seen.unseen &= ~seen.played[seat]
            seen.passed[seat] = sight.passed[seat]
    return records


@inlined
def plain_hand(cards: int, rules: RuleBook) -> int:
    hand = plain_suits(cards, rules)
    if hand.bit_count() > HAND_SIZE:
        raise InputError("a hand holds from 0 to 13 cards")
    return hand


@inlined
def plain_suits(cards: int, rules: RuleBook) -> int:
    renamed = 0
    for suit in range(4):
        renamed |= (cards >> suit & DIAMONDS) << rules.singles[suit] - 1
    return renamed


@inlined
def top_card(cards: int) -> int:
    """-1 if there is none."""
    return int(cards).bit_length() - 1


@inlined
def of_rank(cards: int, rank: int) -> int:
    return (cards >> 4 * rank & 15).bit_count()


@inlined
def share_above(card: int, cards: int) -> float:
    return (cards >> card + 1).bit_count() / max(cards.bit_count(), 1)
