"""One attempt at a match on disk: JSON lines with checksums, which one process holds at a time."""

import json
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from cardhall.support.errors import InputError

Entry = dict[str, Any]

_HEADERS = {b'{"kind": "unfinished match", "format": %d}\n' % each: each for each in (1, 2)}
_DAYS_KEPT = 90


class Lock:
    """A process that dies holds nothing."""

    def __init__(self, journals: Path, name: str) -> None:
        from filelock import FileLock  # slow to import

        self._lock = FileLock(journals.with_name("locks") / f"{name}.lock", blocking=False)

    def take(self) -> bool:
        """Returns False if another holds it. Where none can be made, nobody can hold one."""
        from filelock import Timeout

        try:
            Path(self._lock.lock_file).parent.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except OSError as error:
            return not isinstance(error, Timeout)
        return True

    def release(self, for_good: bool = False) -> None:
        self._lock.release()
        if for_good:
            with suppress(OSError):
                Path(self._lock.lock_file).unlink()


class JournalFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock: Lock | None = None

    def take(self) -> bool:
        self._lock = self._lock or Lock(self.path.parent, self.path.stem)
        return self._lock.take()

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock is not None:
            lock.release(for_good=not self.path.exists())

    @property
    def format(self) -> int:
        with self.path.open("rb") as file:
            if (header := file.readline()) not in _HEADERS:
                raise self._damaged(", or from a later cardhall")
        return _HEADERS[header]

    def entries(self, key: str | None = None) -> Iterator[Entry]:
        """Those of one match, or all. A kill may have cut the last line short."""
        with self.path.open("rb") as file:
            for number, line in enumerate(file, 1):
                if number > 1 and line.endswith(b"\n"):
                    digest, _, text = line[:-1].removesuffix(b"]").partition(b",")
                    if digest != _checksum(text):
                        raise self._damaged(f" on line {number}")
                    if key is None or text.startswith(b'{"contest":"%b"' % key.encode()):
                        yield json.loads(text)

    def drop_cut_line(self) -> None:
        with self.path.open("r+b") as file:
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))

    def append(self, entries: Sequence[Entry]) -> None:
        if not self.path.exists():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            _forget_old_matches(self.path.parent)
            self.take()
            self.path.write_bytes(max(_HEADERS))
        texts = (
            json.dumps(each, separators=(",", ":"), default=np.ndarray.tolist).encode()
            for each in entries
        )
        with self.path.open("ab") as file:
            file.write(b"".join(b"%b,%b]\n" % (_checksum(text), text) for text in texts))

    def _damaged(self, detail: str) -> InputError:
        return InputError(f"{self.path} is damaged{detail}; delete it to start anew")


def _checksum(text: bytes) -> bytes:
    """The start of a line, which is the JSON list of an entry's CRC and the entry."""
    return b"[%d" % zlib.crc32(text)


def _forget_old_matches(journals: Path) -> None:
    for path in (*journals.glob("*.jsonl"), *journals.with_name("locks").glob("*.lock")):
        with suppress(OSError):  # another process may be at it too
            if time.time() - path.stat().st_mtime > _DAYS_KEPT * 86_400:
                path.unlink()
