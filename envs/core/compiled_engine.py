"""An engine whose games are records, and whose rules are compiled functions of one game."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from cardhall.envs.core.arrays import Bools, Ints, Records, whole_numbers
from cardhall.envs.core.engine import NOBODY, Engine, State, ViewT
from cardhall.envs.core.engine_input import checked_moves
from cardhall.envs.core.seeds import Seeds
from cardhall.support.errors import IllegalMoveError, InputError

REFUSED = -1


@dataclass(eq=False)
class RecordState(State):
    """A state in one structured array, which has at least the fields `seeds`, `seat` and `done`.

    A compiled loop then takes one argument for all of it, and finds a game in one piece of memory.
    """

    seeds: Seeds = field(init=False)
    seat: Ints = field(init=False)
    done: Bools = field(init=False)
    records: Records  # (games,)

    def __post_init__(self) -> None:
        # joblib and Ray hand over read-only arrays, and compiled code would write to them.
        self.records = np.require(self.records, requirements=["C", "A", "W"])
        self.seeds = self.records["seeds"]
        self.seat = self.records["seat"]
        self.done = self.records["done"]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.records,)  # a copy's three views must be of its own records


class CompiledEngine(Engine[RecordState, ViewT]):
    """It does in one call what takes several hooks, unless a subclass may have changed those."""

    _is_unchanged: ClassVar[bool]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls._is_unchanged = CompiledEngine in cls.__bases__

    @property
    def records(self) -> Records:
        return self._state.records

    @abstractmethod
    def _play_if_legal(self, games: Ints, moves: Ints, trusting: bool) -> int:
        """Plays all the moves and says how many games they end, or plays none and says REFUSED.

        When `trusting` a subclass's own rules, it refuses only what cannot be played at all.
        """

    @abstractmethod
    def _deal_by_seed(self, games: Ints, last_winner: Ints) -> None:
        """Starts games from the seeds in their records."""

    @abstractmethod
    def _deal_next(self, games: Ints) -> None:
        """Starts each table's next game."""

    def _start(self, games: Ints, seeds: Seeds | None) -> None:
        if seeds is None and self._is_unchanged:
            self._deal_next(games)
        else:
            super()._start(games, seeds)

    def _deal(self, games: Ints, seeds: Seeds, last_winner: Ints) -> None:
        last_winner = whole_numbers("last_winner", last_winner, len(games))
        if np.count_nonzero((last_winner < NOBODY) | (last_winner >= self.rules.players)):
            raise InputError("last_winner must hold seats, or NOBODY")
        own = self._state.seeds[games]  # a subclass may deal by others
        self._state.seeds[games] = seeds
        self._deal_by_seed(games, last_winner)
        self._state.seeds[games] = own

    def _play(self, games: Ints, moves: Ints) -> None:
        games = self._select(games, distinct=True)
        if self._play_if_legal(games, checked_moves(moves, games), True) == REFUSED:
            self._require_legal(games, moves)
            raise IllegalMoveError("a move that _allows lets through cannot be played")

    def _advance(self, games: Ints, moves: Ints) -> Ints:
        if not self._is_unchanged:
            return super()._advance(games, moves)
        ended = self._play_if_legal(games, moves, False)
        if ended == REFUSED:
            self._require_legal(games, moves)
        return games[self._state.done[games]] if ended else np.empty(0, np.int64)
