"""Every set that can be played, and which beats which.

A move is an index into this table: 0 is the pass, and the 18,878 sets follow by size and then from
the weakest to the strongest. Equally strong sets are ordered by their cards, lowest first.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import combinations, product

import numpy as np

from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.legal import NO_MOVE

PASS = 0
FIRST_PAIR, FIRST_TRIPLE, FIRST_FIVE, MOVE_COUNT = 53, 131, 183, 18_879
DIAMONDS = 0x1111111111111  # the lowest card of every rank


class Kind(IntEnum):
    PASS = 0
    SINGLE = 1
    PAIR = 2
    TRIPLE = 3
    STRAIGHT = 4
    FLUSH = 5
    FULL_HOUSE = 6
    QUADRO = 7
    STRAIGHT_FLUSH = 8

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, eq=False)
class Sets:
    cards: Ints  # (moves,) masks
    size: Ints  # (moves,)
    kind: Ints  # (moves,)
    strength: Ints  # (moves,) comparable within a size
    # The moves that beat a table are a range: first_beating[table] <= move < last_beating[table].
    # An empty table is written as PASS, and every set beats it.
    first_beating: Ints
    last_beating: Ints
    _by_cards: Ints  # the moves, ordered by their masks
    _sorted_cards: Ints

    def find(self, cards: Ints) -> Ints:
        """The move that plays each mask: PASS for no cards, `NO_MOVE` if they are no set."""
        moves = self._by_cards.take(self._sorted_cards.searchsorted(cards), mode="clip")
        return np.where(self.cards[moves] == cards, moves, NO_MOVE)


@cache
def all_sets() -> Sets:
    straights, flushes = _straights(), _flushes()
    straight_flushes = np.intersect1d(straights, flushes)
    straights, flushes = (np.setdiff1d(each, straight_flushes) for each in (straights, flushes))
    singles, pairs, triples, fours = map(_of_one_rank, (1, 2, 3, 4))
    full_houses, their_triples = _joined(triples, pairs)
    quadros, their_fours = _joined(fours, singles)
    nothing = np.zeros(1, np.int64)
    # Each kind with the number that decides between two sets of that kind.
    table = {
        Kind.PASS: (nothing, nothing),
        Kind.SINGLE: (singles, top_card(singles)),
        Kind.PAIR: (pairs, top_card(pairs)),
        Kind.TRIPLE: (triples, top_card(triples)),
        Kind.STRAIGHT: (straights, top_card(straights)),
        Kind.FLUSH: (flushes, _ranks_then_suit(flushes)),
        Kind.FULL_HOUSE: (full_houses, top_card(their_triples)),
        Kind.QUADRO: (quadros, top_card(their_fours)),
        Kind.STRAIGHT_FLUSH: (straight_flushes, top_card(straight_flushes)),
    }
    cards = np.concatenate([cards for cards, _ in table.values()])
    strength = np.concatenate([kind << 16 | decider for kind, (_, decider) in table.items()])
    order = np.lexsort((cards, strength))
    return _indexed(cards[order], strength[order])


def _indexed(cards: Ints, strength: Ints) -> Sets:
    size = bits.count(cards)
    first_beating = strength.searchsorted(strength, side="right")
    last_beating = size.searchsorted(size, side="right")
    last_beating[PASS] = MOVE_COUNT
    by_cards = cards.argsort()
    arrays = (cards, size, strength >> 16, strength, first_beating, last_beating)
    for array in arrays:
        array.flags.writeable = False
    return Sets(*arrays, by_cards, cards[by_cards])


def _of_one_rank(size: int) -> Ints:
    suits = np.array([bits.mask_of(chosen) for chosen in combinations(range(4), size)])
    sets: Ints = (suits << 4 * np.arange(13)[:, None]).ravel()
    return sets


def _straights() -> Ints:
    cards = np.array(list(product(range(4), repeat=5))) + 4 * np.arange(5)
    lowest_straights: Ints = (1 << cards).sum(axis=1)
    return (lowest_straights << 4 * np.arange(9)[:, None]).ravel()


def _flushes() -> Ints:
    diamonds: Ints = (1 << 4 * np.array(list(combinations(range(13), 5)))).sum(axis=1)
    return (diamonds << np.arange(4)[:, None]).ravel()


def _joined(mains: Ints, extras: Ints) -> tuple[Ints, Ints]:
    """Every main part with every extra of another rank: the whole sets, and their main parts."""
    main, extra = np.nonzero(top_card(mains)[:, None] // 4 != top_card(extras) // 4)
    return mains[main] | extras[extra], mains[main]


def top_card(cards: Ints) -> Ints:
    # A float64 holds 52 bits exactly, so its exponent is the position of the highest one.
    return np.frexp(cards)[1].astype(np.int64) - 1


def _ranks_then_suit(flushes: Ints) -> Ints:
    # As numbers, two masks of ranks compare from the top rank down.
    ranks = bits.pack(flushes[:, None] >> 4 * np.arange(13) & 15 != 0)
    return ranks << 2 | top_card(flushes) % 4
