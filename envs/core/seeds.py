"""Randomness for dealing.

Every draw is a SplitMix64 hash of a game's seed and a counter. So a seed gives the same game in
any batch and on any NumPy version, which NumPy's own generators do not promise.
"""

import hashlib
import secrets
from collections.abc import Sequence
from math import prod
from numbers import Integral
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Ints
from cardhall.support.compiled import compiled, inlined
from cardhall.support.errors import InputError, brief, listed, whole_number

Seeds: TypeAlias = NDArray[np.uint64]
SeedLike: TypeAlias = int | Sequence[int] | Ints

MAX_SEED = 2**64 - 1
_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
# A shuffle uses the counters from 0 to 63; other draws have counters of their own.
_SEAT_DRAW, _NEXT_GAME_DRAW = 64, 65


def game_seeds(seed: SeedLike | None, games: int) -> Seeds:
    """One seed per game: as given, or `seed`, `seed + 1`, ... from a single number."""
    if seed is None:
        seed = secrets.randbits(64)
    if isinstance(seed, np.ndarray) and seed.dtype == np.uint64 and seed.shape == (games,):
        return seed.astype(np.uint64)
    if isinstance(seed, Integral | float | str):
        return np.uint64(checked_seed(seed)) + np.arange(games, dtype=np.uint64)
    return np.array([checked_seed(each) for each in listed("seed", seed, games)], np.uint64)


def checked_seed(seed: object) -> int:
    return whole_number("seed", seed, 0, MAX_SEED)


def derive_seed(seed: int, *purpose: str | int) -> int:
    """A seed for one purpose, from which neither `seed` nor its other offspring can be computed."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), "little")


def next_seeds(seeds: Seeds) -> Seeds:
    """The seed of the game that follows each game at its table."""
    return _draws(np.ascontiguousarray(seeds), _NEXT_GAME_DRAW)


def random_below(seeds: Seeds, bound: int | Ints) -> Ints:
    """One number per game from 0 to `bound` - 1, independent of its shuffle."""
    draws: Ints = (_draws(np.ascontiguousarray(seeds), _SEAT_DRAW) >> np.uint64(1)).view(np.int64)
    return draws % bound


@inlined
def draw_below(seed: np.uint64, bound: int) -> int:
    """`random_below` for one game."""
    return int(np.int64(_draw(seed, _SEAT_DRAW) >> np.uint64(1))) % bound


def shuffled(seeds: Seeds, shape: tuple[int, ...], keep: Ints | None = None) -> Ints:
    """(games, *shape): the last axis counts from 0 in random order, for up to 64 numbers a game.

    Numbers whose bits are not in the mask `keep` come last.
    """
    seeds = np.ascontiguousarray(seeds, np.uint64)
    if seeds.ndim != 1 or not 0 < shape[-1] <= 64:
        raise InputError(f"cannot shuffle {brief(shape)} with seeds of shape {seeds.shape}")
    keys = np.empty((len(seeds), *shape), np.int64)
    _write_keys(seeds, keys.reshape(len(seeds), prod(shape[:-1]), shape[-1]))
    if keep is not None:
        keys |= (~keep[..., None] >> np.arange(shape[-1]) & 1) << 62
    keys.sort()
    keys &= 63
    return keys


@compiled
def _write_keys(seeds: Seeds, keys: Ints) -> None:
    """Sorting keys that carry their number in the low bits is several times faster than argsort."""
    games, piles, size = keys.shape
    for game in range(games):
        for pile in range(piles):
            for number in range(size):
                draw = _draw(seeds[game], pile * size + number)
                keys[game, pile, number] = np.int64(draw >> np.uint64(2)) & ~63 | number


@compiled
def _draws(seeds: Seeds, counter: int) -> Seeds:
    draws = np.empty(len(seeds), np.uint64)
    for game in range(len(seeds)):
        draws[game] = _draw(seeds[game], counter)
    return draws


@inlined
def _draw(seed: np.uint64, counter: int) -> np.uint64:
    return _mix(_mix(seed + _GOLDEN_GAMMA) + np.uint64(counter + 1) * _GOLDEN_GAMMA)


@inlined
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)
