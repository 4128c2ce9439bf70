"""Memory for large batches, and for the compiled loops over them."""

from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cardhall.support.errors import InputError

_Array = TypeVar("_Array", bound=np.ndarray[Any, Any])
_SURELY_FITS = 2**26
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def require_memory(games: int, bytes_per_game: int) -> None:
    """Refuse a batch that cannot fit, before any of it is allocated."""
    if lack := memory_lacking(games * bytes_per_game):
        raise InputError(f"a batch of {games:,} games needs {lack}")


def memory_lacking(needed: int) -> str:
    """The memory needed and available, for an error message. Empty if that many bytes fit."""
    if needed <= _SURELY_FITS or needed <= (available := _available_bytes()):
        return ""
    return f"{needed / 1e9:,.1f} GB of memory, but {available / 1e9:,.1f} GB is available"


def keep_temporaries_mapped() -> None:
    """Stops glibc from returning a large batch's temporaries to the system after every step.

    Faulting them back in costs a fifth of the time. glibc keeps blocks up to the size of the
    largest that it has seen freed, to a limit of 32 MB; this one is never touched, so it is free.
    """
    np.empty(31 * 2**20, np.uint8)


def borrowed(array: _Array) -> _Array:
    """The same array, whose references compiled code does not count, as that is slow in a loop.

    The array must outlive it: take an argument, a record's field, or borrow anew in each round.
    """
    return array


def local_record(record_type: np.dtype[Any]) -> Any:
    """A record on a compiled function's stack: uninitialised, and gone when the call ends."""
    return np.zeros(1, record_type)[0]


def _available_bytes() -> int:
    import psutil

    available = int(psutil.virtual_memory().available)
    limit = _CONTAINER_LIMIT.read_text().strip() if _CONTAINER_LIMIT.exists() else ""
    return min(available, int(limit)) if limit.isdigit() else available
