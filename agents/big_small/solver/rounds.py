"""A round as a matrix game: the Contester's cards against the Bettor's bets.

Its payoffs are the values of the positions that follow, to the Contester of this round.
"""

from abc import ABC, abstractmethod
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
    starts,
)
from cardhall.envs.big_small.moves import BIG, FIRST_BET, SMALL, bet
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_ROUNDS, settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, inlined

# Of equally good moves, this prefers those that gain most from an opponent's slip.
_TREMBLE = 1e-8
_DECK_BITS = MAX_CARDS - 1
_PLAYER_BITS = MAX_CARDS + _DECK_BITS
_CHIP_BITS = 21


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


class RoundSearch(ABC):
    """A source of payoffs that must see a whole round, to know where to spend its time."""

    @abstractmethod
    def games(self, turns: Turns) -> RoundGames: ...


Payoffs = Sweep | RoundSearch


def round_games(turns: Turns, sweep: Payoffs) -> RoundGames:
    """The games whose payoffs are what `sweep` makes of the next positions."""
    if isinstance(sweep, RoundSearch):
        return sweep.games(turns)
    after, card_starts = successors(turns)
    return games_of(turns, card_starts, sweep(after))


def games_of(turns: Turns, starts: Ints, following: Floats) -> RoundGames:
    hands, stacks = turns.positions.hands[:, CONTESTER], turns.positions.chips[:, BETTOR]
    return RoundGames(hands.copy(), turns.dealer, stacks.copy(), starts, following)


def successors(turns: Turns, keep_all: bool = False) -> tuple[Positions, Ints]:
    """The distinct positions to sweep, and where in the sweeps each card of each turn starts.

    The starts are flat, turn by turn and from the lowest card up. Positions that share their cards
    come out next to each other. Cards that will never be played are left out, so that more
    positions coincide, unless `keep_all` is set.
    """
    now = turns.positions
    horizon = MAX_ROUNDS if keep_all else now.rounds_left
    keys, tops = _keys(now.hands, now.decks, now.chips, turns.dealer, horizon)
    distinct, which = np.unique(keys, return_inverse=True)
    longest = np.zeros(len(distinct), np.int64)
    np.maximum.at(longest, which, tops)
    return _unpacked(distinct, longest, now.rounds_left - 1), starts(longest + 1)[which]


@compiled
def _keys(
    hands: Ints, decks: Ints, chips: Ints, dealer: Ints, rounds_left: int
) -> tuple[Ints, Ints]:
    count = 0
    for hand in hands[:, 0]:
        for card in range(MAX_CARDS):
            count += hand >> card & 1
    keys, tops = np.empty(count, np.int64), np.empty(count, np.int64)
    count = 0
    for turn in range(len(dealer)):
        hand, deck = hands[turn, 0], decks[turn, 0] ^ 1 << dealer[turn]
        bettor = hands[turn, 1] << _DECK_BITS | decks[turn, 1] if rounds_left > 1 else 0
        for card in range(MAX_CARDS):
            if hand >> card & 1:
                contester = (hand ^ 1 << card) << _DECK_BITS | deck if rounds_left > 2 else 0
                stack = chips[turn, 0] + settle(card, dealer[turn], True, 0)[0]
                keys[count] = (bettor << _PLAYER_BITS | contester) << _CHIP_BITS | stack
                tops[count] = 2 * chips[turn, 1]
                count += 1
    return keys, tops


def _unpacked(keys: Ints, tops: Ints, rounds_left: int) -> Positions:
    cards, stacks = np.divmod(keys, 1 << _CHIP_BITS)
    players = np.stack(np.divmod(cards, 1 << _PLAYER_BITS), axis=1)
    hands, decks = np.divmod(players, 1 << _DECK_BITS)
    return Positions(hands, decks, np.stack([tops, stacks], axis=1), rounds_left)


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


def looked_ahead(positions: Positions, sweep: Sweep) -> Floats:
    """The value function that is one round of best play ahead of `sweep`."""
    swept = positions.swept()
    alive = swept.chips[:, CONTESTER] > 0
    values = np.full(len(swept), -1.0)
    values[alive] = backed_up(swept[alive], sweep)
    return values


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
                _, won = settle(cards[row], dealer, side == BIG, stake)
                middle = middles[row] + stack
                value = following[middle + won]
                payoffs[row, columns] = -value
                useful |= won > 0 and value > following[middle + smaller]
            if useful:
                bets[columns] = bet(side, stake)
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
