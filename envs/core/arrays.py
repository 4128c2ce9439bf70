"""Array types, and dataclasses whose arrays have one row per game."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardhall.support.errors import InputError, brief

Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.floating[Any]]
Records: TypeAlias = NDArray[Any]  # of a `record_type`
Record: TypeAlias = Any  # one of those, whose fields read as attributes
FLAG = np.int8  # for an array of booleans inside a record, which numba lacks

_Rows = TypeVar("_Rows", bound=Any)


class OwnsArrays:
    """For an object that writes to its arrays, which joblib and Ray hand over read-only."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            is_read_only = isinstance(value, np.ndarray) and not value.flags.writeable
            vars(self)[name] = np.array(value) if is_read_only else value


def arrays_of(record: Any) -> dict[str, NDArray[Any]]:
    """The array fields of a dataclass, by name."""
    values = {field.name: getattr(record, field.name) for field in fields(record) if field.init}
    return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def take_rows(record: _Rows, rows: Ints) -> _Rows:
    """A copy of a dataclass that holds only the given rows of each array."""
    taken = {name: array.take(rows, axis=0) for name, array in arrays_of(record).items()}
    return replace(record, **taken)


def join_rows(records: Sequence[_Rows]) -> _Rows:
    """One dataclass with the rows of all of them, in order."""
    names = arrays_of(records[0])
    joined = {name: np.concatenate([getattr(each, name) for each in records]) for name in names}
    return replace(records[0], **joined)


def rotated(values: Floats, first: Ints) -> Floats:
    """Each row of (games, seats) round the table, from its column `first`."""
    seats = values.shape[1]
    return np.take_along_axis(values, (np.arange(seats) + first[:, None]) % seats, axis=1)


def as_array(values: Any) -> NDArray[Any]:
    """`np.asarray`, also for torch's tensors with a gradient, on a GPU or in bfloat16."""
    if type(values) is np.ndarray:
        return values
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        numpy_lacks_it = str(values.dtype).startswith(("torch.bfloat", "torch.float8"))
        return np.asarray(values.float() if numpy_lacks_it else values)
    if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
        values = [as_array(each) for each in values]
    return np.asarray(values)


def as_int64(name: str, given: object) -> Ints:
    """A user's whole numbers, in any shape. Arithmetic in their own type might overflow."""
    array = as_array(given)
    if array.dtype.kind not in "iu" and array.size:
        raise InputError(f"{name} must be whole numbers, not {brief(given)}")
    return array.astype(np.int64, copy=False)


def whole_numbers(name: str, given: object, length: int | None = None) -> Ints:
    """A user's vector in the one form that compiled loops take: contiguous, and of int64."""
    array = as_array(given)
    fits = array.ndim == 1 and (length is None or len(array) == length)
    if not fits or (array.dtype.kind not in "iu" and array.size):
        count = "" if length is None else f"{length} "
        raise InputError(f"{name} must be a list of {count}whole numbers, not {brief(given)}")
    return np.ascontiguousarray(array, np.int64)


def where_true(flags: Bools) -> Ints:
    """`np.flatnonzero` without its overhead, which shows in a small batch."""
    return flags.ravel().nonzero()[0]
