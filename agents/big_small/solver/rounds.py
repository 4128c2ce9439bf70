"""A round as a matrix game: the Contester's cards against the Bettor's bets.

Its payoffs are the values of the positions that follow, to the Contester of this round.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cardhall.agents.big_small.solver.matrix_game import Simplex, new_simplex, solve
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Mix,
    Positions,
    Sweep,
    Turns,
)
from cardhall.agents.big_small.solver.successors import successors
from cardhall.envs.big_small.moves import BIG, FIRST_BET, SMALL
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, inlined

# Of equally good moves, this prefers those that gain most from an opponent's slip.
_TREMBLE = 1e-8


class Solution(NamedTuple):
    values: Floats  # (turns,), to the Contester
    cards: Mix
    bets: Mix


class RoundGames(NamedTuple):
    """The matrix games of a batch of turns, kept as the sweeps that their payoffs come from."""

    hands: Ints  # (turns,), the Contester's
    dealer: Ints  # (turns,)
    stacks: Ints  # (turns,), the Bettor's
    starts: Ints  # (cards of all turns,), in `following`
    following: Floats  # values to the next Contester, who is the Bettor now


def round_games(turns: Turns, sweep: Sweep) -> RoundGames:
    """The games whose payoffs are what `sweep` makes of the next positions."""
    after, starts = successors(turns)
    return games_of(turns, starts, sweep(after))


def games_of(turns: Turns, starts: Ints, following: Floats) -> RoundGames:
    hands, stacks = turns.positions.hands[:, CONTESTER], turns.positions.chips[:, BETTOR]
    return RoundGames(hands.copy(), turns.dealer, stacks.copy(), starts, following)


def solutions(games: RoundGames, rungs: Ints | None = None) -> Solution:
    """Each game's value and both optimal mixes. `rungs` (turns, any) limits the stakes."""
    values, cards, bets, chances = _solutions(games, rungs)
    every_card = np.broadcast_to(np.arange(MAX_CARDS), cards.shape)
    return Solution(values, Mix(every_card, cards), Mix(bets, chances))


def before_turning(positions: Positions, turned: Callable[[Turns], Floats]) -> Floats:
    """The mean of a turn's value over the dealer cards that may come."""
    turns, origins = positions.turn_each()
    return np.bincount(origins, turned(turns)) / np.bincount(origins)


def backed_up(positions: Positions, sweep: Sweep) -> Floats:
    """The values that one round of best play gives, if `sweep` is right about the rest."""
    return before_turning(positions, lambda turns: game_values(round_games(_trimmed(turns), sweep)))


def _trimmed(turns: Turns) -> Turns:
    """A player's last card need only be the lowest, the highest, or equal to the dealer's."""
    if turns.positions.rounds_left > 2:
        return turns
    hands = turns.positions.hands.copy()
    hand = hands[:, CONTESTER]
    highest = np.int64(1) << np.frexp(hand)[1] - 1
    hand &= bits.lowest_bit(hand) | highest | 1 << turns.dealer
    return Turns(replace(turns.positions, hands=hands), turns.dealer)


@compiled
def game_values(games: RoundGames) -> Floats:
    simplex, bets, cards = _room(games)
    values = np.empty(len(games.hands))
    first = 0
    for turn in range(len(values)):
        rows = list_cards(games.hands[turn], cards)
        columns = _write_payoffs(games, turn, first, cards[:rows], None, simplex.payoffs, bets)
        values[turn] = solve(simplex, rows, columns)
        first += rows
    return values


@compiled
def _solutions(games: RoundGames, rungs: Ints | None) -> tuple[Floats, Floats, Ints, Floats]:
    simplex, bets, cards = _room(games)
    shape = len(games.hands), MAX_CARDS
    values, card_chances, bet_chances = np.empty(shape[0]), np.zeros(shape), np.zeros(shape)
    chosen = np.full(shape, FIRST_BET)
    first = 0
    for turn in range(len(values)):
        rows = list_cards(games.hands[turn], cards)
        columns = _write_payoffs(games, turn, first, cards[:rows], rungs, simplex.payoffs, bets)
        _tremble(simplex, rows, columns)
        values[turn] = solve(simplex, rows, columns)
        for row in range(rows):
            card_chances[turn, cards[row]] = simplex.row_mix[row]
            if simplex.basis_mix[row] > 0:
                chosen[turn, row] = bets[simplex.basis[row]]
                bet_chances[turn, row] = simplex.basis_mix[row]
        first += rows
    return values, card_chances, chosen, bet_chances


@compiled
def _room(games: RoundGames) -> tuple[Simplex, Ints, Ints]:
    columns = 2 * games.stacks.max() + 2
    return (
        new_simplex(MAX_CARDS, columns),
        np.empty(columns, np.int64),
        np.empty(MAX_CARDS, np.int64),
    )


@inlined
def list_cards(hand: int, cards: Ints) -> int:
    """Write a hand's cards into `cards`, and count them."""
    count = 0
    for card in range(MAX_CARDS):
        if hand >> card & 1:
            cards[count] = card
            count += 1
    return count


@inlined
def call_result(card: int, dealer: int, side: int) -> int:
    """What a call wins for each chip staked."""
    above = int(card > dealer) - int(card < dealer)
    return above if side == BIG else -above


@compiled
def _write_payoffs(
    games: RoundGames,
    turn: int,
    first: int,
    cards: Ints,
    rungs: Ints | None,
    payoffs: Floats,
    bets: Ints,
) -> int:
    """Write a column for each bet worth making, and count them.

    More chips never hurt. So a stake is worth making only if, against some card, it does better
    than the next smaller one. Late in the game that leaves a handful of columns.
    """
    dealer, stack, following = games.dealer[turn], games.stacks[turn], games.following
    middles = games.starts[first : first + len(cards)]
    columns = 0
    for side in (SMALL, BIG):
        smaller = 0
        for rung in range(side, stack + 1 if rungs is None else rungs.shape[1]):
            stake = rung if rungs is None else rungs[turn, rung]
            useful = rung == 0
            for row in range(len(cards)):
                result, middle = call_result(cards[row], dealer, side), middles[row] + stack
                value = following[middle + result * stake]
                payoffs[row, columns] = -value
                useful |= result > 0 and value > following[middle + smaller]
            if useful:
                bets[columns] = FIRST_BET + 2 * stake + side
                columns += 1
                smaller = stake
    return columns


@compiled
def _tremble(simplex: Simplex, rows: int, columns: int) -> None:
    payoffs, row_means = simplex.payoffs, simplex.entering
    for row in range(rows):
        row_means[row] = payoffs[row, :columns].mean()
    for column in range(columns):
        column_mean = payoffs[:rows, column].mean()
        for row in range(rows):
            payoffs[row, column] += _TREMBLE * (row_means[row] + column_mean)
