"""Records as arrays, for imitation and offline reinforcement learning."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows, take_rows
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.records.format import Record, Records
from cardhall.envs.records.replaying import Playback, for_each
from cardhall.support.errors import InputError

_AT_ONCE = 128  # records; with dense masks, each can take more than a megabyte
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
    """`options` are the env's, such as `actions`, `stakes` and `reward`."""
    parts: list[Decisions] = []
    for number, (_, _, part) in enumerate(encode(records, options, decisions_of)):
        part.records[:] = number
        parts.append(part)
    return join_rows(parts)


def encode(
    records: Records,
    options: dict[str, Any],
    work: Callable[[Playback, Encoding[Any]], list[_Result]],
) -> Iterator[tuple[Record, Encoding[Any], _Result]]:
    """As `for_each`, with each record's encoding. All must have one game and one action space."""

    def encoded(playback: Playback) -> list[tuple[Encoding[Any], _Result]]:
        encoding = playback.game.configure(**{"rules": playback.engine.rules} | options)
        if encoding.rules != playback.engine.rules:
            raise InputError(f"{playback.records[0].source}: an option cannot change its rules")
        return [(encoding, result) for result in work(playback, encoding)]

    kind = None
    for record, (encoding, result) in for_each(records, encoded, _AT_ONCE):
        kind = kind or (record.game.name, encoding.action_count)
        if kind != (record.game.name, encoding.action_count):
            raise InputError(f"{record.source}: its game or its actions are not the first record's")
        yield record, encoding, result
    if kind is None:
        raise InputError("there are no records")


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
