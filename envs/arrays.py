"""Array types, and records whose arrays all have one row per game."""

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


def where_true(flags: Bools) -> Ints:
    """`np.flatnonzero` without its overhead, which shows in a batch of one."""
    return flags.ravel().nonzero()[0]
