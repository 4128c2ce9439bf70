"""Splits a hand into sets at the least total cost. With equal costs, that is the fewest plays."""

import numpy as np
from numba import njit

from cardhall.envs.arrays import Bools, Floats, Ints
from cardhall.envs.big2 import PASS, all_sets, legal_moves
from cardhall.envs.big2.sets import FIRST_FIVE
from cardhall.envs.legal import LegalMoves


def sets_in(hands: Ints) -> LegalMoves:
    return legal_moves(hands, np.full(len(hands), PASS))


def cheapest_split(held: LegalMoves, costs: Floats, parts: Ints, rows: Ints) -> Floats:
    """The least cost of playing out each of `parts`, which are masks within the hands `rows`.

    `held` is `sets_in` the hands, and `costs` has one entry for each of its sets.
    """
    cards, is_five = all_sets().cards[held.moves], held.moves >= FIRST_FIVE
    least: Floats = _cheapest(cards, is_five, costs.astype(np.float64), held.offsets, parts, rows)
    return least


@njit(cache=True)
def _cheapest(
    cards: Ints, is_five: Bools, costs: Floats, offsets: Ints, parts: Ints, rows: Ints
) -> Floats:
    least, by_rank = np.zeros(len(parts)), np.zeros((13, 16))
    fives = np.zeros(1287, np.int64)
    for i, part in enumerate(parts):
        start, stop = offsets[rows[i]], offsets[rows[i] + 1]
        if i == 0 or rows[i] != rows[i - 1]:
            _price_ranks(by_rank, cards[start:stop], is_five[start:stop], costs[start:stop])
        # Thirteen cards hold at most two five-card sets, so try none, each one and each two.
        best, found = _without_fives(by_rank, part), 0
        for five in range(start, stop):
            if is_five[five] and cards[five] & part == cards[five]:
                rest = part ^ cards[five]
                best = min(best, costs[five] + _without_fives(by_rank, rest))
                for other in fives[:found]:
                    if cards[other] & rest == cards[other]:
                        left = _without_fives(by_rank, rest ^ cards[other])
                        best = min(best, costs[five] + costs[other] + left)
                fives[found] = five
                found += 1
        least[i] = best
    return least


@njit(cache=True)
def _price_ranks(by_rank: Floats, cards: Ints, is_five: Bools, costs: Floats) -> None:
    """Fills `by_rank[rank, suits]` with the least cost of those cards as small sets."""
    by_rank[:, 1:] = np.inf
    for i, mask in enumerate(cards):
        if is_five[i]:
            return
        rank = 0
        while not mask & 15:
            mask, rank = mask >> 4, rank + 1
        for suits in range(16):
            if suits & mask == mask:
                with_set = by_rank[rank, suits ^ mask] + costs[i]
                by_rank[rank, suits] = min(by_rank[rank, suits], with_set)


@njit(cache=True)
def _without_fives(by_rank: Floats, cards: int) -> float:
    total = 0.0
    for rank in range(13):
        total += by_rank[rank, cards >> 4 * rank & 15]
    return total
