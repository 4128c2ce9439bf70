"""Sets of small numbers as bit masks, one by one and in bulk."""

from collections.abc import Iterable, Sequence

import numpy as np

from cardhall.envs.arrays import Bools, Floats, Ints, where_true

_BYTE_AS_FLOATS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)


def mask_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def members(mask: int | np.integer) -> list[int]:
    """The set bits of one mask, lowest first."""
    return [bit for bit in range(int(mask).bit_length()) if int(mask) >> bit & 1]


def count(masks: Ints) -> Ints:
    """How many bits each mask has, as a type that is safe to subtract."""
    return np.bitwise_count(masks).astype(np.int64)


def lowest_bit(masks: Ints) -> Ints:
    # Negation flips every bit above the lowest set one, so the two share only that bit.
    return masks & -masks


def unpack(masks: Ints, width: int) -> Bools:
    """Each mask as `width` flags along a new last axis."""
    as_bytes = np.ascontiguousarray(masks, np.int64)[..., None].view(np.uint8)
    return np.unpackbits(as_bytes, axis=-1, count=width, bitorder="little").view(np.bool_)


def pack(flags: Bools | Floats) -> Ints:
    """The inverse of `unpack`."""
    packed = np.packbits(flags != 0, axis=-1, bitorder="little")
    as_bytes = np.zeros((*packed.shape[:-1], 8), np.uint8)
    as_bytes[..., : packed.shape[-1]] = packed
    return as_bytes.view(np.int64)[..., 0]


def set_positions(words: Ints) -> Ints:
    """Where the set bits lie in a sparse, contiguous array read as one long string of bits."""
    as_bytes = words.view(np.uint8).ravel()
    if len(as_bytes) < 2048:
        return where_true(np.unpackbits(as_bytes, bitorder="little").view(np.bool_))
    # Most bytes are empty, so in a long array it pays to find the others before unpacking.
    busy = where_true(as_bytes != 0)
    found = where_true(np.unpackbits(as_bytes[busy], bitorder="little").view(np.bool_))
    return busy[found >> 3] << 3 | found & 7


class BitString:
    """Lays masks of fixed widths end to end and writes every bit as a float 0 or 1.

    Packing first lets one table lookup write eight floats, which comes close to the speed of
    filling the array with a constant.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        starts = np.cumsum([0, *widths])
        self._bytes = int(starts[-1]) // 8
        if starts[-1] % 8:
            raise ValueError("the widths must add up to whole bytes")
        overlaps = [
            [i for i in range(len(widths)) if starts[i] < bit + 64 and starts[i + 1] > bit]
            for bit in range(0, starts[-1], 64)
        ]
        # Repeating a word's last mask pads the lists harmlessly, because x | x is x.
        depth = max(map(len, overlaps))
        self._source = np.array([(row + row[-1:] * depth)[:depth] for row in overlaps]).T
        shifts = (starts[self._source] - 64 * np.arange(len(overlaps)))[..., None]
        self._left, self._right = np.maximum(shifts, 0), np.maximum(-shifts, 0)

    def write(self, masks: Ints, out: Floats) -> None:
        """Expand `masks` (widths, games) into the contiguous `out` (games, bits)."""
        parts = masks.take(self._source, axis=0)
        parts <<= self._left
        parts >>= self._right
        words = np.ascontiguousarray(np.bitwise_or.reduce(parts).T)
        as_bytes = words.view(np.uint8)[:, : self._bytes]
        # "wrap" changes no index here, but the default mode would write through a buffer.
        _BYTE_AS_FLOATS.take(as_bytes, 0, out.reshape(len(out), self._bytes, 8), "wrap")
