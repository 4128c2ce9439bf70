"""Appends records to a file, so that a crash loses none that was finished."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from cardhall.support.errors import InputError
from cardhall.support.files import user_path
from cardhall.support.json_lines import MAX_LENGTH


class Writer:
    """Holds no file open, so it needs no closing, and an env that has one can still be copied."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = user_path(path).absolute()
        try:
            with self.path.open("a+b") as file:
                file.seek(max(file.seek(0, os.SEEK_END) - MAX_LENGTH, 0))
                tail = file.read()
                self._check_ending(tail)
                if tail and not tail.endswith(b"\n"):
                    file.write(b"\n")
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror or error}") from None

    def write(self, *records: Mapping[str, Any]) -> None:
        self.write_lines(map(as_line, records))

    def write_lines(self, lines: Iterable[bytes]) -> None:
        # One write a record: a kill falls between two, and other writers do not mix in. With no
        # buffer at all, a write that a full disk cuts short would pass in silence.
        with self.path.open("ab") as file:
            for line in lines:
                file.write(line)
                file.flush()

    def _check_ending(self, tail: bytes) -> None:
        """New lines after a cut-off one, an array or another encoding could not be read back."""
        last_line = tail.rstrip().rpartition(b"\n")[2]
        try:
            fits = not last_line or isinstance(json.loads(last_line.decode("utf-8-sig")), dict)
        except (ValueError, RecursionError):
            fits = False
        if not fits:
            raise InputError(
                f"{self.path} does not end with a whole record on one line of UTF-8; "
                "mend its last line, or choose another file"
            )


def as_line(record: Mapping[str, Any]) -> bytes:
    return f"{json.dumps(record, separators=(',', ':'))}\n".encode()
