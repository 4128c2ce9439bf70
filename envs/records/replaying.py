"""Plays records through an engine, many at a time, and checks every move."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from cardhall.envs.core.arrays import Ints, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.registry import Fields
from cardhall.envs.core.view import View
from cardhall.envs.records.format import OneRecord, Record, Records, read, recording_of
from cardhall.support.errors import IllegalMoveError, InputError, brief, whole_number

_BATCH = 1024
_BATCH_CHARACTERS = 2**23
_Result = TypeVar("_Result")


class Playback:
    """Records of one game under one set of rules, dealt side by side."""

    def __init__(self, records: Sequence[Record]) -> None:
        self.records, self.game = records, records[0].game
        self.engine: Engine[Any, Any] = self.game.engine(len(records), records[0].rules, seed=0)
        self._lengths = np.array([len(record.moves) for record in records])
        try:
            self.engine.reset(options=[record.opening for record in records])
        except InputError as error:
            raise InputError(f"{records[0].source}: {error}") from None

    def turns(self) -> Iterator[tuple[Ints, View, Ints]]:
        """Before each turn is played: the records that have it, their views and their moves.

        An error names the first record, so it is right only for a playback of one.
        """
        for turn in range(self._lengths.max()):
            rows = where_true(self._lengths > turn)
            view = self.engine.view(rows)
            texts = [self.records[i].moves[turn] for i in rows.tolist()]
            try:
                moves = np.array([view.parse_move(text, row) for row, text in enumerate(texts)])
                self.engine.check(moves, rows)
            except InputError as error:
                cause = error.reason if isinstance(error, IllegalMoveError) else error
                place = f"{self.records[0].source}, move {turn + 1} ({brief(texts[0])})"
                raise InputError(f"{place}: {cause}") from None
            yield rows, view, moves
            self.engine.advance(moves, rows)


def replay(records: Records) -> Iterator[tuple[Record, Fields]]:
    """Each record with its outcome, in order and in constant memory, up to the first fault."""
    return for_each(records, _outcomes)


def restore(record: OneRecord, moves: int | None = None) -> Engine[Any, Any]:
    """An engine with the recorded game, after its first `moves` moves or after all."""
    record = record if isinstance(record, Record) else Record.of(record)
    if moves is not None:
        record = replace(
            record, moves=record.moves[: whole_number("moves", moves, 0, len(record.moves))]
        )
    playback = Playback([record])
    for _ in playback.turns():
        pass
    return playback.engine


def for_each(
    records: Records, work: Callable[[Playback], list[_Result]], at_once: int = _BATCH
) -> Iterator[tuple[Record, _Result]]:
    """`work` takes a playback to its end, and has a result for each of its records."""
    for batch in _batches(read(records), at_once):
        yield from _until_fault(batch, work)


def _batches(records: Iterator[Record], size: int) -> Iterator[list[Record]]:
    batch: list[Record] = []
    characters = 0
    try:
        for record in records:
            batch.append(record)
            characters += sum(map(len, record.moves))
            if len(batch) == size or characters > _BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
    except InputError:
        yield batch  # the records before an unreadable one still count
        raise
    yield batch


def _until_fault(
    batch: list[Record], work: Callable[[Playback], list[_Result]]
) -> Iterator[tuple[Record, _Result]]:
    groups: dict[tuple[str, Any], list[int]] = defaultdict(list)
    for index, record in enumerate(batch):
        groups[record.game.name, record.rules].append(index)
    results: dict[int, _Result] = {}
    try:
        for indices in groups.values():
            results.update(zip(indices, work(Playback([batch[i] for i in indices])), strict=True))
    except InputError:
        if len(batch) == 1:
            raise
        # Halving finds the first faulty record, at no more than twice the cost.
        yield from _until_fault(batch[: len(batch) // 2], work)
        yield from _until_fault(batch[len(batch) // 2 :], work)
    else:
        yield from ((record, results[index]) for index, record in enumerate(batch))


def _outcomes(playback: Playback) -> list[Fields]:
    recording, records = recording_of(playback.game), playback.records
    counts = np.zeros((len(records), max(len(record.moves) for record in records)), np.int32)
    for turn, (rows, view, _) in enumerate(playback.turns()):
        if recording.counts_moves:
            counts[rows, turn] = view.legal.counts
    outcome, seats = playback.engine.outcome(), playback.engine.seat.tolist()
    results: list[Fields] = [{"finished": False, "to_move": seat} for seat in seats]
    for row, index in enumerate(outcome.games.tolist()):
        results[index] = recording.result(outcome, row, records[index].bet)
    if recording.counts_moves:
        for result, record, each in zip(results, records, counts.tolist(), strict=True):
            result["legal_counts"] = each[: len(record.moves)]
    return results
