"""Finds the sets that a hand contains, without looking at the other 18,850 or so.

These are bit tricks, and no rules: each search proposes cards of the right shape, and the table of
sets says whether they are one.
"""

from typing import Any

import numpy as np

from cardhall.envs.big2.cards import DIAMONDS
from cardhall.envs.big2.sets import FIRST_PAIR, FIRST_TRIPLE, Kind
from cardhall.envs.big2.state import RuleBook, move_of
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.bits import lowest_member
from cardhall.support.compiled import compiled, inlined

_LARGE = -1 << Kind.STRAIGHT


@inlined
def single_candidates(hand: int, table: int, rules: RuleBook) -> int:
    """The hand's cards that beat the table as a single."""
    return int(hand & rules.higher_cards[table]) if rules.answers[table] >> Kind.SINGLE & 1 else 0


@inlined
def larger_candidates(hand: int, table: int, rules: RuleBook, found: Ints, count: int) -> int:
    """Appends the hand's other sets to `found[:count]`, less some that cannot beat the table.

    Returns the new count.
    """
    kinds: Any = np.int64(rules.answers[table])
    high_enough = hand & -1 << 4 * int(rules.rank[table])
    if kinds >> Kind.PAIR & 1:
        count = _of_one_rank(high_enough, 2, rules, found, count)
    if kinds >> Kind.TRIPLE & 1:
        count = _of_one_rank(high_enough, 3, rules, found, count)
    if kinds & _LARGE and hand.bit_count() >= 4:
        count = _large_sets(hand, kinds, rules, found, count)
    return count


@inlined
def ranks_held(hand: int, times: int) -> int:
    """The diamond of each rank that the hand holds at least so many times."""
    # Adding neighbouring bits twice leaves each rank's count in its own four bits.
    counts = hand - (hand >> 1 & 5 * DIAMONDS)
    counts = (counts & 3 * DIAMONDS) + (counts >> 2 & 3 * DIAMONDS)
    return counts + (4 - times) * DIAMONDS >> 2 & DIAMONDS


@inlined
def holds_straight_flush(hand: int, rules: RuleBook) -> bool:
    held = False
    for suit in range(4):
        if (hand >> suit & DIAMONDS).bit_count() >= 5:
            for run in rules.runs:
                held |= run != 0 and hand >> suit & run == run
    return held


@inlined
def insert_in_order(move: int, moves: Ints, count: int) -> int:
    """Into `moves[:count]`. Sets are found nearly in order, so it seldom has far to go."""
    place = count
    while place and moves[place - 1] > move:
        moves[place] = moves[place - 1]
        place -= 1
    moves[place] = move
    return count + 1


@compiled
def _large_sets(hand: int, kinds: int, rules: RuleBook, found: Ints, count: int) -> int:
    pairs = ranks_held(hand, 2) if kinds >> Kind.TWO_PAIRS & 1 else 0
    while pairs:
        rank = 15 * (pairs & -pairs)
        count = _with_a_pair(hand & rank, 2, hand & (pairs & -pairs) - 1, rules, found, count)
        pairs &= pairs - 1
    if kinds >> Kind.STRAIGHT & 1:
        count = _straights(hand, rules, found, count)
    for suit in range(4 if kinds >> Kind.FLUSH & 1 else 0):
        count = _flushes(hand & DIAMONDS << suit, rules, found, count)
    triples = ranks_held(hand, 3) if kinds >> Kind.FULL_HOUSE & 1 else 0
    while triples:
        rank = 15 * (triples & -triples)
        count = _with_a_pair(hand & rank, 3, hand & ~rank, rules, found, count)
        triples &= triples - 1
    fours = ranks_held(hand, 4)
    while fours:
        rank = 15 * (fours & -fours)
        if kinds >> Kind.FOUR_OF_A_KIND & 1:
            found[count] = move_of(rank, rules)
            count += 1
        spare = hand & ~rank if kinds >> Kind.QUADRO & 1 else 0
        while spare:
            found[count] = move_of(rank | spare & -spare, rules)
            count += 1
            spare &= spare - 1
        fours &= fours - 1
    if kinds >> Kind.STRAIGHT_FLUSH & 1 and holds_straight_flush(hand, rules):
        for run in rules.runs:
            for suit in range(4):
                if run and hand >> suit & run == run:
                    found[count] = move_of(run << suit, rules)
                    count += 1
    return count


@inlined
def _of_one_rank(hand: int, size: int, rules: RuleBook, found: Ints, count: int) -> int:
    """The pairs or the triples. Those of one rank lie side by side in the table of sets."""
    first, each = (FIRST_PAIR, 6) if size == 2 else (FIRST_TRIPLE, 4)
    ranks = ranks_held(hand, size)
    while ranks:
        start = first + each * (lowest_member(ranks) >> 2)
        for step in range(each):
            found[np.uint64(count)] = start + step
            count += rules.cards[start + step] & ~hand == 0
        ranks &= ranks - 1
    return count


@compiled
def _with_a_pair(pool: int, size: int, rest: int, rules: RuleBook, found: Ints, count: int) -> int:
    """Every `size` cards of the pool, with every pair of the `rest`."""
    cards = _filled(0, pool, size)
    while cards:
        start, count = count, _of_one_rank(rest, 2, rules, found, count)
        for place in range(start, count):
            found[place] = move_of(cards | rules.cards[found[place]], rules)
        cards = _next_subset(cards, pool)
    return count


@inlined
def _flushes(suited: int, rules: RuleBook, found: Ints, count: int) -> int:
    cards = _filled(0, suited, 5) if suited.bit_count() >= 5 else 0
    while cards:
        found[count] = move = move_of(cards, rules)
        count += rules.kind[move] == Kind.FLUSH
        cards = _next_subset(cards, suited)
    return count


@inlined
def _straights(hand: int, rules: RuleBook, found: Ints, count: int) -> int:
    ranks = ranks_held(hand, 1)
    held = 0  # a bit for each run; found without a branch, as few are
    for place in range(len(rules.runs)):
        held |= int(ranks & rules.runs[place] == rules.runs[place]) << place
    while held:
        run = rules.runs[lowest_member(held)]
        held &= held - 1
        # Taking 1 from a rank's four bits clears its lowest card, so this is the lowest of each.
        pool = hand & 15 * run
        cards = pool & ~(pool - run)
        while cards:
            found[count] = move_of(cards, rules)
            count += cards != run << (lowest_member(cards) & 3)  # or it is a straight flush
            cards = _next_of_each_rank(cards, pool)
    return count


@inlined
def _next_of_each_rank(cards: int, pool: int) -> int:
    """The next choice of one card from each rank of the pool, as on an odometer, or 0."""
    turning = cards
    while turning:
        card = turning & -turning
        of_its_rank = pool & 15 << (lowest_member(card) & ~3)
        higher = of_its_rank & -2 * card
        if higher:
            return cards ^ card | higher & -higher
        cards = cards ^ card | of_its_rank & -of_its_rank
        turning ^= card
    return 0


@inlined
def _next_subset(cards: int, pool: int) -> int:
    """The next larger mask of as many cards of the pool, or 0."""
    # With the bits outside the pool set, a carry runs straight through them.
    carried = (cards | ~pool) + (cards & -cards) & pool
    return _filled(carried, pool, cards.bit_count()) if carried else 0


@inlined
def _filled(cards: int, pool: int, size: int) -> int:
    """`cards`, with the lowest of the pool added until there are `size`."""
    for _ in range(size - cards.bit_count()):
        cards |= pool & -pool
        pool &= pool - 1
    return cards
