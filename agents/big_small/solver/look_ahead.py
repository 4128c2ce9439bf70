"""A round's games with better payoffs: those that could matter come from solving the next round."""

from dataclasses import dataclass

import numpy as np

from cardhall.agents.big_small.solver.matrix_game import new_simplex, solve
from cardhall.agents.big_small.solver.network import Network
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Turns, batches, starts
from cardhall.agents.big_small.solver.rounds import (
    RoundGames,
    RoundSearch,
    backed_up,
    games_of,
    list_cards,
    successors,
)
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.compiled import compiled, inlined

# How far a network's value may be off: a little everywhere, and more where it rises steeply.
_LEAST_DOUBT, _DOUBT_PER_RISE = 0.025, 0.15
_MOST_PASSES = 3
_CHIPS_AT_ONCE = 10_000
_TIED = 1e-6


@dataclass(frozen=True)
class LookAhead(RoundSearch):
    """Solves a round by `network`, searches the payoffs that are in doubt, and solves it again."""

    network: Network  # of the next positions
    deeper: Network  # of those after them

    def games(self, turns: Turns) -> RoundGames:
        after, shared_starts = successors(turns)
        firsts, now = starts(after.chips[:, CONTESTER] + 1), turns.positions
        # Each turn has its own copy of a sweep, so that no game's mix depends on the others.
        lengths = np.repeat(2 * now.chips[:, BETTOR] + 1, bits.count(now.hands[:, CONTESTER]))
        places = np.repeat(shared_starts - starts(lengths), lengths) + np.arange(lengths.sum())
        games = games_of(turns, starts(lengths), self.network.sweep(after)[places])
        doubts = doubts_in(games)
        for _ in range(_MOST_PASSES):
            if not len(chosen := np.flatnonzero(_worth_searching(games, doubts))):
                break
            distinct, which = np.unique(places[chosen], return_inverse=True)
            rows = firsts.searchsorted(distinct, "right") - 1
            searched = after.with_stacks(rows, distinct - firsts[rows])
            runs = batches(searched.chips.sum(axis=1), _CHIPS_AT_ONCE)
            values = np.concatenate([backed_up(searched[run], self.deeper.sweep) for run in runs])
            games.following[chosen] = values[which]
            doubts[chosen] = 0
        return games


@compiled
def doubts_in(games: RoundGames) -> Floats:
    """How far each following value may be off: not at all if it is decided by over a chip."""
    values, doubts = games.following, np.zeros(len(games.following))
    card = 0
    for turn in range(len(games.hands)):
        for _ in range(games.hands[turn].bit_count()):
            last = games.starts[card] + 2 * games.stacks[turn]
            for place in range(games.starts[card] + 1, last + 1):
                rise = abs(values[min(place + 1, last)] - values[place - 1])
                if rise or abs(values[place]) < 1:
                    doubts[place] = _LEAST_DOUBT + _DOUBT_PER_RISE * rise
            card += 1
    return doubts


@compiled
def _worth_searching(games: RoundGames, doubts: Floats) -> Bools:
    """The doubtful payoffs where a card and a bet meet that could each be best.

    The equal card pays the same against every bet. So the game is solved without it, and its one
    payoff is set against that game's value.
    """
    chosen, following = np.zeros(len(doubts), np.bool_), games.following
    simplex = new_simplex(MAX_CARDS, 2 * games.stacks.max() + 1)
    cards, middles = np.empty(MAX_CARDS, np.int64), np.empty(MAX_CARDS, np.int64)
    sides, hopeful = np.empty(MAX_CARDS, np.int64), np.empty(MAX_CARDS, np.bool_)
    first = 0
    for turn in range(len(games.hands)):
        stack, rows, equal = games.stacks[turn], 0, -1
        for card in cards[: list_cards(games.hands[turn], cards)]:
            if card == games.dealer[turn]:
                equal = games.starts[first] + stack
            else:
                middles[rows] = games.starts[first] + stack
                sides[rows] = np.sign(card - games.dealer[turn])
                rows += 1
            first += 1
        for row in range(rows):
            for column in range(2 * stack + 1):
                simplex.payoffs[row, column] = -following[
                    _place(middles, sides, stack, row, column)
                ]
        value = solve(simplex, rows, 2 * stack + 1) if rows else -1.0
        to_beat = value
        if equal >= 0:
            chosen[equal] = doubts[equal] - following[equal] >= value
            to_beat = max(value, -following[equal] - doubts[equal])
        for row in range(rows):
            hope = 0.0
            for used in range(rows):
                if simplex.basis_mix[used] > 0:
                    place = _place(middles, sides, stack, row, simplex.basis[used])
                    hope += simplex.basis_mix[used] * (doubts[place] - following[place])
            hopeful[row] = hope >= to_beat - _TIED
        for column in range(2 * stack + 1):
            fear = 0.0
            for row in range(rows):
                place = _place(middles, sides, stack, row, column)
                fear -= simplex.row_mix[row] * (doubts[place] + following[place])
            for row in range(rows if fear <= value + _TIED else 0):
                chosen[_place(middles, sides, stack, row, column)] |= hopeful[row]
    return chosen & (doubts > 0)


@inlined
def _place(middles: Ints, sides: Ints, stack: int, row: int, column: int) -> int:
    """Of a payoff in `following`. The columns run from all on small to all on big."""
    return int(middles[row] + sides[row] * (column - stack))
