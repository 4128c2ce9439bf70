"""Paths as users give them, and files that are written whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cardhall.support.errors import InputError, WriteError, brief


def user_path(path: object) -> Path:
    """With `~` expanded where it can be; `Path.expanduser` raises where it cannot."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"expected a path, not {brief(path)}")
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    """Names `path` in any failure of the block to write. The system's own error names no file."""
    try:
        yield
    except WriteError:
        raise
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def write_atomically(path: Path, data: bytes | Iterable[bytes]) -> None:
    """A crash or a `WriteError` leaves the old file or the new one, never a part of either."""
    target = Path(os.path.realpath(path))  # a link stays a link
    partial = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    with writing(path):
        try:
            with partial.open("xb") as file:
                file.writelines([data] if isinstance(data, bytes) else data)
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # there may be no old file, or a disk without permissions
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
