"""Card counting: how many sets in the other hands are likely to beat a set."""

import numpy as np

from cardhall.envs.big2 import Kind, all_sets
from cardhall.envs.big2.cards import DIAMONDS
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled


def rivals(moves: Ints, rows: Ints, unseen: Ints, others: Ints) -> Floats:
    """For each move, about how many sets that beat it the other players are expected to hold.

    Zero is certain: nobody can beat the move. `rows` gives each move's game in `unseen` (games,)
    and `others` (games, other seats), which counts their cards.
    """
    sets = all_sets()
    others = np.ascontiguousarray(others, np.int64)
    expected: Floats = _rivals(sets.cards[moves], sets.kind[moves], rows, unseen, others)
    return expected


@compiled
def _rivals(cards: Ints, kinds: Ints, rows: Ints, unseen: Ints, others: Ints) -> Floats:
    expected = np.zeros(len(cards))
    for i, row in enumerate(rows):
        size = _count(cards[i])
        held = 0
        for count in others[row]:
            held += _ways(count, size)
        if size and held:
            if size < 5:
                beating = _higher_of_a_kind(unseen[row], size, _top(cards[i]))
            else:
                beating = _higher_fives(unseen[row], cards[i], kinds[i])
            # Every set of this size among the unseen cards is equally likely to be in one hand.
            expected[i] = beating * held / _ways(_count(unseen[row]), size)
    return expected


@compiled
def _higher_of_a_kind(unseen: int, size: int, top: int) -> int:
    """The singles, pairs, triples or fours in `unseen` whose top card is above `top`."""
    if size == 1:
        return _count(unseen >> top + 1)
    total = -_ways(_of_rank(unseen & (1 << top + 1) - 1, top // 4), size)
    for rank in range(top // 4, 13):
        total += _ways(_of_rank(unseen, rank), size)
    return total


@compiled
def _higher_fives(unseen: int, cards: int, kind: int) -> int:
    """Never too few: among flushes with the same top rank, all count as higher."""
    top, spare = _top(cards), _count(unseen) - 4
    # A straight flush is a card and the four above it in its suit, which lie four bits apart.
    straight_flushes = unseen & unseen >> 4 & unseen >> 8 & unseen >> 12 & unseen >> 16
    if kind == Kind.STRAIGHT_FLUSH:
        return _count(straight_flushes >> top - 15)
    # The middle card of a full house or a quadro is always of its main rank.
    main = _top(_without_top(_without_top(cards)))
    total = _count(straight_flushes)
    total += spare * _higher_of_a_kind(unseen, 4, main if kind == Kind.QUADRO else 0)
    if kind <= Kind.FULL_HOUSE:
        total += _full_houses(unseen, main // 4 + 1 if kind == Kind.FULL_HOUSE else 0)
    if kind <= Kind.FLUSH:
        lower_ranks = (1 << top // 4 * 4) - 1 if kind == Kind.FLUSH else 0
        for suit in range(4):
            suited = unseen & DIAMONDS << suit
            total += _ways(_count(suited), 5) - _ways(_count(suited & lower_ranks), 5)
    if kind == Kind.STRAIGHT:
        total += _straights(unseen, top)
    return total


@compiled
def _full_houses(unseen: int, lowest_rank: int) -> int:
    pairs, total = _higher_of_a_kind(unseen, 2, 0), 0
    for rank in range(lowest_rank, 13):
        count = _of_rank(unseen, rank)
        total += _ways(count, 3) * (pairs - _ways(count, 2))
    return total


@compiled
def _straights(unseen: int, top: int) -> int:
    total = 0
    for high in range(top // 4, 13):
        ways = _of_rank(unseen >> top + 1 << top + 1, high)
        for rank in range(high - 4, high):
            ways *= _of_rank(unseen, rank)
        total += ways
    return total


@compiled
def _ways(count: int, size: int) -> int:
    """`count` choose `size`, for sizes up to five."""
    ways = 1
    for taken in range(size):
        ways *= count - taken
    return ways // (1, 1, 2, 6, 24, 120)[size]


@compiled
def _of_rank(cards: int, rank: int) -> int:
    return _count(cards >> 4 * rank & 15)


@compiled
def _count(cards: int) -> int:
    count = 0
    while cards:  # the compiler knows this loop, and turns it into one instruction
        cards &= cards - 1
        count += 1
    return count


@compiled
def _top(cards: int) -> int:
    for shift in (1, 2, 4, 8, 16, 32):  # fills every bit below the highest
        cards |= cards >> shift
    return _count(cards) - 1


@compiled
def _without_top(cards: int) -> int:
    return cards ^ 1 << _top(cards)
