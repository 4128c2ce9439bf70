"""Sets of small numbers as bit masks, one by one and in bulk."""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import accumulate
from operator import lshift, or_
from typing import Any

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.compiled import inlined, write_eight_flags

_BLOCK_FLOATS = 2**16  # written at a time, so that they and their indices stay in the cache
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


@inlined
def lowest_member(mask: int) -> int:
    """The place of the lowest set bit of one mask, which is not empty."""
    return ((mask & -mask) - 1).bit_count()


@inlined
def write_flags(out: Floats, start: int, mask: int, width: int) -> int:
    """Writes a mask as `width` floats into the contiguous `out`, and returns where they end.

    It writes eight at a time, so up to seven more after them must be in `out` and be written later.
    """
    for first in range(0, width, 8):
        write_eight_flags(out, start + first, mask >> first)
    return start + width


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


class BitString:
    """Lays masks of fixed widths end to end and writes every bit as a float 0 or 1.

    Packing first lets one table lookup write eight floats, which comes close to the speed of
    filling the array with a constant.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        *self._starts, bits = accumulate(widths, initial=0)
        self._bytes, self._block = bits // 8, _BLOCK_FLOATS // bits
        # For each 64-bit word: the masks that reach into it, and how far each must shift left.
        self._words = [
            [
                (i, start - first)
                for i, start in enumerate(self._starts)
                if -widths[i] < start - first < 64
            ]
            for first in range(0, bits, 64)
        ]

    def write(self, masks: Sequence[Any], out: Floats, tail: Floats | None = None) -> None:
        """Expand one array or scalar for each width into the contiguous `out` ([games,] bits).

        `tail` (numbers, [games]) replaces the last columns, while they are still in the cache.
        """
        if out.ndim == 1:
            whole = sum(map(lshift, map(int, masks), self._starts))
            as_bytes = np.frombuffer(whole.to_bytes(self._bytes, "little"), np.uint8)
            _expand(as_bytes, out)
            if tail is not None:
                out[-len(tail) :] = tail
            return
        words = np.empty((len(out), len(self._words)), np.int64)
        for column, parts in zip(words.T, self._words, strict=True):
            shifted = (masks[i] << by if by >= 0 else masks[i] >> -by for i, by in parts)
            column[:] = reduce(or_, shifted)
        as_bytes = words.view(np.uint8)[:, : self._bytes]
        for start in range(0, len(out), self._block):
            block = slice(start, start + self._block)
            _expand(as_bytes[block], out[block])
            if tail is not None:
                out[block, -len(tail) :] = tail[:, block].T


def _expand(as_bytes: Ints, out: Floats) -> None:
    # "wrap" changes no index here, but the default mode would write through a buffer.
    _BYTE_AS_FLOATS.take(as_bytes, 0, out.reshape(*as_bytes.shape, 8), "wrap")
