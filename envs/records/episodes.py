"""Records as episodes: each seat's game as the Gymnasium env would have shown it to that seat."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints, take_rows, where_true
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.records.decisions import Decisions, decisions_of, encode
from cardhall.envs.records.format import Record, Records
from cardhall.envs.records.replaying import Playback


@dataclass(eq=False)
class Steps:
    observations: Floats  # (steps + 1, size)
    masks: NDArray[np.int8]  # (steps + 1, actions)
    actions: Ints  # (steps,)
    rewards: Floats  # (steps,)
    terminations: Bools  # (steps,)
    truncations: Bools  # (steps,)


@dataclass(frozen=True)
class Episode:
    record: Record
    number: int  # of the record, from 0
    seat: int
    encoding: Encoding[Any]
    steps: Steps

    @property
    def player(self) -> str:
        return self.record.names[self.seat] if self.seat < len(self.record.names) else ""


def episodes(records: Records, options: dict[str, Any]) -> Iterator[Episode]:
    """By record and then by seat, in constant memory. A seat without a whole step has none."""
    for number, (record, encoding, seats) in enumerate(encode(records, options, _steps_by_seat)):
        for seat, steps in enumerate(seats):
            if len(steps.actions):
                yield Episode(record, number, seat, encoding, steps)


def _steps_by_seat(playback: Playback, encoding: Encoding[Any]) -> list[list[Steps]]:
    by_record = decisions_of(playback, encoding)
    steps: list[list[Steps]] = [[] for _ in by_record]
    for seat in range(encoding.rules.players):
        view, finished = playback.engine.view(seats=seat), playback.engine.done
        observations, masks = encoding.observe(view), encoding.mask(view)
        for row, decisions in enumerate(by_record):
            own = take_rows(decisions, where_true(decisions.seats == seat))
            # In an unfinished game, what follows a seat's last move shows only at its next turn.
            shown = slice(row, row + int(finished[row] or view.to_move[row]))
            steps[row].append(_steps(own, observations[shown], masks[shown]))
    return steps


def _steps(own: Decisions, last_observation: Floats, last_mask: NDArray[np.int8]) -> Steps:
    """The last observation and mask have one row, or none if the last move led to no state."""
    observations = np.concatenate((own.observations, last_observation))
    count = max(len(observations) - 1, 0)
    terminations = own.terminals[:count]
    truncations = (np.arange(count) == count - 1) & ~terminations
    masks = np.concatenate((own.masks, last_mask))
    return Steps(
        observations, masks, own.actions[:count], own.rewards[:count], terminations, truncations
    )
