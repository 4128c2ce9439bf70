"""Sets of small numbers as bit masks, one by one and in bulk."""

from collections.abc import Iterable

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.compiled import inlined

_FLAGS = (np.arange(256)[:, None] >> np.arange(8) & 1).astype(np.float32)  # by byte


def mask_of(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def members(mask: int | np.integer) -> list[int]:
    """The set bits of one mask, lowest first."""
    whole = int(mask)
    return [bit for bit in range(whole.bit_length()) if whole >> bit & 1]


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
    for byte in range((width + 7) // 8):
        for bit in range(8):  # copying from a table compiles to one vector move
            out.flat[start + 8 * byte + bit] = _FLAGS[mask >> 8 * byte & 255, bit]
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
