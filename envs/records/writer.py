"""Appends records to a file, so that a crash loses none that was finished."""

import io
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from cardhall.support.errors import InputError
from cardhall.support.files import user_path, writing
from cardhall.support.json_lines import MAX_LENGTH


class Writer:
    """Holds no file open, so it needs no closing, and an env that has one can still be copied."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = user_path(path).absolute()
        with writing(path), self.path.open("a+b") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - MAX_LENGTH, 0))
            tail = file.read()
            self._check_ending(tail)
            if tail and not tail.endswith(b"\n"):
                file.write(b"\n")

    def write(self, *records: Mapping[str, Any]) -> None:
        """A record that cannot be written whole leaves nothing of itself in the file."""
        self.write_lines(map(as_line, records))

    def write_lines(self, lines: Iterable[bytes]) -> None:
        with writing(self.path), self.path.open("ab", buffering=0) as file:
            for line in lines:
                # One write a record: a kill falls between two, and other writers do not mix in.
                if (written := file.write(line)) < len(line):
                    self._take_back(file, written)

    def _take_back(self, file: io.FileIO, written: int) -> None:
        """Removes the start of a record that was cut short, and raises the reason."""
        start = file.tell() - written
        try:
            file.write(b" ")  # only the next write tells why the last one stopped
            raise OSError("the write was cut short")
        finally:
            if file.seek(0, os.SEEK_END) == start + written:
                file.truncate(start)
            else:  # another writer's record follows, and must stay
                with self.path.open("r+b") as in_place:
                    in_place.seek(start)
                    in_place.write(b" " * written)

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
    line = json.dumps(record, separators=(",", ":"))
    if len(line) >= MAX_LENGTH:
        raise InputError(f"a record must be shorter than {MAX_LENGTH:,} characters")
    return f"{line}\n".encode()
