"""The engine, view, encoding and stepper of a game whose `Loops` do the work."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints, Records, arrays_of
from cardhall.envs.core.encoding import Encoding, Layout
from cardhall.envs.core.engine import Engine, Games, Outcome, State
from cardhall.envs.core.engine_input import checked_moves, checked_seats
from cardhall.envs.core.legal import LegalMoves, listed_by
from cardhall.envs.core.loops import Chooser, Loops
from cardhall.envs.core.seeds import Seeds
from cardhall.envs.core.stepper import NO_MASKS, REFUSED, Masks, Stepper, Turns
from cardhall.envs.core.view import View
from cardhall.support.compiled import inlined
from cardhall.support.errors import InputError
from cardhall.support.options import check

_NO_SEEDS = np.zeros(0, np.uint64)
_NO_SEATS = np.zeros(0, np.int64)


class _Column:
    """A view's field, copied out of its sights when it is first read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, view: "CompiledView | None", owner: type) -> Any:
        if view is None:
            raise AttributeError(self.name)  # or `dataclass` would take this for a default
        if self.name in view._seen_fields:
            column = _field(view._sights, self.name, view.rules.players).copy()
        else:
            column = np.empty((len(view), 0), np.int16)  # a history that was not asked for
        view.__dict__[self.name] = column
        return column


class CompiledView(View):
    """A view whose fields, but for the history, stand for one array of sight records.

    Each array that is made or handed to compiled code costs as much as stepping a few games, so
    the loops read the records, and a field becomes an array only if someone reads it.
    """

    loops: ClassVar[Loops]
    _seen_fields: ClassVar[frozenset[str]]
    _history_fields: ClassVar[frozenset[str]]
    _sights: Any = None  # None if the view was made from its fields

    def __init_subclass__(cls) -> None:
        cls._seen_fields = frozenset(cls.loops.kernel.sight_type.names or ())
        cls._history_fields = frozenset(cls.__annotations__) - cls._seen_fields - {"rules"}
        for name in cls._seen_fields | cls._history_fields:
            setattr(cls, name, _Column(name))

    @classmethod
    def _of_sights(cls, rules: Any, sights: Records) -> Self:
        view = object.__new__(cls)
        view.rules = rules
        view._sights = sights
        return view

    def __len__(self) -> int:
        return len(self.seat if self._sights is None else self._sights)

    def __getitem__(self, rows: int | slice | Ints | Bools) -> Self:
        rows = np.atleast_1d(np.arange(len(self))[rows])
        other = self._of_sights(self.rules, self.sights().take(rows))
        for name in self._history_fields.intersection(vars(self)):
            setattr(other, name, getattr(self, name).take(rows, axis=0))
        return other

    def __getstate__(self) -> dict[str, Any]:
        return arrays_of(self) | vars(self) | {"_sights": None}  # no copy may share the records

    def sights(self) -> Records:
        """For compiled code to read. Fields that are arrays by now may have been changed."""
        sights: Records = self._sights
        arrays = self.__dict__
        if sights is None:
            sights = np.zeros(len(self), self.loops.kernel.sight_type)
        elif len(arrays) == 2:  # the rules and the sights alone
            return sights
        for name in self._seen_fields.intersection(arrays):
            column, values = _field(sights, name, self.rules.players), np.asarray(arrays[name])
            if column.shape != values.shape:
                raise InputError("the view's arrays differ in size")
            column[...] = values
        return sights

    def _legal_moves(self) -> LegalMoves:
        loops, sights = self.loops, self.sights()
        books, kernel = loops.rule_book(self.rules), loops.kernel
        return listed_by(loops.list_moves, sights, books, kernel.move_type, kernel.spare_moves)


ViewT = TypeVar("ViewT", bound=CompiledView)


@dataclass(eq=False)
class RecordState(State):
    """A state in one structured array, so that a loop finds a game in one piece of memory."""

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
    """Validates and plays moves in one compiled call."""

    loops: ClassVar[Loops]
    view_type: ClassVar[type[Any]]

    # The loops do the work of these hooks, so nothing calls them.
    _deal: Any = None
    _view: Any = None
    _play: Any = None

    def __init_subclass__(cls) -> None:
        if "loops" not in vars(cls):
            raise TypeError(
                "a built-in engine calls no hooks, so it cannot be subclassed; "
                "extend cardhall.envs.Engine, and let the hooks call a built-in one"
            )

    @property
    def records(self) -> Records:
        return self._state.records

    def view(
        self, games: Games = None, seats: int | Ints | None = None, history: bool = True
    ) -> ViewT:
        loops, rules, chosen = self.loops, self.rules, self._select(games)
        seats = _NO_SEATS if seats is None else checked_seats(seats, chosen, rules.players)
        sight_type = loops.kernel.sight_type
        # Zeros, so that no padding holds another seat's old bytes. Plain bytes allocate quickest.
        sights = np.frombuffer(np.zeros(len(chosen) * sight_type.itemsize, np.uint8), sight_type)
        loops.look(self._state.records, chosen, seats, loops.rule_book(rules), sights)
        view: ViewT = self.view_type._of_sights(rules, sights)
        if history:
            self._add_history(view, chosen)
        return view

    def step(self, moves: Sequence[int] | Ints, games: Games = None) -> Outcome:
        chosen = self._all if games is None else self._select(games, distinct=True)
        ended = self._advance(chosen, checked_moves(moves, chosen))
        return self._outcome(ended, bool(self.auto_reset)) if len(ended) else self._nothing_ended

    def _blank(self, games: int) -> RecordState:
        return RecordState(np.zeros(games, self.loops.kernel.state_type))

    def _start(self, games: Ints, seeds: Seeds | None) -> None:
        books = self.loops.rule_book(self.rules)
        self.loops.deal(self._state.records, games, _NO_SEEDS if seeds is None else seeds, books)

    def _allows(self, games: Ints, moves: Ints) -> Bools:
        allowed = np.empty(len(games), np.bool_)
        self.loops.allows(self.records, games, moves, self.loops.rule_book(self.rules), allowed)
        return allowed

    def _advance(self, games: Ints, moves: Ints) -> Ints:
        loops, ended = self.loops, np.empty(len(games), np.int64)
        count = loops.advance(self._state.records, games, moves, loops.rule_book(self.rules), ended)
        if count == REFUSED:
            self._require_legal(games, moves)
        return ended[:count]

    def _outcome(self, games: Ints, deal_again: bool = False) -> Outcome:
        loops, rules, count = self.loops, self.rules, len(games)
        winners = np.empty(count, np.int64)
        results = np.empty((1 + loops.kernel.details, count, rules.players), np.int64)
        books = loops.rule_book(rules)
        loops.settle(self._state.records, games, books, deal_again, winners, results)
        return Outcome(games, results[0], winners, self._details(results))

    @abstractmethod
    def _details(self, results: Ints) -> dict[str, Ints | Bools]:
        """Names the details among the kernel's results."""


@dataclass(frozen=True)
class CompiledEncoding(Encoding[ViewT]):
    """A position that compiled code writes, and after it the past moves if `history` is set."""

    loops: ClassVar[Loops]
    _layout_with_history: ClassVar[Layout]
    _position_size: ClassVar[int]

    def __post_init__(self) -> None:
        check(self, skip=["rules"])
        if self.reads_history:
            vars(self)["layout"] = self._layout_with_history

    @property
    def reads_history(self) -> bool:
        return bool(vars(self)["history"])  # a field that each game declares last

    @property
    @abstractmethod
    def _options(self) -> Records:
        """The options that the kernel reads, as an array of one record."""

    @abstractmethod
    def _write_history(self, view: ViewT, out: Floats) -> None:
        """Into whole observations, which have zeros after the position."""

    def stepper(self, engine: Engine[Any, ViewT]) -> Stepper:
        # The loops know nothing of the history, nor of what a user's own classes add.
        built_in = "loops" in vars(type(self)) and isinstance(engine, CompiledEngine)
        return (CompiledStepper if built_in and not self.reads_history else Stepper)(engine, self)

    def _write(self, view: ViewT, out: Floats) -> None:
        size, sights = self._position_size, view.sights()
        fits = out.shape == (len(sights), size) and out.flags.carray and out.dtype.char == "f"
        position = out if fits else np.empty((len(sights), size), np.float32)
        self.loops.observe(sights, self.loops.rule_book(view.rules), self._options, position)
        if fits:
            return
        out[:, :size] = position
        if self.reads_history:
            out[:, size:] = 0
            self._write_history(view, out)

    def _write_mask(self, view: ViewT, out: Masks) -> None:
        sights, books = view.sights(), self.loops.rule_book(view.rules)
        fits = len(out) == len(sights) and out.flags.carray and out.dtype.char == "b"
        masks = out if fits else np.empty((len(sights), out.shape[1]), np.int8)
        self.loops.mask(sights, books, self._options, masks)
        if not fits:
            out[...] = masks


class CompiledStepper(Stepper):
    """Gives the answers of `Stepper` in one compiled call each, with no view in between."""

    engine: CompiledEngine[Any]

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        engine, moves = self.engine, actions.astype(np.int64)
        books = engine.loops.rule_book(engine.rules)
        engine.loops.to_moves(engine.records, games, books, self.encoding._options, moves)
        return moves

    def show(self, games: Ints, seat: int, observations: Floats, masks: Masks = NO_MASKS) -> None:
        engine, options = self.engine, self.encoding._options
        books = engine.loops.rule_book(engine.rules)
        engine.loops.show(
            engine.records, games, books, options, seat, self.halted, observations, masks
        )

    def step(
        self,
        choices: Ints,
        given: int,
        part: range,
        skip_forced: bool,
        deal_again: bool,
        turns: Turns,
    ) -> int:
        engine, encoding = self.engine, self.encoding
        return engine.loops.step(
            engine.records,
            engine.loops.rule_book(engine.rules),
            encoding._options,
            encoding.action_count,
            choices,
            given,
            part.start,
            part.stop,
            skip_forced,
            deal_again,
            turns.rewards,
            turns.done,
            turns.seat,
            turns.observation,
            turns.action_mask,
            turns._lists,
            turns._counts,
            turns.legal_actions.shape[1],
        )


class CompiledPolicy:
    """A policy written as a function of one sight. Seated as an opponent, it needs no views."""

    def __init__(self, loops: Loops, choose: Chooser) -> None:
        self.loops = loops
        self.__module__ = choose.__module__
        self.__name__ = choose.__name__
        self._choose_all, self._play_on = loops.policy_loops(inlined(choose))

    def __reduce__(self) -> str:
        return self.__name__

    def __call__(self, view: CompiledView, rng: np.random.Generator) -> Ints:
        sights = view.sights()
        moves = np.empty(len(sights), np.int64)
        self._choose_all(sights, self.loops.rule_book(view.rules), moves)
        return moves

    def play_on(self, engine: CompiledEngine[Any], seating: Ints, games: Ints) -> None:
        """`players.play_on`, with this policy in every seat that is not empty."""
        self._play_on(engine.records, games, seating, self.loops.rule_book(engine.rules))


def _field(records: Records, name: str, players: int) -> Any:
    """A field as users get it: flags are booleans, and only seats in the game have a column."""
    column = records[name]
    if column.ndim == 1:
        return column
    column = column.view(np.bool_) if column.itemsize == 1 else column
    return column if column.shape[1] == players else column[:, :players]
