"""Card counting: how many sets in the other hands are likely to beat a set.

Suits climb in the default order here, as in `seen`.
"""

from math import comb
from typing import Any, TypeAlias

import numpy as np

from cardhall.agents.big2.seen import Seen, of_rank, top_card
from cardhall.envs.big2 import PASS, Kind, parse_cards
from cardhall.envs.big2.cards import DECK_SIZE, DIAMONDS, HAND_SIZE, MAX_PLAYERS, TWO, TWOS
from cardhall.envs.big2.rules import beats
from cardhall.envs.big2.state import RuleBook, move_of
from cardhall.envs.big2.subsets import ranks_held
from cardhall.envs.core.bits import lowest_member
from cardhall.support.compiled import compiled, inlined, record_type

Count: TypeAlias = Any  # one record of COUNT

# What all the sets of one position share.
COUNT = record_type(
    unseen=np.int64,
    # By seat and size, the chance that the seat holds some given unseen cards. The observer's row
    # has the sum of the others.
    holds=(np.float64, (MAX_PLAYERS, 6)),
    straight_flushes=np.int64,
    bombs=np.int64,
)
_WAYS = np.array([[comb(n, k) for k in range(HAND_SIZE + 1)] for n in range(DECK_SIZE + 1)])
_LOWEST_SINGLE = 1
_LOW_SPADES = parse_cards("3S 4S 5S 6S 8S")
_HIGH_DIAMONDS = parse_cards("9D QD KD AD 2D")


@compiled
def count_cards(seen: Seen, rules: RuleBook, count: Count) -> None:
    unseen = count.unseen = seen.unseen
    for size in range(1, 6):
        each = 1 / max(_WAYS[unseen.bit_count(), size], 1)
        count.holds[0, size] = 0
        for seat in range(1, MAX_PLAYERS):
            count.holds[seat, size] = _WAYS[seen.cards_left[seat], size] * each
            count.holds[0, size] += count.holds[seat, size]
    count.straight_flushes = count.bombs = 0
    for run in rules.runs:
        for suit in range(4):
            count.straight_flushes += (run != 0) & (unseen >> suit & run == run)
    if _may_answer(Kind.STRAIGHT_FLUSH, _LOWEST_SINGLE, rules):
        count.bombs += count.straight_flushes
    if _may_answer(Kind.QUADRO, _LOWEST_SINGLE, rules):
        count.bombs += _quadros(unseen, 0)


@inlined
def rivals(move: int, count: Count, rules: RuleBook) -> float:
    """About how many sets that beat the move the others hold. Zero is certain: nobody has one."""
    return rivals_at(0, move, higher_sets(move, count, rules), count, rules)


@inlined
def rivals_at(seat: int, move: int, higher: int, count: Count, rules: RuleBook) -> float:
    """One seat's part of `rivals`, given the move's `higher_sets`."""
    size = rules.cards[move].bit_count()
    bombs = count.bombs if 0 < size < 5 else 0
    return float(higher * count.holds[seat, size] + bombs * count.holds[seat, 5])


@inlined
def chance_of_any(cards: int, held: int, unseen: int) -> float:
    """That `held` of the `unseen` cards include one of so many given `cards`."""
    return float(1 - _WAYS[unseen - cards, held] / max(_WAYS[unseen, held], 1))


@compiled
def higher_sets(move: int, count: Count, rules: RuleBook) -> int:
    """How many sets of the move's size among the unseen cards beat it. Never too few."""
    cards, unseen = rules.cards[move], count.unseen
    size, top = cards.bit_count(), top_card(cards)
    if move == PASS or count.holds[0, size] == 0:
        return 0
    if size == 1:
        return int((unseen >> top + 1).bit_count())
    if size == 5:
        return _higher_fives(move, count, rules)
    if rules.kind[move] == Kind.TWO_PAIRS:
        return _higher_two_pairs(unseen, top) + _of_a_kind(unseen, 4)
    return _of_a_kind(unseen, size) - _of_a_kind(unseen & (2 << top) - 1, size)


@inlined
def _may_answer(kind: Kind, move: int, rules: RuleBook) -> bool:
    return bool(rules.answers[move] >> kind.value & 1)


@inlined
def _of_a_kind(cards: int, size: int) -> int:
    """The pairs, triples or fours: a rank's third card adds two pairs, its fourth three."""
    twice, thrice = ranks_held(cards, 2).bit_count(), ranks_held(cards, 3).bit_count()
    whole = ranks_held(cards, 4).bit_count()
    if size == 2:
        return twice + 2 * thrice + 3 * whole
    return thrice + 3 * whole if size == 3 else whole


@inlined
def _higher_two_pairs(unseen: int, top: int) -> int:
    total = 0
    for rank in range(top // 4, 13):
        own = unseen & 15 << 4 * rank
        higher = _of_a_kind(own, 2) - _of_a_kind(own & (2 << top) - 1, 2)
        total += higher * _of_a_kind(unseen & (1 << 4 * rank) - 1, 2)
    return total


@compiled
def _higher_fives(move: int, count: Count, rules: RuleBook) -> int:
    kind, unseen, next_rank = rules.kind[move], count.unseen, rules.rank[move] + 1
    if kind == Kind.STRAIGHT_FLUSH:
        return _higher_straight_flushes(move, unseen, rules)
    total: int = count.straight_flushes
    if _may_answer(Kind.QUADRO, move, rules):
        total += _quadros(unseen, next_rank if kind == Kind.QUADRO else 0)
    if _may_answer(Kind.FULL_HOUSE, move, rules):
        total += _full_houses(unseen, next_rank if kind == Kind.FULL_HOUSE else 0)
    if kind == Kind.FLUSH or _may_answer(Kind.FLUSH, move, rules):
        total += _higher_flushes(move, unseen, rules)
    if kind == Kind.STRAIGHT:
        total += _higher_straights(move, unseen, rules)
    return total


@inlined
def _higher_straight_flushes(move: int, unseen: int, rules: RuleBook) -> int:
    total = 0
    for run in rules.runs:
        for suit in range(4):
            if run and unseen >> suit & run == run:
                total += beats(move_of(run << suit, rules), move, rules)
    return total


@inlined
def _quadros(unseen: int, lowest_rank: int) -> int:
    return _of_a_kind(unseen >> 4 * lowest_rank, 4) * (unseen.bit_count() - 4)


@inlined
def _full_houses(unseen: int, lowest_rank: int) -> int:
    pairs, mains = _of_a_kind(unseen, 2), unseen >> 4 * lowest_rank
    whole = ranks_held(mains, 4).bit_count()
    return (ranks_held(mains, 3).bit_count() - whole) * (pairs - 3) + 4 * whole * (pairs - 6)


@inlined
def _higher_flushes(move: int, unseen: int, rules: RuleBook) -> int:
    """Where the top ranks decide, all flushes with the same top rank count as higher."""
    is_flush, own_suit = rules.kind[move] == Kind.FLUSH, lowest_member(rules.cards[move]) % 4
    by_suit = is_flush and beats(move_of(_LOW_SPADES, rules), move_of(_HIGH_DIAMONDS, rules), rules)
    total = 0
    for suit in range(own_suit if by_suit else 0, 4):
        suited = unseen & DIAMONDS << suit
        total += _WAYS[suited.bit_count(), 5]
        if is_flush and not (by_suit and suit > own_suit):
            total -= _WAYS[(suited & (1 << 4 * rules.rank[move]) - 1).bit_count(), 5]
    return total


@inlined
def _higher_straights(move: int, unseen: int, rules: RuleBook) -> int:
    cards, place = rules.cards[move], 0
    while rules.runs[place] != ranks_held(cards, 1):
        place += 1
    # A 2 breaks the tie in any straight but the weakest.
    deciding = 15 << 4 * (TWO if place and cards & TWOS else rules.rank[move])
    total = _straights(unseen & ~(deciding & 2 * (cards & deciding) - 1), rules.runs[place])
    while rules.runs[place + 1]:
        place += 1
        total += _straights(unseen, rules.runs[place])
    return total


@inlined
def _straights(cards: int, run: int) -> int:
    ways = 1
    while run:
        ways *= of_rank(cards, lowest_member(run) // 4)
        run &= run - 1
    return ways
