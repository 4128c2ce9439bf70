"""The search's transposition table: the solved values that positions share.

Over the Contester's stack, a value rises in a few steps from -1 to 1. An entry keeps those steps,
for one set of cards and one stack of the Bettor's.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Floats
from cardhall.support.compiled import compiled, inlined, record_type

NO_END = 2**31 - 1  # a stack that none reaches
SAME_VALUE = 1e-11  # a smaller rise is rounding
PAUSED = -1  # in place of an entry's start: the table needs `with_room` first

_ENTRY = record_type(cards=np.int64, bettor=np.int32, top=np.int32, start=np.int64)
_STEP = record_type(value=np.float64, stack=np.int32)
_COUNTS = record_type(
    entries=np.int64, steps=np.int64, most_entries=np.int64, steps_wanted=np.int64
)
_ENTRIES_PER_PAUSE = 30_000  # compiled code hears no Ctrl-C, so it comes back about once a second


class TranspositionTable(NamedTuple):
    entries: NDArray[Any]  # known from a stack of 0 to `top`; `cards` is 0 in a free slot
    steps: NDArray[Any]  # an entry's run from its `start`, up to one whose stack is NO_END
    counts: NDArray[Any]  # (1,)


def new_table() -> TranspositionTable:
    entries, steps, counts = np.zeros(1024, _ENTRY), np.zeros(8192, _STEP), np.zeros(1, _COUNTS)
    return with_room(TranspositionTable(entries, steps, counts))


def with_room(table: TranspositionTable) -> TranspositionTable:
    """The same entries, with room for more."""
    entries, steps, counts = table
    count = counts[0]
    if count.entries >= len(entries) // 2:
        entries = _moved(entries, np.zeros(2 * len(entries), _ENTRY))
    if count.steps_wanted > len(steps):
        steps = np.empty(2 * count.steps_wanted, _STEP)
        steps[: count.steps] = table.steps[: count.steps]
    count.most_entries = min(len(entries) // 2, count.entries + _ENTRIES_PER_PAUSE)
    return TranspositionTable(entries, steps, counts)


@inlined
def slot_of(entries: NDArray[Any], cards: int, bettor: int) -> int:
    """Where an entry is, or would go. Those with the same cards lie close, for the cache."""
    mixed = int(np.int64(cards) * 0x2545F4914F6CDD1D >> 24)
    last = len(entries) - 1
    slot = (mixed + bettor) & last
    while entries[slot].cards and (entries[slot].cards != cards or entries[slot].bettor != bettor):
        slot = (slot + (mixed >> 12 | 1)) & last
    return slot


@compiled
def extend(
    table: TranspositionTable, cards: int, bettor: int, known: int, rises: Floats, won: bool
) -> int:
    """Add the value's rises at each stack above `known` to an entry, and return its new start."""
    entries, steps, counts = table
    count = counts[0]
    entry = entries[slot_of(entries, cards, bettor)]
    count.steps_wanted = count.steps + known + len(rises) + 2
    if count.steps_wanted > len(steps) or count.entries >= count.most_entries:
        return PAUSED
    start = end = count.steps
    steps[end].stack, steps[end].value = 0, -1.0
    if entry.cards:
        while steps[entry.start + end - start + 1].stack != NO_END:
            end += 1
            steps[end] = steps[entry.start + end - start]
    else:
        count.entries += 1
    for place in range(len(rises)):
        if rises[place]:
            end += 1
            steps[end].stack = known + 1 + place
            steps[end].value = steps[end - 1].value + rises[place]
    entry.cards, entry.bettor = cards, bettor
    entry.start = start
    entry.top = known + len(rises)
    if won or steps[end].value > 1 - SAME_VALUE:
        steps[end].value = 1.0
        entry.top = NO_END
    steps[end + 1].stack = NO_END
    count.steps = end + 2
    return int(start)


@inlined
def step_at(steps: NDArray[Any], start: int, stack: int) -> int:
    """The step that holds a stack, looking from `start` on."""
    while steps[start + 1].stack <= stack:
        start += 1
    return start


@compiled
def _moved(entries: NDArray[Any], larger: NDArray[Any]) -> NDArray[Any]:
    for entry in entries:
        if entry.cards:
            larger[slot_of(larger, entry.cards, entry.bettor)] = entry
    return larger
