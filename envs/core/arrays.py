"""Array types, records whose arrays have one row per game, and code that runs on one row too.

A NumPy call costs about a microsecond however small its arrays are, while arithmetic on a NumPy
scalar costs a tenth of that. So the engines' hot paths use little but operators and indexing, and
the very same lines run on a batch or, given a scalar index, on one game. `choose`, `any_true` and
`rows_where` stand in for the few NumPy calls that would spoil that.
"""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]

_Record = TypeVar("_Record", bound=Any)


def arrays_of(record: Any) -> dict[str, NDArray[Any]]:
    """The array fields of a dataclass, by name."""
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def take_rows(record: _Record, rows: Ints) -> _Record:
    """A copy of a dataclass that holds only the given rows of each array."""
    taken = {name: array.take(rows, axis=0) for name, array in arrays_of(record).items()}
    return replace(record, **taken)


def join_rows(records: Sequence[_Record]) -> _Record:
    """One dataclass with the rows of all of them, in order."""
    names = arrays_of(records[0])
    joined = {name: np.concatenate([getattr(each, name) for each in records]) for name in names}
    return replace(records[0], **joined)


def zero_rows(games: int, *shape: int, dtype: type = np.int64) -> Any:
    return np.zeros((games, *shape), dtype)


def where_true(flags: Bools) -> Ints:
    """`np.flatnonzero` without its overhead, which shows in a small batch."""
    return flags.ravel().nonzero()[0]


def choose(flags: Any, if_true: Any, if_false: Any) -> Any:
    if isinstance(flags, np.ndarray):
        return np.where(flags, if_true, if_false)
    return if_true if flags else if_false


def any_true(flags: Any) -> bool:
    return bool(np.count_nonzero(flags) if isinstance(flags, np.ndarray) else flags)


def rows_where(flags: Any, *arrays: Any) -> list[Any] | None:
    """The flagged rows of each array, or None if there are none."""
    if not isinstance(flags, np.ndarray):
        return list(arrays) if flags else None
    rows = where_true(flags)
    if not len(rows):
        return None
    return [array if len(rows) == len(flags) else array[rows] for array in arrays]
