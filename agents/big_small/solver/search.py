"""Exact values, by a search that solves only the positions where the value can change.

More chips never hurt. So a value is found at two stacks of the Contester, and between them only if
it differs. A stack that is out of the opponent's reach needs no solving, and sets of cards that
play alike share one entry of the transposition table.
"""

import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

from cardhall.agents.big_small.solver.matrix_game import Simplex, new_simplex, solve
from cardhall.agents.big_small.solver.positions import Positions, starts
from cardhall.agents.big_small.solver.transposition_table import (
    NO_END,
    PAUSED,
    SAME_VALUE,
    TranspositionTable,
    extend,
    new_table,
    slot_of,
    step_at,
    with_room,
)
from cardhall.envs.big_small.rules import MAX_CARDS, settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.bits import lowest_member
from cardhall.support.compiled import compiled, inlined, record_type

MAX_SIZE = 6e10  # about a minute
_USUAL_COLUMNS = 500
_PLAYER_BITS = 2 * MAX_CARDS
_ROUNDS_AT = 2 * _PLAYER_BITS
_PLAYER, _HAND = (1 << _PLAYER_BITS) - 1, (1 << MAX_CARDS) - 1
# A card that the Contester may play, and the `cards` that it leaves. `won` is 1 if big wins against
# it, -1 if small does, or 0. `level` is the table's step after no stake, and `step` after a bet.
_ROW = record_type(cards=np.int64, gain=np.int64, won=np.int64, level=np.int64, step=np.int64)
# Values are settled up to the stack `low`, where it is `floor`. Some higher ones are `waiting`.
_BISECTION = record_type(
    low=np.int64, floor=np.float64, waiting=np.int64, stacks=(np.int64, 33), values=(np.float64, 33)
)


def size(positions: Positions) -> Floats:
    """An upper estimate of the work of solving each position: the payoffs that it may look up."""
    hands, decks = bits.count(positions.hands).T, bits.count(positions.decks).T
    gains = positions.largest_gains().T
    stacks = positions.chips.T.astype(np.float64)
    tried = np.ones_like(stacks)  # how many stacks of each player come up
    total = np.zeros(len(positions))
    for ahead in range(positions.rounds_left):
        left = positions.rounds_left - ahead
        contester, bettor = ahead % 2, 1 - ahead % 2
        played = np.array([[ahead + 1], [ahead]]) // 2
        to_play = np.array([[positions.rounds_left + 1], [positions.rounds_left]]) // 2 - played
        states = comb(hands, played) * comb(decks, played)
        states = np.where(to_play > 0, states, 1)
        # A last hand on a last dealer card plays in one of only a few ways.
        states = np.where((to_play == 1) & (decks - played == 1), np.minimum(states, 15), states)
        sweeps = states.prod(axis=0) * tried[bettor]
        if ahead:
            # Past this many chips the Contester has won.
            won = (stacks[bettor] + gains[bettor] * (left // 2)) * 2 ** ((left + 1) // 2)
            stacks[contester] = np.minimum(stacks[contester], won)
            tried[contester] = _stacks_tried(stacks[contester], left)
        cards = np.minimum((hands - played)[contester], 3 if left <= 2 else MAX_CARDS)
        bets = 10 + _stacks_tried(2 * stacks[bettor], left - 1) / 2
        payoffs = tried[contester] * (decks - played)[contester] * cards * bets
        total += sweeps * (payoffs + stacks[contester] / 4)
        stacks[contester] += gains[contester]
        tried[contester] = np.minimum(tried[contester] * 2, stacks[contester]) if ahead else 1
        stacks[bettor] *= 2
    # Dealer cards that will not all be turned make more steps.
    sizes: Floats = total * (1 + decks[0] - (positions.rounds_left + 1) // 2)
    return sizes


def _stacks_tried(top: Floats, rounds_left: int) -> Floats:
    """A value has about three times as many steps for each round more, and bisection finds them."""
    steps = 3.0**rounds_left
    tried: Floats = np.minimum(top, steps * np.log2(2 + top / steps))
    return tried


class Solver:
    """The exact value function. It keeps what it has solved, until that is past `kept_bytes`."""

    def __init__(self, kept_bytes: int = 200_000_000) -> None:
        self._kept_bytes = kept_bytes
        self._lock = threading.Lock()
        self._table: TranspositionTable | None = None

    def __call__(self, positions: Positions) -> Floats:
        lengths = positions.chips[:, 0] + 1
        firsts, values = starts(lengths), np.empty(lengths.sum())
        batch = positions.hands, positions.decks, positions.chips, positions.rounds_left
        with self._lock:
            table = self._table or new_table()
            self._table = None  # a Ctrl-C could leave it halfway through growing
            done, count, simplex = 0, len(lengths), new_simplex(MAX_CARDS, _USUAL_COLUMNS)
            while (done := _write_sweeps(table, simplex, *batch, done, firsts, values)) < count:
                table = with_room(table)
            if table.entries.nbytes + table.steps.nbytes <= self._kept_bytes:
                self._table = table
        return values


exact_values = Solver()


@compiled
def _write_sweeps(
    table: TranspositionTable,
    simplex: Simplex,
    hands: Ints,
    decks: Ints,
    chips: Ints,
    rounds: int,
    done: int,
    firsts: Ints,
    values: Floats,
) -> int:
    """Go on from position `done` until the table asks for a pause, and say how far that was."""
    steps = table.steps
    for row in range(done, len(chips)):
        contester = _canonical(hands[row, 0], decks[row, 0], (rounds + 1) // 2)
        bettor = _canonical(hands[row, 1], decks[row, 1], rounds // 2)
        step = _solved(
            table, simplex, _packed(rounds, contester, bettor), chips[row, 1], chips[row, 0]
        )
        if step == PAUSED:
            return row
        for stack in range(chips[row, 0] + 1):
            step = step_at(steps, step, stack)
            values[firsts[row] + stack] = steps[step].value
    return len(chips)


@compiled
def _solved(table: TranspositionTable, simplex: Simplex, cards: int, bettor: int, top: int) -> int:
    """The start of an entry's steps, once they are known up to the Contester's stack `top`."""
    entries, steps, _ = table
    entry = entries[slot_of(entries, cards, bettor)]
    if entry.cards and entry.top >= top:
        return int(entry.start)
    known: Any = np.int64(entry.top)
    lost, won = _decided_stacks(cards, bettor)
    top = min(top, won)
    rises = np.zeros(top - known)  # at each stack above `known`
    if cards >> _ROUNDS_AT == 0:
        rises[max(lost - known, 0) :] = 1  # to a draw, and then to a win
    deck = cards >> MAX_CARDS & _HAND if top > lost else 0
    rows, bisections = np.empty(MAX_CARDS, _ROW), np.empty(MAX_CARDS, _BISECTION)
    for dealer in range(MAX_CARDS):
        if not deck >> dealer & 1:
            continue
        count = _list_rows(cards, dealer, rows)
        bisection = bisections[dealer]
        bisection.low, bisection.floor = max(known, lost), -1.0
        bisection.waiting = 0
        stack = known if known > lost else top
        while stack:
            for row in rows[: count if stack < won else 0]:
                reach = bettor * (1 + abs(row.won))
                after = entries[slot_of(entries, row.cards, stack + row.gain)]
                start = after.start
                if after.top < reach:
                    start = _solved(table, simplex, row.cards, stack + row.gain, reach)
                if start == PAUSED:
                    return PAUSED
                row.level = step_at(steps, start, bettor)
            floor = bisection.floor
            value = _round_value(steps, simplex, rows, count, bettor, floor) if stack < won else 1
            if stack == known:  # where the entry's old steps end
                bisection.floor = value
                stack = top
            else:
                stack = _next_stack(bisection, stack, value, rises, known, 1 / deck.bit_count())
    return extend(table, cards, bettor, known, rises, top == won)


@inlined
def _next_stack(
    bisection: Any, stack: int, value: float, rises: Floats, known: int, share: float
) -> int:
    """Take in a stack's value, add the rises that it settles, and name the next stack, or 0."""
    bisection.stacks[bisection.waiting] = stack
    bisection.values[bisection.waiting] = value
    bisection.waiting += 1
    while bisection.waiting:
        high, value = (
            bisection.stacks[bisection.waiting - 1],
            bisection.values[bisection.waiting - 1],
        )
        if value - bisection.floor > SAME_VALUE:
            if high > bisection.low + 1:
                return int(bisection.low + high) // 2
            rises[bisection.low - known] += (value - bisection.floor) * share
            bisection.floor = value
        bisection.low = high
        bisection.waiting -= 1
    return 0


@inlined
def _decided_stacks(cards: int, bettor: int) -> tuple[int, int]:
    """The Contester has lost with the first stack or less, and won with the second or more.

    A player who never stakes keeps every chip, and so beats whatever cannot grow as large.
    """
    rounds = cards >> _ROUNDS_AT
    own, theirs = cards & _PLAYER, cards >> _PLAYER_BITS & _PLAYER
    lost = ((bettor - 1) >> rounds // 2) - _most_gained(own, (rounds + 1) // 2)
    won = (
        (2 * bettor + _most_gained(theirs, rounds // 2) << (rounds - 1) // 2) if rounds else bettor
    )
    return max(lost, 0), won + 1


@inlined
def _most_gained(player: int, contests: int) -> int:
    """The highest cards on the lowest dealer cards."""
    hand, deck = player & _HAND, player >> MAX_CARDS
    gained, card = 0, MAX_CARDS - 1
    for _ in range(contests):
        while card and not hand >> card & 1:
            card -= 1
        gained += settle(card, lowest_member(deck), True, 0)[0]
        hand &= ~(1 << card)
        deck &= deck - 1
    return gained


@inlined
def _packed(rounds: int, contester: int, bettor: int) -> int:
    """A position's cards, and its rounds left, as one number."""
    return (rounds << _PLAYER_BITS | bettor) << _PLAYER_BITS | contester


@compiled
def _canonical(hand: int, deck: int, contests: int) -> int:
    """One number for all hands and decks that play alike in so many contests.

    Of the cards between two dealer cards, only the highest few are worth playing. How low a card
    under every dealer card is does not matter, and nor does adding one to every number.
    """
    if contests == 0:
        return 1  # and not 0, which marks a free slot of the table
    kept = run = 0
    for card in range(MAX_CARDS - 1, -1, -1):
        if deck >> card & 1:
            kept |= hand & 1 << card
            run = 0
        elif hand >> card & 1 and run < contests:
            kept |= 1 << card
            run += 1
    lowest = lowest_member(deck)
    shift = lowest - run
    return deck >> shift << MAX_CARDS | kept >> lowest << run | (1 << run) - 1


@compiled
def _list_rows(cards: int, dealer: int, rows: NDArray[Any]) -> int:
    """Write the cards that are worth playing on a dealer card, highest first, and count them."""
    rounds = cards >> _ROUNDS_AT
    hand, deck = cards & _HAND, (cards >> MAX_CARDS & _HAND) ^ 1 << dealer
    count = 0
    for card in range(MAX_CARDS - 1, -1, -1):
        if hand >> card & 1:
            left = _canonical(hand ^ 1 << card, deck, (rounds - 1) // 2)
            after = _packed(rounds - 1, cards >> _PLAYER_BITS & _PLAYER, left)
            gain, won = settle(card, dealer, True, 1)
            if not (count and rows[count - 1].cards == after and rows[count - 1].won == won):
                row = rows[count]
                row.cards, row.gain, row.won = after, gain, won
                count += 1
    return count


@inlined
def _round_value(
    steps: NDArray[Any], simplex: Simplex, rows: NDArray[Any], count: int, bettor: int, floor: float
) -> float:
    """The value of a round, which is known to be at least `floor`."""
    columns = 2
    for row in rows[:count]:
        end = step_at(steps, row.level, bettor * (1 + abs(row.won)))
        floor = max(floor, -steps[end].value)
        columns += end - row.level
    if columns > simplex.payoffs.shape[1]:
        return _mixed_value(steps, new_simplex(count, columns), rows, count, bettor, floor)
    return _mixed_value(steps, simplex, rows, count, bettor, floor)


@compiled
def _mixed_value(
    steps: NDArray[Any], simplex: Simplex, rows: NDArray[Any], count: int, bettor: int, floor: float
) -> float:
    """Only a stake that just reaches a step is worth making, so those are the columns.

    The equal card pays the same against every bet. It is in the `floor`, and needs no row.
    """
    payoffs = simplex.payoffs
    columns = height = 0
    for side in (1, -1):
        for row in rows[:count]:
            row.step = row.level
        stake = 0
        while stake <= bettor:
            next_stake, most, height, costs_more = NO_END, -1.0, 0, False
            for row in rows[:count]:
                if row.won == side:
                    row.step = step_at(steps, row.step, bettor + stake)
                    next_stake = min(next_stake, steps[row.step + 1].stack - bettor)
                elif row.won:
                    while steps[row.step].stack > bettor - stake:
                        row.step -= 1
                        costs_more = True
            # A larger stake that costs no more takes the place of the one before it.
            columns -= stake > 0 and not costs_more
            for row in rows[:count]:
                if row.won:
                    payoffs[height, columns] = -steps[row.step].value
                    most = max(most, -steps[row.step].value)
                    height += 1
            if most <= floor + SAME_VALUE:
                return floor
            columns += 1
            stake = next_stake
    return max(floor, solve(simplex, height, columns))
