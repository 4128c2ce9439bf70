"""Splits a hand into sets at the least total cost. With equal costs, that is the fewest plays."""

from collections.abc import Sequence

import numpy as np

from cardhall.envs.big2 import PASS, all_sets, legal_moves
from cardhall.envs.big2.sets import FIRST_FIVE, top_card
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.compiled import compiled, inlined

# Four prices travel as one tuple, which stays in registers, so four ways cost little more than one.
_WAYS = 4
_Price = tuple[float, float, float, float]
_MOST_FIVES = 1287
_SHIFTS = top_card(all_sets().cards) // 4 * 4  # to a set's highest rank


def sets_in(hands: Ints) -> LegalMoves:
    return legal_moves(hands, np.full(len(hands), PASS))


def cheapest_splits(
    held: LegalMoves, costs: Sequence[np.ndarray | float], parts: Ints, rows: Ints
) -> Floats:
    """(ways, parts): the least cost of playing out each part, a mask within the hand `rows`.

    `held` is `sets_in` the hands. `costs` holds up to four ways to price all of its sets.
    """
    prices = np.zeros((len(held.moves), _WAYS))
    for way, own in enumerate(costs):
        prices[:, way] = own
    cards = all_sets().cards
    least: Floats = _cheapest(held.moves, cards, _SHIFTS, prices, held.offsets, parts, rows)
    return least[: len(costs)]


@compiled
def _cheapest(
    moves: Ints, cards: Ints, shifts: Ints, prices: Floats, offsets: Ints, parts: Ints, rows: Ints
) -> Floats:
    least, by_rank = np.empty((_WAYS, len(parts))), np.zeros((13 * 16, _WAYS))
    fitting = np.zeros(_MOST_FIVES, np.int64)
    first_five = stop = 0
    for i, part in enumerate(parts):
        if i == 0 or rows[i] != rows[i - 1]:
            first_five, stop = offsets[rows[i]], offsets[rows[i] + 1]
            while first_five < stop and moves[first_five] < FIRST_FIVE:
                move = moves[first_five]
                _allow(by_rank, shifts[move], cards[move] >> shifts[move], _at(prices, first_five))
                first_five += 1
        # Thirteen cards hold at most two five-card sets, so try none, each one and each two.
        best, found = _without_fives(by_rank, part), 0
        for place in range(first_five, stop):
            five = cards[moves[place]]
            if five & part != five:
                continue
            rest, price = part ^ five, _at(prices, place)
            best = _lesser(best, _sum(price, _without_fives(by_rank, rest)))
            for earlier in range(found):
                other = cards[moves[fitting[earlier]]]
                if not other & five:
                    both = _sum(price, _at(prices, fitting[earlier]))
                    best = _lesser(best, _sum(both, _without_fives(by_rank, rest ^ other)))
            fitting[found] = place
            found += 1
        least[0, i], least[1, i], least[2, i], least[3, i] = best
    return least


@inlined
def _allow(by_rank: Floats, shift: int, own: int, price: _Price) -> None:
    """Lets `by_rank[16 * rank + suits]`, the least cost of those cards, use one more small set.

    A hand's singles come first and in order, and they overwrite what the last hand left.
    """
    suits, is_single = own, own & own - 1 == 0
    while suits < (2 * own if is_single else 16):
        place = 4 * shift + suits
        cost = _sum(_at(by_rank, place ^ own), price)
        if not is_single:
            cost = _lesser(cost, _at(by_rank, place))
        by_rank[place, 0], by_rank[place, 1], by_rank[place, 2], by_rank[place, 3] = cost
        suits = suits + 1 | own  # the next that contains the set


@inlined
def _without_fives(by_rank: Floats, cards: int) -> _Price:
    total = 0.0, 0.0, 0.0, 0.0
    for rank in range(13):
        total = _sum(total, _at(by_rank, 16 * rank + (cards >> 4 * rank & 15)))
    return total


@compiled
def _at(prices: Floats, row: int) -> _Price:
    place = np.uint64(row)  # spares the check for a negative index
    return prices[place, 0], prices[place, 1], prices[place, 2], prices[place, 3]


@compiled
def _sum(a: _Price, b: _Price) -> _Price:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@compiled
def _lesser(a: _Price, b: _Price) -> _Price:
    return min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])
