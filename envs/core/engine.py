"""What every batched engine does alike: seeding, resets, checked steps and copies."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

import numpy as np

from cardhall.envs.core.arrays import Bools, Ints, OwnsArrays, arrays_of, take_rows
from cardhall.envs.core.engine_input import (
    checked_games,
    checked_moves,
    checked_seats,
    known_options,
)
from cardhall.envs.core.seeds import SeedLike, Seeds, game_seeds, next_seeds
from cardhall.envs.core.view import View
from cardhall.support.compiled import bounds_checked
from cardhall.support.errors import IllegalMoveError, InputError, brief, listed, whole_number
from cardhall.support.memory import keep_temporaries_mapped, require_memory
from cardhall.support.options import build

Games: TypeAlias = int | Sequence[int] | Ints | Bools | None
ResetOptions: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any] | None] | None
NOBODY = -1
# Beside its state, a game in play needs room for a view, an observation and temporaries.
_WORKING_BYTES = 4096
_LARGE_BATCH = 256


@dataclass(eq=False)
class State(OwnsArrays):
    """All there is to know about a batch of games. Each game adds its own arrays."""

    seeds: Seeds  # (games,)
    seat: Ints  # (games,) who is to move
    done: Bools  # (games,)


@dataclass(eq=False)
class Outcome:
    """How some games ended. Seats are absolute."""

    games: Ints  # (ended,) indices into the batch
    payoffs: Ints  # (ended, seats)
    winner: Ints  # (ended,) NOBODY for a draw
    details: dict[str, Ints | Bools] = field(default_factory=dict)  # each (ended, seats)

    def summary(self, row: int, seat: int) -> dict[str, int]:
        """One seat's result in one of the games, as the envs' `info` gives it."""
        details = {name: int(values[row, seat]) for name, values in self.details.items()}
        return {"payoff": int(self.payoffs[row, seat]), **details}


StateT = TypeVar("StateT", bound=State)
ViewT = TypeVar("ViewT", bound=View)


class Engine(ABC, Generic[StateT, ViewT]):
    """A batch of games under one set of rules, dealt and ready to play.

    Game `i` has the seed `seed + i`, or `seed[i]`. Wherever a method takes `games`, it is an
    index, indices or a boolean mask; the default is the whole batch.
    """

    rules_type: ClassVar[type[Any]]
    reset_options: ClassVar[tuple[str, ...]] = ()

    def __init__(
        self,
        games: int = 1,
        rules: Any = None,
        *,
        seed: SeedLike | None = None,
        auto_reset: bool = False,
        **switches: Any,
    ) -> None:
        games = whole_number("games", games, 1, 2**62)
        self.rules = build(self.rules_type, switches, base=rules)
        self.auto_reset = auto_reset
        require_memory(games, _size(self._blank(1)) + _WORKING_BYTES)
        if games >= _LARGE_BATCH:
            keep_temporaries_mapped()
        self._state = self._blank(games)
        self._all = np.arange(games)
        self._start(self._all, game_seeds(seed, games))

    def __len__(self) -> int:
        return len(self._all)

    @property
    def seat(self) -> Ints:
        """Who is to move in each game."""
        return self._state.seat.copy()

    @property
    def done(self) -> Bools:
        return self._state.done.copy()

    @property
    def seeds(self) -> Seeds:
        return self._state.seeds.copy()

    @property
    def nbytes(self) -> int:
        """The memory that the games hold."""
        return _size(self._state) + self._all.nbytes

    def reset(
        self,
        seed: SeedLike | None = None,
        options: ResetOptions = None,
        games: Games = None,
    ) -> None:
        """Deal again. A seed opens a new table; without one, each table's next game follows.

        `options` choose the deal or position, and `options["moves"]` plays moves from there.
        A list holds the options of each game.
        """
        chosen = self._select(games, distinct=True)
        seeds = None if seed is None else game_seeds(seed, len(chosen))
        names = (*self.reset_options, "moves")
        each = (
            listed("options", options, len(chosen))
            if isinstance(options, list | tuple)
            else [options]
        )
        known = [known_options(own, names) for own in each]
        if not any(known) or not len(chosen):
            self._start(chosen, seeds)
            return
        # Trying the options on a copy leaves these games as they were if any option is wrong.
        trial = self.copy(chosen)
        trial._start(trial._all, seeds)
        for rows, own in zip(trial._all.reshape(len(known), -1), known, strict=True):
            moves = listed("moves", own.pop("moves", []))
            trial._arrange(rows, own)
            trial._replay(rows, moves)
        self.paste(trial, chosen)

    def view(
        self, games: Games = None, seats: int | Ints | None = None, history: bool = True
    ) -> ViewT:
        """What the seats to move, or the given seats, may know.

        Observations and legal moves need no history, and a view is quicker to make without it.
        """
        chosen = self._select(games)
        observers, to_move = self._state.seat[chosen], ~self._state.done[chosen]
        if seats is not None:
            movers, observers = observers, checked_seats(seats, chosen, self.rules.players)
            to_move &= observers == movers
        view = self._view(chosen, observers, to_move)
        if history:
            self._add_history(view, chosen)
        return view

    def allows(self, moves: Sequence[int] | Ints, games: Games = None) -> Bools:
        """Whether each move is legal in its game."""
        chosen = self._select(games)
        return self._allows(chosen, checked_moves(moves, chosen)) & ~self._state.done[chosen]

    def check(self, moves: Sequence[int] | Ints, games: Games = None) -> None:
        """Raise the error that `step` would, without playing."""
        chosen = self._select(games)
        self._require_legal(chosen, checked_moves(moves, chosen))

    def step(self, moves: Sequence[int] | Ints, games: Games = None) -> Outcome:
        """Play one move in each game, and return the outcome of those that it ends.

        If any move is illegal, none is played.
        """
        ended = self.advance(moves, games)
        if not len(ended):
            return self._nothing_ended
        outcome = self._outcome(ended)
        if self.auto_reset:
            self._start(ended, None)
        return outcome

    def advance(self, moves: Sequence[int] | Ints, games: Games = None) -> Ints:
        """`step` without settling or resetting: returns only which games have ended."""
        chosen = self._select(games, distinct=True)
        return self._advance(chosen, checked_moves(moves, chosen))

    def outcome(self, games: Games = None) -> Outcome:
        """The outcome of those of `games` that are over."""
        chosen = self._select(games)
        return self._outcome(chosen[self._state.done[chosen]])

    def players_to_move(self, seating: Ints, games: Ints) -> tuple[Ints, Ints]:
        """Those of `games` whose turn is with a player, and who that is.

        `seating` (all games, seats) holds a number for each player, or NOBODY.
        """
        waiting, players = np.empty(len(games), np.int64), np.empty(len(games), np.int64)
        state = self._state
        count = _players_to_move(state.seat, state.done, seating, games, waiting, players)
        return (waiting, players) if count == len(games) else (waiting[:count], players[:count])

    def copy(self, games: Games = None) -> Self:
        """A new engine with copies of `games`, which may repeat. It never resets by itself."""
        chosen = self._select(games)
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._state = take_rows(self._state, chosen)
        other._all = np.arange(len(chosen))
        other.auto_reset = False
        return other

    def paste(self, source: Self, games: Games = None) -> None:
        """Overwrite `games` with the games of `source`."""
        chosen = self._select(games, distinct=True)
        if source.rules != self.rules or len(source) != len(chosen):
            raise InputError(f"paste needs {len(chosen)} games under the same rules")
        for name, array in arrays_of(source._state).items():
            getattr(self._state, name)[chosen] = array

    @cached_property
    def _nothing_ended(self) -> Outcome:
        return self._outcome(self._all[:0])

    @abstractmethod
    def _blank(self, games: int) -> StateT:
        """A state of zeros."""

    @abstractmethod
    def _deal(self, games: Ints, seeds: Seeds, last_winner: Ints) -> None:
        """Start new games. `last_winner` is NOBODY at a new table."""

    @abstractmethod
    def _view(self, games: Ints, seats: Ints, to_move: Bools) -> ViewT:
        """What `seats` may know of `games`, copied out of the state."""

    @abstractmethod
    def _play(self, games: Ints, moves: Ints) -> None:
        """Apply legal moves, and keep the state's `seat` and `done` up to date."""

    @abstractmethod
    def _outcome(self, games: Ints) -> Outcome:
        """How these finished games ended. There may be none."""

    def _add_history(self, view: ViewT, games: Ints) -> None:
        """Fill in the past moves, if `_view` leaves them out."""
        return

    def _allows(self, games: Ints, moves: Ints) -> Bools:
        """Whether moves are legal in running games. An engine may know a quicker way."""
        legal = self.view(games, history=False).legal
        rows = legal.rows
        return np.bincount(rows[legal.moves == moves[rows]], minlength=len(games)) > 0

    def _refusal(self, game: int, move: int) -> str:
        """Why `_allows` turns a move down."""
        return f"{self.view(game).move_text(move)} is not a legal move"

    def _arrange(self, games: Ints, options: dict[str, Any]) -> None:
        """Rearrange freshly dealt games as the `reset_options` in `options` ask."""
        return

    def _start(self, games: Ints, seeds: Seeds | None) -> None:
        state = self._state
        last_winner, finished = np.full(len(games), NOBODY), state.done[games]
        if seeds is None:
            seeds = next_seeds(state.seeds[games])
            last_winner[finished] = self._outcome(games[finished]).winner
        state.seeds[games] = seeds
        state.done[games] = False
        self._deal(games, seeds, last_winner)

    def _replay(self, games: Ints, moves: list[object]) -> None:
        for number, text in enumerate(moves, 1):
            try:
                view = self.view(games)
                self.advance([view.parse_move(str(text), row) for row in range(len(view))], games)
            except InputError as error:
                cause = error.reason if isinstance(error, IllegalMoveError) else error
                raise InputError(f"move {number}, {brief(text)}: {cause}") from None
            if self._state.done[games].any():
                raise InputError(f"move {number}, {brief(text)}: it ends the game")

    def _advance(self, games: Ints, moves: Ints) -> Ints:
        self._require_legal(games, moves)
        self._play(games, moves)
        return games[self._state.done[games]]

    def _require_legal(self, games: Ints, moves: Ints) -> None:
        allowed = self._allows(games, moves) & ~self._state.done[games]
        if np.count_nonzero(allowed) < len(games):
            game, move = int(games[allowed.argmin()]), int(moves[allowed.argmin()])
            reason = "the game is over" if self._state.done[game] else self._refusal(game, move)
            raise IllegalMoveError(reason, game, len(self))

    def _select(self, games: Games, distinct: bool = False) -> Ints:
        return self._all if games is None else checked_games(games, len(self._all), distinct)


def open_tables(engine: Engine[Any, Any]) -> None:
    """Draws new seeds. An env does so at its first reset, so that copies made before differ."""
    engine.reset(game_seeds(None, len(engine)))


def _size(state: State) -> int:
    return sum(array.nbytes for array in arrays_of(state).values())


@bounds_checked
def _players_to_move(
    seats: Ints, done: Bools, seating: Ints, games: Ints, waiting: Ints, players: Ints
) -> int:
    count = 0
    for game in games:
        waiting[count] = game
        players[count] = NOBODY if done[game] else seating[game, seats[game]]
        count += players[count] != NOBODY
    return count
