"""Big Small's champion, which solves each round as a matrix game. A version is its settings."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.fitted import FittedValues, shipped_values
from cardhall.agents.big_small.solver.look_ahead import searched_games
from cardhall.agents.big_small.solver.positions import BETTOR, Mix, Stages, stages_by_role
from cardhall.agents.big_small.solver.stage_games import StageGames, game_values, stage_games
from cardhall.agents.big_small.solver.strategies import Preference, equilibrium
from cardhall.envs.big_small import SMALL, Encoding, Rules, View, bet, stake_of
from cardhall.envs.big_small import actions as ladder
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_ROUNDS
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.errors import InputError, one_of, whole_number

__all__ = ["Champion", "ChampionV2", "ChampionV3"]

EXACT_ROUNDS = 2  # these are quick to solve at any stacks
_SIZE_AT_ONCE = 2e10  # so that the transposition table stays small
_MOST_CHIPS_LOOKED_AHEAD = 200  # of both players


@dataclass(frozen=True)
class _Version:
    weights: int  # which of the shipped values it plays by
    look_ahead: bool
    most_size: float  # of a position that it solves although it has values, as `search.size` counts
    when_exact: Preference
    when_fitted: Preference
    caution: float = 1.0  # of its look-ahead; better values leave fewer payoffs in doubt


_V1 = _Version(1, False, search.MAX_SIZE, when_exact=Preference(), when_fitted=Preference())
_GREEDY = Preference(
    opponent_weight=0.0, risk_aversion=3, lead_weight=1.5, greed=1.5, all_in_when_sure=True
)
_V2 = _Version(
    weights=2,
    look_ahead=True,
    most_size=1.8e9,  # about a second
    when_exact=_GREEDY._replace(card_weight=1e-7, bet_weight=1e-7, level_card_weight=1e-7),
    # By its own payoffs, this gives up about 0.005 per game against itself.
    when_fitted=_GREEDY._replace(
        card_weight=0.04, bet_weight=0.025, level_card_weight=0.4, margin=0.05
    ),
)
_V3 = replace(
    _V2,
    weights=3,
    # Near a hedged strategy, so small a bonus costs next to nothing.
    when_fitted=_GREEDY._replace(
        card_weight=0.005, bet_weight=0.002, level_card_weight=0.005, margin=0.03, doubt=0.0025
    ),
    caution=0.4,
)


class Champion:
    """`champion-v1`, a quick policy that is close to equilibrium.

    A round's payoffs are the values of the positions that follow. Those with at most
    `exact_rounds` left are solved, unless they are past the solver's limit, and the others come
    from `values`: by default, the shipped ones for the full game or quick mode. Under rules that
    have none, it solves the whole game.
    """

    _version = _V1

    def __init__(
        self, exact_rounds: int = EXACT_ROUNDS, values: FittedValues | None = None
    ) -> None:
        self._exact_rounds = whole_number("exact_rounds", exact_rounds, 0, MAX_ROUNDS)
        self._values = values
        self._on_ladder = False

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        return self.mix(view).sample(rng)

    def mix(self, view: View) -> Mix:
        """Its strategy: the moves that it may make in each game, and their probabilities."""
        shape = len(view), MAX_CARDS
        mix = Mix(np.zeros(shape, np.int64), np.zeros(shape))
        for rows, stages, role in stages_by_role(view):
            for run, games, exact in self.stage_games(stages, view.rules):
                own = self.strategy(games, role, exact)
                mix.moves[rows[run]] = own.moves
                mix.chances[rows[run]] = own.chances
        return mix

    def for_encoding(self, encoding: Encoding) -> "Champion":
        """Where an env has the stake ladder, the best mix of rungs beats the nearest rungs."""
        adapted = copy(self)
        adapted._on_ladder = encoding.stakes == "ladder"
        return adapted

    def values_for(self, rules: Rules) -> FittedValues | None:
        """The fitted values that it plays by, if it has any for these rules."""
        if self._values is None:
            return shipped_values(rules, self._version.weights)
        if not self._values.suits(rules):
            raise InputError(f"these values were fitted to {self._values.rules}, not to {rules}")
        return self._values

    def stage_games(self, stages: Stages, rules: Rules) -> Iterator[tuple[Ints, StageGames, bool]]:
        """In runs that fit in memory: some rows, their games, and whether the payoffs are exact."""
        values, after = self.values_for(rules), stages.positions.rounds_left - 1
        solved = np.full(len(stages), after <= self._exact_rounds or values is None)
        shares: Floats | float = 0.0
        if after > EXACT_ROUNDS and solved.any():
            sizes = search.size(stages.positions)
            solved = sizes <= (search.MAX_SIZE if values is None else self._version.most_size)
            shares = sizes / _SIZE_AT_ONCE
        for run in stages.runs(solved, shares):
            yield run, stage_games(stages[run], search.exact_values), True
        if solved.all():
            return
        if values is None:
            raise InputError(
                f"the champion has no values for {rules}, and that game is too large to solve; "
                "`cardhall fit` makes them"
            )
        deeper = ~solved & (stages.positions.chips.sum(axis=1) <= _MOST_CHIPS_LOOKED_AHEAD)
        deeper &= self._version.look_ahead and after > 1
        searched = partial(searched_games, caution=self._version.caution)
        for chosen, games_of in ((deeper, searched), (~solved & ~deeper, stage_games)):
            for run in stages.runs(chosen):
                yield run, games_of(stages[run], values.sweep), False

    def stage_values(self, stages: Stages, rules: Rules) -> Floats:
        """What each stage is worth to its Contester."""
        values = np.zeros(len(stages))
        for run, games, _ in self.stage_games(stages, rules):
            values[run] = game_values(games)
        return values

    def strategy(self, games: StageGames, role: int, exact: bool) -> Mix:
        preference = self._version.when_exact if exact else self._version.when_fitted
        rungs = _rungs(games.bettor_chips) if self._on_ladder and role == BETTOR else None
        return equilibrium(games, role, preference, rungs)


class ChampionV2(Champion):
    """`champion-v2`, which is closer to equilibrium than `Champion`, and slower.

    It solves the positions that follow a round if at most `exact_rounds` are left in them, and that
    takes about a second or less. Before then it searches one round past its `values`, unless the
    stacks are large or `look_ahead` is off. Of the best moves, or nearly best where the values are
    fitted, it takes the one that gains most from a mistake.
    """

    _version = _V2
    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers

    def __init__(
        self, exact_rounds: int = 5, values: FittedValues | None = None, look_ahead: bool = True
    ) -> None:
        super().__init__(exact_rounds, values)
        one_of("look_ahead", look_ahead, [True, False])
        self._version = replace(self._version, look_ahead=bool(look_ahead))


class ChampionV3(ChampionV2):
    """`champion-v3`, the closest to equilibrium, which searches as `ChampionV2` does.

    It has better values, and hedges against their errors. It gains from a mistake only where that
    is all but free.
    """

    _version = _V3


def _rungs(stacks: Ints) -> Ints:
    """(stacks, rungs) stakes in rising order. The rungs that a small stack lacks stake it all."""
    chips, rungs = np.broadcast_arrays(stacks[:, None], np.arange(ladder.ALL_IN + 1))
    stakes = stake_of(ladder.to_moves(chips, bet(SMALL, rungs)))
    return np.where(stakes < 0, chips, stakes)
