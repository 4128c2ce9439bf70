"""Records as arrays, for imitation and offline reinforcement learning."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.arrays import Bools, Floats, Ints, join_rows, take_rows
from cardhall.envs.errors import InputError
from cardhall.envs.records.format import Records
from cardhall.envs.records.replaying import Table, for_each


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
    kind = None
    for number, (record, part) in enumerate(for_each(records, partial(_decisions, options))):
        kind = kind or (record.game.name, part.masks.shape[1])
        if kind != (record.game.name, part.masks.shape[1]):
            raise InputError(f"{record.source}: its game or its actions are not the first record's")
        part.records[:] = number
        parts.append(part)
    if not parts:
        raise InputError("there are no records")
    return join_rows(parts)


def _decisions(options: dict[str, Any], table: Table) -> list[Decisions]:
    encoding, engine = table.game.configure(rules=table.engine.rules, **options), table.engine

    def turn(rows: Ints, view: Any, moves: Ints) -> Decisions:
        seen = encoding.observe(view), encoding.mask(view), encoding.to_actions(view, moves)
        rewards, returns = np.zeros((2, len(rows)), np.float32)
        return Decisions(*seen, rewards, returns, np.zeros(len(rows), np.bool_), view.seat, rows)

    nothing = np.zeros(0, np.int64)
    turns = [turn(nothing, engine.view(nothing), nothing), *(turn(*each) for each in table.turns())]
    whole, outcome = join_rows(turns), engine.outcome()
    finals = np.full((len(engine), engine.rules.players), np.nan, np.float32)
    finals[outcome.games] = encoding.rewards(outcome)
    last_moves = np.zeros(finals.shape, np.int64)
    np.maximum.at(last_moves, (whole.records, whole.seats), np.arange(len(whole)))
    whole.returns = finals[whole.records, whole.seats]
    is_last = last_moves[whole.records, whole.seats] == np.arange(len(whole))
    whole.terminals = is_last & engine.done[whole.records]
    whole.rewards = np.where(whole.terminals, whole.returns, np.float32(0))
    ends = np.cumsum([len(record.moves) for record in table.records])[:-1]
    return [take_rows(whole, rows) for rows in np.split(whole.records.argsort(kind="stable"), ends)]
