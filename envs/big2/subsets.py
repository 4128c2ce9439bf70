"""Finds the sets that a hand contains, without looking at the other 18,850 or so.

For five-card sets, a hand is seven bytes. For each byte and each of its values, a table holds a bit
string of the sets that need no card which that byte lacks. The AND of the seven is the hand's sets.
"""

from functools import cache

import numpy as np

from cardhall.envs.big2.sets import DIAMONDS, FIRST_FIVE, all_sets
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints, where_true

_BYTE_SHIFTS, _BYTE_ROWS = 8 * np.arange(7)[:, None], 256 * np.arange(7)[:, None]
_BLOCK_WORDS = 4096

# Five-card sets fall into 26 families: 9 runs of five ranks, 4 suits, and 13 ranks held at least
# three times. A hand is searched only for the families of which it has enough cards.
_RUNS = (DIAMONDS & 0xFFFFF) << 4 * np.arange(9)[:, None]
_GROUPS = np.concatenate((DIAMONDS << np.arange(4), 15 << 4 * np.arange(13)))[:, None]
_NEEDED = np.repeat([5, 3], [13, 13]).astype(np.uint8)[:, None]
_FAMILY_BITS = 21 * 64  # room for the largest family, a suit's 1,287 flushes


def pairs_and_triples_within(hands: Ints) -> tuple[Ints, Ints]:
    """Each pair's and triple's hand, and its move."""
    # Adding neighbouring bits twice leaves each rank's count in its own four bits.
    counts = hands - (hands >> 1 & 5 * DIAMONDS)
    counts = (counts & 3 * DIAMONDS) + (counts >> 2 & 3 * DIAMONDS)
    places = bits.set_positions((counts >> 1 | counts >> 2) & DIAMONDS)
    holders, shifts = places >> 6, places & 63
    moves = _sets_of_one_rank().take(4 * shifts + (hands[holders] >> shifts & 15), axis=0).ravel()
    found = where_true(moves != 0)
    return holders[found >> 4], moves[found]


def fives_within(hands: Ints) -> tuple[Ints, Ints]:
    """The five-card sets in the hands, in no order: each one's hand, and its move."""
    families, holders = _families_held(hands)
    if not len(holders):
        return holders, holders
    table, members = _family_tables()
    rows = _rows(hands[holders]) + 7 * 256 * families
    places = bits.set_positions(_within(table, rows), very_sparse=True)
    search = places // _FAMILY_BITS
    return holders[search], members.take(places + (families[search] - search) * _FAMILY_BITS)


def _families_held(hands: Ints) -> tuple[Ints, Ints]:
    # Folding each rank's four bits onto its diamond leaves one bit for every rank held.
    ranks = hands | hands >> 2
    ranks |= ranks >> 1
    held = np.bitwise_count(np.concatenate((ranks & _RUNS, hands & _GROUPS)))
    places = where_true(held >= _NEEDED)
    families = places // max(len(hands), 1)  # several times quicker than `divmod`
    return families, places - families * len(hands)


def _rows(hands: Ints) -> Ints:
    """(7, hands): where each byte of each hand is found in a table."""
    rows: Ints = hands >> _BYTE_SHIFTS
    rows &= 255
    rows += _BYTE_ROWS
    return rows


def _within(table: Ints, rows: Ints) -> Ints:
    # In blocks, so that the seven strings are still in the cache when they are combined.
    found = np.empty((rows.shape[1], table.shape[1]), np.int64)
    block = _BLOCK_WORDS // table.shape[1]
    for start in range(0, len(found), block):
        strings = table.take(rows[:, start : start + block], axis=0, mode="wrap")
        np.bitwise_and.reduce(strings, out=found[start : start + block])
    return found


def _byte_table(sets: Ints, width: int) -> Ints:
    """(7 * 256, width / 64) words: by byte and value, the `sets` that it does not rule out."""
    does_without = np.zeros((57, width), np.bool_)  # by card; the last row is all real sets
    does_without[:, : len(sets)] = ~bits.unpack(sets, 57).T
    words = np.packbits(does_without, axis=1, bitorder="little").view(np.int64)
    table = np.broadcast_to(words[-1], (7, 1, width // 64))
    for bit in range(8):
        table = np.concatenate((table & words[bit:56:8, None], table), axis=1)
    return table.reshape(7 * 256, -1)


@cache
def _sets_of_one_rank() -> Ints:
    """(16 * rank + suits, 16): the pairs and triples among those cards, padded with zeros."""
    rank, suits = np.divmod(np.arange(13 * 16)[:, None], 16)
    parts = np.arange(16)
    is_set = (parts & suits == parts) & np.isin(np.bitwise_count(parts), (2, 3))
    moves: Ints = (all_sets().find(parts << 4 * rank) * is_set).astype(np.uint8)
    return moves


@cache
def _family_tables() -> tuple[Ints, Ints]:
    """The byte tables of all families end to end, and each family's moves."""
    fives = all_sets().cards[FIRST_FIVE:]
    families, holders = _families_held(fives)
    # A straight flush is in a run and in a suit. Keeping its first family lists it once.
    family_of = families[np.unique(holders, return_index=True)[1]]
    members = np.zeros((len(_NEEDED), _FAMILY_BITS), np.int64)
    tables = []
    for family, row in enumerate(members):
        own = np.flatnonzero(family_of == family)
        row[: len(own)] = FIRST_FIVE + own
        tables.append(_byte_table(fives[own], _FAMILY_BITS))
    return np.concatenate(tables), members
