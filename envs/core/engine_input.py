"""Checks what an engine is given: which games, which seats, which moves and which options."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from cardhall.envs.core.arrays import Ints, as_array, where_true
from cardhall.support.compiled import compiled
from cardhall.support.errors import InputError, brief, nearest, unknown, whole_number

_INT64 = np.dtype(np.int64)


def checked_games(games: Any, batch: int, distinct: bool) -> Ints:
    """Indices, from an index, indices or a boolean mask."""
    usual = type(games) is np.ndarray and games.ndim == 1 and games.dtype == _INT64
    if usual and games.flags.carray and _ascend_below(games, batch):
        return cast(Ints, games)
    chosen = np.atleast_1d(as_array(games))
    if chosen.dtype == np.bool_ and chosen.shape == (batch,):
        return where_true(chosen)
    if not chosen.size:
        return np.zeros(0, np.int64)
    _check_indices("games", chosen, batch)
    if distinct and len(np.unique(chosen)) < len(chosen):
        raise InputError("games names a game twice")
    return np.ascontiguousarray(chosen, np.int64)


def checked_seats(seats: int | Ints, games: Ints, players: int) -> Ints:
    if np.ndim(seats) == 0:
        return np.full(len(games), whole_number("seats", seats, 0, players - 1))
    given = np.asarray(seats)
    if given.shape != games.shape:
        raise InputError(f"expected one seat, or one for each of {len(games)} games")
    _check_indices("seats", given, players)
    return given.astype(np.int64)


def checked_moves(moves: Sequence[int] | Ints, games: Ints) -> Ints:
    try:
        array = as_array(moves)
    except ValueError:  # a ragged list
        array = np.array(None)
    if array.shape != games.shape or (array.size and array.dtype.kind not in "iu"):
        raise InputError(
            f"expected one whole-number move for each of {len(games)} games, not {brief(moves)}"
        )
    return np.ascontiguousarray(array, np.int64)


def known_options(options: object, known: tuple[str, ...]) -> dict[str, Any]:
    """Wrappers and conformance tests pass options of their own, so only a likely slip fails."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise InputError(f"options must be a dict, not {brief(options)}")
    for name in options:
        if name not in known and name != "options":  # PettingZoo's api_test passes "options"
            error = unknown("reset option", name, known)
            if nearest(name, known):
                raise error
            warnings.warn(f"ignoring {error}", stacklevel=4)
    return {name: value for name, value in options.items() if name in known and value is not None}


def _check_indices(name: str, indices: Ints, bound: int) -> None:
    whole = indices.ndim == 1 and indices.dtype.kind in "iu"
    if not whole or (len(indices) and (indices.min() < 0 or indices.max() >= bound)):
        raise InputError(f"{name} must be indices from 0 to {bound - 1}, not {brief(indices)}")


@compiled
def _ascend_below(indices: Ints, bound: int) -> bool:
    last = -1
    for index in indices:
        if index <= last:
            return False
        last = index
    return last < bound
