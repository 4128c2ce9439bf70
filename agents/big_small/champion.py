"""Big Small's champions: each solves a round as a matrix game, and draws its move from the mix."""

from collections.abc import Iterator
from copy import copy
from functools import partial
from typing import ClassVar

import numpy as np

from cardhall.agents.big_small.solver import exact, search
from cardhall.agents.big_small.solver.fitted import FittedValues, shipped_values
from cardhall.agents.big_small.solver.look_ahead import LookAhead
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Mix,
    Positions,
    Turns,
    batches,
)
from cardhall.agents.big_small.solver.preferences import EXACT, FITTED, preferred_mix
from cardhall.agents.big_small.solver.rounds import Payoffs, round_games, solutions
from cardhall.envs.big_small import SMALL, Encoding, Rules, View, bet, ladder, stake_of
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_ROUNDS
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.errors import InputError, one_of, whole_number

__all__ = ["Champion", "ChampionV2"]

EXACT_ROUNDS = 2  # these are quick to solve at any stacks
_CHIPS_AT_ONCE = 50_000
_SIZE_OF_A_MOVE = 1.8e9  # as `search.size` counts
_SIZE_AT_ONCE = 2e10  # so that the solver's table stays small
_MOST_CHIPS_LOOKED_AHEAD = 200  # of both players


class Champion:
    """`champion-v1`, a quick policy that is close to equilibrium.

    A round's payoffs are the values of the positions that follow. Those with at most
    `exact_rounds` left are solved, unless they are past the solver's limit, and the others come
    from `values`: by default, the shipped ones for the full game or quick mode. Under rules that
    have none, it solves the whole game.
    """

    _REFITTED: ClassVar[bool] = False

    def __init__(
        self, exact_rounds: int = EXACT_ROUNDS, values: FittedValues | None = None
    ) -> None:
        self._exact_rounds = whole_number("exact_rounds", exact_rounds, 0, MAX_ROUNDS)
        self._values = values
        self._on_ladder = False

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        return self.mix(view).sample(rng)

    def mix(self, view: View) -> Mix:
        """The moves that it may make in each game, and their chances."""
        shape = len(view), MAX_CARDS
        mix = Mix(np.zeros(shape, np.int64), np.zeros(shape))
        for rows, turns, contesting in turns_by_role(view):
            for run, sweep in self.sweeps(turns, view.rules):
                limited = self._on_ladder and not contesting
                rungs = _rungs(turns.positions.chips[run, BETTOR]) if limited else None
                own = self._choose(turns[run], sweep, CONTESTER if contesting else BETTOR, rungs)
                mix.moves[rows[run]], mix.chances[rows[run]] = own.moves, own.chances
        return mix

    def for_encoding(self, encoding: Encoding) -> "Champion":
        """Where an env has the stake ladder, the best mix of rungs beats the nearest rungs."""
        adapted = copy(self)
        adapted._on_ladder = encoding.stakes == "ladder"
        return adapted

    def sweeps(self, turns: Turns, rules: Rules) -> Iterator[tuple[Ints, Payoffs]]:
        """Runs of turns that fit in memory together, each with its value function."""
        values, after = self.values_for(rules), turns.positions.rounds_left - 1
        left_over = np.ones(len(turns), np.bool_)
        if after > EXACT_ROUNDS and (after <= self._exact_rounds or values is None):
            if exact.size(Positions.opening(rules))[0] <= exact.MAX_SIZE:
                # The turns of a small game share one small tree, however many they are.
                yield np.arange(len(turns)), exact.exact_sweep
                return
            sizes = exact.size(turns.positions)
            left_over = sizes > exact.MAX_SIZE
            for run in _runs(~left_over, sizes, exact.MAX_SIZE / 2):
                yield run, exact.exact_sweep
        for run in runs_by_chips(turns, left_over):
            if values is not None:
                yield run, partial(values.sweep, exact_rounds=min(self._exact_rounds, EXACT_ROUNDS))
            elif after <= EXACT_ROUNDS:
                yield run, exact.exact_sweep
            else:
                raise _no_values(rules)

    def _choose(self, turns: Turns, sweep: Payoffs, role: int, rungs: Ints | None) -> Mix:
        solution = solutions(round_games(turns, sweep), rungs)
        return solution.cards if role == CONTESTER else solution.bets

    def values_for(self, rules: Rules) -> FittedValues | None:
        """The fitted values that it plays by, if it has any for these rules."""
        if self._values is None:
            return shipped_values(rules, self._REFITTED)
        if not self._values.suits(rules):
            raise InputError(f"these values were fitted to {self._values.rules}, not to {rules}")
        return self._values


class ChampionV2(Champion):
    """`champion-v2`, which is closer to equilibrium than `Champion`, and slower.

    It solves the positions that follow a round if at most `exact_rounds` are left in them, and that
    takes about a second or less. Before then it searches one round past its `values`, unless the
    stacks are large or `look_ahead` is off. Of the best moves, or nearly best where the values are
    fitted, it takes the one that gains most from a mistake.
    """

    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers
    _REFITTED = True

    def __init__(
        self, exact_rounds: int = 5, values: FittedValues | None = None, look_ahead: bool = True
    ) -> None:
        super().__init__(exact_rounds, values)
        one_of("look_ahead", look_ahead, [True, False])
        self._look_ahead = bool(look_ahead)

    def sweeps(self, turns: Turns, rules: Rules) -> Iterator[tuple[Ints, Payoffs]]:
        values, after = self.values_for(rules), turns.positions.rounds_left - 1
        solved = np.zeros(len(turns), np.bool_)
        if after <= self._exact_rounds or values is None:
            sizes = search.size(turns.positions)
            limit = search.MAX_SIZE if values is None else _SIZE_OF_A_MOVE
            solved = (sizes <= limit) | (after <= EXACT_ROUNDS)
            shares = sizes / _SIZE_AT_ONCE + turns.positions.chips.sum(axis=1) / _CHIPS_AT_ONCE
            for run in _runs(solved, shares, 1):
                yield run, search.solved_sweep
        if solved.all():
            return
        if values is None:
            raise _no_values(rules)
        deeper = ~solved & (turns.positions.chips.sum(axis=1) <= _MOST_CHIPS_LOOKED_AHEAD)
        deeper &= self._look_ahead and after > 1
        for run in runs_by_chips(turns, deeper):
            yield run, LookAhead(values.network(after), values.network(after - 1))
        for run in runs_by_chips(turns, ~solved & ~deeper):
            yield run, values.network(after).sweep

    def _choose(self, turns: Turns, sweep: Payoffs, role: int, rungs: Ints | None) -> Mix:
        preference = EXACT if sweep is search.solved_sweep else FITTED
        return preferred_mix(turns, round_games(turns, sweep), role, preference, rungs)


def _no_values(rules: Rules) -> InputError:
    return InputError(
        f"the champion has no values for {rules}, and that game is too large to solve; "
        "`cardhall fit` makes them"
    )


def turns_by_role(view: View) -> Iterator[tuple[Ints, Turns, bool]]:
    """Groups of games in one round and role: their rows, their turns, and whether they contest."""
    kinds = 2 * view.round + view.contesting
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        yield rows, Turns.seen_in(view[rows]), bool(kind % 2)


def runs_by_chips(turns: Turns, chosen: Bools | None = None) -> list[Ints]:
    """The rows of the turns, in runs whose sweeps fit in memory together."""
    chosen = np.ones(len(turns), np.bool_) if chosen is None else chosen
    return _runs(chosen, turns.positions.chips.sum(axis=1), _CHIPS_AT_ONCE)


def _runs(chosen: Bools, sizes: Ints | Floats, limit: float) -> list[Ints]:
    rows = np.flatnonzero(chosen)
    return [rows[run] for run in batches(sizes[rows], limit)] if len(rows) else []


def _rungs(stacks: Ints) -> Ints:
    """(stacks, rungs) stakes in rising order. The rungs that a small stack lacks stake it all."""
    chips, rungs = np.broadcast_arrays(stacks[:, None], np.arange(ladder.ALL_IN + 1))
    stakes = stake_of(ladder.to_moves(chips, bet(SMALL, rungs)))
    return np.where(stakes < 0, chips, stakes)
