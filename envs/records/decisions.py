"""Records as arrays, for imitation and offline reinforcement learning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints, arrays_of, join_rows, take_rows
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.registry import Game
from cardhall.envs.records.format import Record, Records, read
from cardhall.envs.records.replaying import Playback, for_each
from cardhall.support.errors import InputError, whole_number
from cardhall.support.memory import memory_lacking

_AT_ONCE = 128  # records; with dense masks, each can take more than a megabyte
_OTHER_BYTES = 33  # of a row, beside its observation and its mask
_ALL = 2**62
_Result = TypeVar("_Result")


@dataclass(eq=False)
class Decisions:
    """A row for each move, by record and then in order of play, as the seat that moved saw it."""

    observations: Floats
    masks: NDArray[np.int8]
    actions: Ints
    rewards: Floats  # the seat's reward at its last move of a finished game, and otherwise 0
    returns: Floats  # that reward at every one of its moves; NaN in an unfinished game
    terminals: Bools  # whether this is that last move
    seats: Ints
    records: Ints  # counting from 0

    def __len__(self) -> int:
        return len(self.actions)


def to_arrays(records: Records, **options: Any) -> Decisions:
    """`options` are the env's, such as `actions`, `stakes` and `reward`.

    Arrays that would not fit in memory are refused. `to_batches` gives them in parts.
    """
    (whole,) = _batches(read(records), _ALL, options)
    return whole


def to_batches(records: Records, size: int = 1000, **options: Any) -> Iterator[Decisions]:
    """The rows of `to_arrays`, for `size` whole records at a time."""
    return _batches(read(records), whole_number("size", size, 1, _ALL), options)


def _batches(records: Iterator[Record], size: int, options: dict[str, Any]) -> Iterator[Decisions]:
    first: list[Record] = []  # leads every later batch, whose game and actions must match it
    number = 0
    while batch := _fitting(islice(records, size), options):
        whole, row = None, 0
        for _, _, part in islice(encode(first + batch, options, decisions_of), len(first), None):
            if whole is None:
                whole = _like(part, sum(len(record.moves) for record in batch))
            part.records[:] = number
            for name, array in arrays_of(part).items():
                getattr(whole, name)[row : row + len(part)] = array
            row += len(part)
            number += 1
        assert whole is not None
        first = first or batch[:1]
        yield whole
    if not number:
        raise InputError("there are no records")


def _like(part: Decisions, rows: int) -> Decisions:
    arrays = arrays_of(part).values()
    return Decisions(*(np.empty((rows, *each.shape[1:]), each.dtype) for each in arrays))


def _fitting(records: Iterator[Record], options: dict[str, Any]) -> list[Record]:
    """Reads them all, but stops as soon as their arrays are known to be too large."""
    batch: list[Record] = []
    moves = 0
    while more := list(islice(records, 8 * _AT_ONCE)):
        batch += more
        moves += sum(len(record.moves) for record in more)
        encoding = _encoding_of(batch[0], options)
        in_work = 3 * moves * min(_AT_ONCE, len(batch)) // len(batch)  # copied twice on the way
        row_bytes = 4 * encoding.layout.size + encoding.action_count + _OTHER_BYTES
        if lack := memory_lacking((moves + in_work) * row_bytes):
            raise InputError(
                f"the arrays of the first {len(batch):,} records need {lack}; "
                "take fewer at a time, with records.to_batches"
            )
    return batch


def encode(
    records: Records,
    options: dict[str, Any],
    work: Callable[[Playback, Encoding[Any]], list[_Result]],
) -> Iterator[tuple[Record, Encoding[Any], _Result]]:
    """As `for_each`, with each record's encoding. All must have one game and one action space."""

    def encoded(playback: Playback) -> list[tuple[Encoding[Any], _Result]]:
        encoding = _encoding_of(playback.records[0], options)
        return [(encoding, result) for result in work(playback, encoding)]

    kind = None
    for record, (encoding, result) in for_each(records, encoded, _AT_ONCE):
        kind = kind or _kind(record.game, encoding)
        if kind != _kind(record.game, encoding):
            raise InputError(f"{record.source}: its game or its actions are not the first record's")
        yield record, encoding, result
    if kind is None:
        raise InputError("there are no records")


def _encoding_of(record: Record, options: dict[str, Any]) -> Encoding[Any]:
    encoding = record.game.configure(**{"rules": record.rules} | options)
    if encoding.rules != record.rules:
        raise InputError(f"{record.source}: an option cannot change its rules")
    return encoding


def _kind(game: Game, encoding: Encoding[Any]) -> tuple[object, ...]:
    """What records must share, for their rows to mean the same."""
    house_rules: dict[str, Any] = {}
    if getattr(encoding, "actions", None) == "full":  # these ids depend on the rules
        house_rules = getattr(encoding.rules, "house_switches", {})
    return game.name, encoding.layout.size, encoding.action_count, house_rules


def decisions_of(playback: Playback, encoding: Encoding[Any]) -> list[Decisions]:
    """Plays the records to their ends, and gives each one's decisions."""
    engine = playback.engine

    def turn(rows: Ints, view: Any, moves: Ints) -> Decisions:
        seen = encoding.observe(view), encoding.mask(view), encoding.to_actions(view, moves)
        rewards, returns = np.zeros((2, len(rows)), np.float32)
        return Decisions(*seen, rewards, returns, np.zeros(len(rows), np.bool_), view.seat, rows)

    nothing = np.zeros(0, np.int64)
    turns = [
        turn(nothing, engine.view(nothing), nothing),
        *(turn(*each) for each in playback.turns()),
    ]
    whole, outcome = join_rows(turns), engine.outcome()
    finals = np.full((len(engine), engine.rules.players), np.nan, np.float32)
    finals[outcome.games] = encoding.rewards(outcome)
    last_moves = np.zeros(finals.shape, np.int64)
    np.maximum.at(last_moves, (whole.records, whole.seats), np.arange(len(whole)))
    whole.returns = finals[whole.records, whole.seats]
    is_last = last_moves[whole.records, whole.seats] == np.arange(len(whole))
    whole.terminals = is_last & engine.done[whole.records]
    whole.rewards = np.where(whole.terminals, whole.returns, np.float32(0))
    ends = np.cumsum([len(record.moves) for record in playback.records])[:-1]
    return [take_rows(whole, rows) for rows in np.split(whole.records.argsort(kind="stable"), ends)]
