"""Splits a hand into sets at the least total cost. With equal costs, that is the fewest plays.

Call `find_sets`, fill in their `prices`, call `price_ranks`, and then `cheapest_split` for any part
of the hand. Suits climb in the default order here, as in `seen`.
"""

from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.big2 import PASS
from cardhall.envs.big2.rules import Situation, legal_moves
from cardhall.envs.big2.state import MOST_FOUND, RuleBook
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.bits import lowest_member
from cardhall.support.compiled import compiled, inlined, record_type

# Four ways to price a set travel as one tuple, in registers, so they cost little more than one.
Price: TypeAlias = tuple[float, float, float, float]
Holding: TypeAlias = Any  # one record of HOLDING
NO_SET = -1

HOLDING = record_type(
    count=np.int64,  # of its sets
    prices=(np.float64, (MOST_FOUND, 4)),
    by_rank=(np.float64, (13 * 16, 4)),  # at 16 * rank + suits, the least cost of those cards
    large_count=np.int64,  # of the sets that span ranks
    large_cards=(np.int64, MOST_FOUND),
    large_places=(np.int64, MOST_FOUND),  # in `prices`
    fitting=(np.int64, MOST_FOUND),
    # The large sets in the latest split that is best by the second price, and then by the first:
    chosen=(np.int64, 3),
    chosen_cost=np.float64,
)
_WEIGHT_OF_FIRST = 0.15


@compiled
def find_sets(hand: int, rules: RuleBook, holding: Holding, sets: Ints) -> None:
    """Fills the start of `sets` with those of a hand of at most 13 cards, weakest first by size."""
    holding.count = legal_moves(Situation(hand, PASS, 0, False), rules, sets)


@inlined
def set_price(holding: Holding, place: int, price: Price) -> None:
    _put(holding.prices, place, price)


@compiled
def price_ranks(sets: Ints, rules: RuleBook, holding: Holding) -> None:
    holding.large_count = 0
    for place in range(holding.count):
        cards = rules.cards[sets[place]]
        rank = lowest_member(cards) >> 2
        if cards >> 4 * rank < 16:
            _allow(holding.by_rank, rank, cards >> 4 * rank, _at(holding.prices, place))
        else:
            holding.large_cards[holding.large_count] = cards
            holding.large_places[holding.large_count] = place
            holding.large_count += 1


@compiled
def cheapest_split(part: int, holding: Holding) -> Price:
    """The least cost of playing out `part`, by each price on its own."""
    holding.chosen_cost = np.inf
    best, found = _tried(part, NO_SET, NO_SET, NO_SET, holding), 0
    # Thirteen cards hold at most three large sets, so try each one, each two and each three.
    for first in range(holding.large_count):
        if holding.large_cards[first] & ~part:
            continue
        rest = part ^ holding.large_cards[first]
        best = _lesser(best, _tried(rest, first, NO_SET, NO_SET, holding))
        for earlier in range(found if rest.bit_count() >= 4 else 0):
            second = holding.fitting[earlier]
            if holding.large_cards[second] & ~rest:
                continue
            last = rest ^ holding.large_cards[second]
            best = _lesser(best, _tried(last, first, second, NO_SET, holding))
            for earliest in range(earlier if last.bit_count() >= 4 else 0):
                third = holding.fitting[earliest]
                if not holding.large_cards[third] & ~last:
                    small = last ^ holding.large_cards[third]
                    best = _lesser(best, _tried(small, first, second, third, holding))
        holding.fitting[found] = first
        found += 1
    return best


@inlined
def _tried(small: int, first: int, second: int, third: int, holding: Holding) -> Price:
    """The cost of up to three large sets, and of the cards `small` rank by rank."""
    total = 0.0, 0.0, 0.0, 0.0
    while small:
        shift = lowest_member(small) & ~3
        total = _sum(total, _at(holding.by_rank, 4 * shift + (small >> shift & 15)))
        small &= ~(15 << shift)
    for large in (first, second, third):
        if large != NO_SET:
            total = _sum(total, _at(holding.prices, holding.large_places[large]))
    cost = total[1] + _WEIGHT_OF_FIRST * total[0]
    if cost < holding.chosen_cost:
        holding.chosen_cost = cost
        holding.chosen[0], holding.chosen[1], holding.chosen[2] = first, second, third
    return total


@inlined
def _allow(by_rank: Floats, rank: int, own: int, price: Price) -> None:
    """Lets the costs of a rank's cards use one more small set, of the suits `own`.

    A hand's singles come first and in order, and they overwrite what the last hand left.
    """
    suits, is_single = own, own & own - 1 == 0
    while suits < (2 * own if is_single else 16):
        place = 16 * rank + suits
        cost = _sum(_at(by_rank, place ^ own), price)
        _put(by_rank, place, cost if is_single else _lesser(cost, _at(by_rank, place)))
        suits = suits + 1 | own  # the next that contains the set


@inlined
def _at(prices: Floats, row: int) -> Price:
    place = np.uint64(row)  # spares the check for a negative index
    return prices[place, 0], prices[place, 1], prices[place, 2], prices[place, 3]


@inlined
def _put(prices: Floats, row: int, price: Price) -> None:
    place = np.uint64(row)
    prices[place, 0], prices[place, 1], prices[place, 2], prices[place, 3] = price


@inlined
def _sum(a: Price, b: Price) -> Price:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@inlined
def _lesser(a: Price, b: Price) -> Price:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
