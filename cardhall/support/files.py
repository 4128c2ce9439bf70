"""Paths as users give them, and files that are written whole or not at all."""

import os
from pathlib import Path

from cardhall.support.errors import InputError, brief


def user_path(path: object) -> Path:
    """With `~` expanded where it can be; `Path.expanduser` raises where it cannot."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected a path, not {brief(path)}")
    return Path(os.path.expanduser(path))  # noqa: PTH111


def write_atomically(path: Path, data: bytes) -> None:
    """A crash leaves the old file or the new one, never a part of either."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
