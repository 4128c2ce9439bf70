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
    return _draws(seeds, _NEXT_GAME_DRAW)


def random_below(seeds: Seeds, bound: int | Ints) -> Ints:
    """One number per game from 0 to `bound` - 1, independent of its shuffle."""
    draws: Ints = (_draws(seeds, _SEAT_DRAW) >> np.uint64(1)).view(np.int64)
    return draws % bound


@inlined
def next_seed(seed: np.uint64) -> np.uint64:
    """`next_seeds` for one game."""
    return _draw(seed, _NEXT_GAME_DRAW)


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
    piles = len(seeds), prod(shape[:-1])
    kept = np.broadcast_to(-1 if keep is None else keep, (len(seeds), *shape[:-1]))
    orders = np.empty((*piles, shape[-1]), np.int64)
    _shuffle_all(seeds, np.array(kept, np.int64, order="C").reshape(piles), orders)
    return orders.reshape(len(seeds), *shape)


@compiled
def shuffle(seed: np.uint64, pile: int, keep: int, keys: Ints, order: Ints) -> None:
    """`shuffled` for one pile of one game, into `order`. `keys` is working room of that size."""
    size = len(order)
    for number in range(size):
        draw = np.int64(_draw(seed, pile * size + number) >> np.uint64(2))
        keys[number] = draw & ~63 | number | (~keep >> number & 1) << 62
    # Counting the smaller keys takes no branch, and so is quicker than sorting so few.
    for number in range(size):
        place = 0
        for other in range(size):
            place += keys[other] < keys[number]
        order[place] = number


@compiled
def _shuffle_all(seeds: Seeds, keep: Ints, orders: Ints) -> None:
    keys = np.empty(orders.shape[2], np.int64)
    for game in range(len(seeds)):
        for pile in range(orders.shape[1]):
            shuffle(seeds[game], pile, keep[game, pile], keys, orders[game, pile])


def _draws(seeds: Seeds, counter: int) -> Seeds:
    draws = np.array(seeds, np.uint64)
    _replace_by_draws(draws, counter)
    return draws


@compiled
def _replace_by_draws(seeds: Seeds, counter: int) -> None:
    for game in range(len(seeds)):
        seeds[game] = _draw(seeds[game], counter)


@inlined
def _draw(seed: np.uint64, counter: int) -> np.uint64:
    return _mix(_mix(seed + _GOLDEN_GAMMA) + np.uint64(counter + 1) * _GOLDEN_GAMMA)


@inlined
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ value >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ value >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return value ^ value >> np.uint64(31)
