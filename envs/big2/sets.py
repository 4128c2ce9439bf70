"""Every set that can be played under some rules, and how strong it is.

A move is an index into this table: 0 is the pass, and the sets follow by size and then from the
weakest to the strongest. Equally strong sets are ordered by their cards, lowest first.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import combinations, product
from typing import Any, NamedTuple

import numpy as np

from cardhall.envs.big2.cards import DIAMONDS, RANKS, SUITS
from cardhall.envs.big2.switches import Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints
from cardhall.envs.core.legal import NO_MOVE
from cardhall.support.errors import InputError, brief

PASS = 0
FIRST_PAIR, FIRST_TRIPLE = 53, 131  # under all rules
FIRST_FIVE, MOVE_COUNT = 183, 18_879  # under the default rules

# The runs of ranks that make straights, weakest first. The suit of the last rank breaks a tie.
_TO_ACE = ("34567", "45678", "56789", "6789T", "789TJ", "89TJQ", "9TJQK", "TJQKA")
RUNS = {
    "to-2": (*_TO_ACE, "JQKA2"),
    "to-ace": _TO_ACE,
    "hong-kong": (*_TO_ACE, "34562", "A3452"),
    "taiwan": ("A2345", *_TO_ACE, "34562"),
}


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
    TWO_PAIRS = 9
    FOUR_OF_A_KIND = 10

    @property
    def text(self) -> str:
        return self.name.lower().replace("_", " ")


@dataclass(frozen=True, eq=False)
class Sets:
    cards: Ints  # (moves,) masks
    size: Ints  # (moves,)
    kind: Ints  # (moves,)
    strength: Ints  # (moves,) comparable within a size
    rank: Ints  # (moves,) the rank that decides its strength, from 0 for the 3 to 12 for the 2
    family: Ints  # (moves,) but for bombs, a set is beaten only within its family
    bomb: Bools  # (moves,)
    _by_cards: Ints  # the moves, ordered by their masks
    _sorted_cards: Ints

    def find(self, cards: Ints) -> Ints:
        """The move that plays each mask: PASS for no cards, `NO_MOVE` if they are no set."""
        moves = self._by_cards.take(self._sorted_cards.searchsorted(cards), mode="clip")
        return np.where(self.cards[moves] == cards, moves, NO_MOVE)

    def lowest_single(self, cards: Ints) -> Ints:
        """The move that plays the lowest card of each mask."""
        singles: Ints = 1 + (cards[..., None] & self.cards[1:FIRST_PAIR] != 0).argmax(axis=-1)
        return singles


def all_sets(rules: Rules | None = None) -> Sets:
    """The table of moves under `rules`, or under the default rules."""
    rules = checked_rules(rules)
    return _sets(
        rules.suits, rules.straights, rules.flushes, rules.triples, rules.fours, rules.bombs
    )


def checked_rules(rules: object) -> Rules:
    if not isinstance(rules, Rules | None):
        raise InputError(f"expected big2.Rules, not {brief(rules)}")
    return rules or _DEFAULT_RULES


def top_card(cards: Ints) -> Ints:
    # A float64 holds 52 bits exactly, so its exponent is the position of the highest one.
    return np.frexp(cards)[1].astype(np.int64) - 1


_DEFAULT_RULES = Rules()


class _OfAKind(NamedTuple):
    """The sets of one kind, as if the suits climbed in the default order."""

    cards: Ints
    order: Ints  # of two sets of this kind, the one with the higher number wins
    rank: Ints

    @classmethod
    def by_top_card(cls, cards: Ints, of: Ints | None = None) -> "_OfAKind":
        top = top_card(cards if of is None else of)
        return cls(cards, top, top // 4)

    def where(self, kept: Bools) -> "_OfAKind":
        return _OfAKind(*(array[kept] for array in self))


@lru_cache(maxsize=32)
def _sets(
    suits: str, straights: str, flushes: str, triples: bool, fours: bool, bombs: bool
) -> Sets:
    kinds = _kinds(straights, flushes, triples, fours)
    cards, order, rank = (np.concatenate(column) for column in zip(*kinds.values(), strict=True))
    kind = np.repeat(list(kinds), [len(each.cards) for each in kinds.values()])
    size, strength = bits.count(cards), kind << 16 | order
    bomb = bombs & np.isin(kind, (Kind.QUADRO, Kind.STRAIGHT_FLUSH))
    # With bombs, a five-card set answers only its own kind, and the bombs form one family.
    family = np.where(bombs & (size == 5), 1 + np.minimum(kind, Kind.QUADRO), size)
    moves = np.lexsort((cards, strength, size))
    cards = _with_suits(cards, suits)
    arrays: list[Any] = [each[moves] for each in (cards, size, kind, strength, rank, family, bomb)]
    for array in arrays:
        array.flags.writeable = False
    by_cards = arrays[0].argsort()
    return Sets(*(*arrays, by_cards, arrays[0][by_cards]))


def _kinds(straights: str, flushes: str, triples: bool, fours: bool) -> dict[Kind, _OfAKind]:
    singles, pairs, threes, whole_ranks = map(_of_one_rank, (1, 2, 3, 4))
    runs, suited = _runs(RUNS[straights]), _suited(flushes)
    in_one_suit = np.isin(runs.cards, suited.cards)
    straight_flushes = runs.where(in_one_suit)
    if flushes == "suit":
        straight_flushes.order[:] |= top_card(straight_flushes.cards) % 4 << 8
    nothing = np.zeros(1, np.int64)
    kinds = {
        Kind.PASS: _OfAKind(nothing, nothing, nothing),
        Kind.SINGLE: _OfAKind.by_top_card(singles),
        Kind.PAIR: _OfAKind.by_top_card(pairs),
        Kind.STRAIGHT: runs.where(~in_one_suit),
        Kind.FULL_HOUSE: _OfAKind.by_top_card(*_joined(threes, pairs)),
        Kind.STRAIGHT_FLUSH: straight_flushes,
    }
    if triples:
        kinds[Kind.TRIPLE] = _OfAKind.by_top_card(threes)
    if flushes != "none":
        kinds[Kind.FLUSH] = suited.where(~np.isin(suited.cards, runs.cards))
    if fours:
        kinds[Kind.TWO_PAIRS] = _OfAKind.by_top_card(np.unique(_joined(pairs, pairs)[0]))
        kinds[Kind.FOUR_OF_A_KIND] = _OfAKind.by_top_card(whole_ranks)
    else:
        kinds[Kind.QUADRO] = _OfAKind.by_top_card(*_joined(whole_ranks, singles))
    return kinds


def _of_one_rank(size: int) -> Ints:
    suits = np.array([bits.mask_of(chosen) for chosen in combinations(range(4), size)])
    sets: Ints = (suits << 4 * np.arange(13)[:, None]).ravel()
    return sets


def _runs(runs: tuple[str, ...]) -> _OfAKind:
    ranks = np.array([[RANKS.index(rank) for rank in run] for run in runs])
    suits = np.array(list(product(range(4), repeat=5)))
    cards = (1 << 4 * ranks[:, None] + suits).sum(axis=2)
    # Counting from the 7's place makes the order of a plain straight its top card.
    order = 4 * (RANKS.index("7") + np.arange(len(runs)))[:, None] + suits[:, -1]
    # A2345 is never the 2's straight, even where the 2's suit breaks its ties.
    rank = [RANKS.index("5" if run.startswith("A") else run[-1]) for run in runs]
    return _OfAKind(cards.ravel(), order.ravel(), np.repeat(rank, len(suits)))


def _suited(flushes: str) -> _OfAKind:
    chosen = np.array(list(combinations(range(13), 5)))
    suit = np.arange(4)[:, None]
    cards = (1 << 4 * chosen).sum(axis=1) << suit
    ranks = (1 << chosen).sum(axis=1)  # as numbers, two masks compare from the top rank down
    orders = {"top": top_card(cards), "suit": suit << 13 | ranks}
    order = orders.get(flushes, ranks << 2 | suit)
    return _OfAKind(cards.ravel(), order.ravel(), top_card(cards).ravel() // 4)


def _joined(mains: Ints, extras: Ints) -> tuple[Ints, Ints]:
    """Every main part with every extra of another rank: the whole sets, and their main parts."""
    main, extra = np.nonzero(top_card(mains)[:, None] // 4 != top_card(extras) // 4)
    return mains[main] | extras[extra], mains[main]


def _with_suits(cards: Ints, suits: str) -> Ints:
    """The same sets, with the lowest suit renamed to the first of `suits`, and so on."""
    renamed = [(cards >> place & DIAMONDS) << SUITS.index(suit) for place, suit in enumerate(suits)]
    joined: Ints = np.bitwise_or.reduce(renamed)
    return joined
