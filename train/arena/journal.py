"""Keeps what a match has finished, so that one that stopped can carry on.

A journal is a file of JSON lines in the user's state folder, named for the match's options. It is
deleted when the match ends well.
"""

import hashlib
import json
import os
import re
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_state_path

from cardhall.agents.foreign.text import Answer
from cardhall.envs.records import Writer
from cardhall.support.errors import InputError
from cardhall.support.files import user_path, write_atomically
from cardhall.train.arena.duplicate import TaskResult

_HEADER = b'{"kind": "unfinished match", "format": 1}\n'
_MATCH_KEY = re.compile(rb'"contest":"(\w+)"')
_SECONDS_BEFORE_WRITING = 1.0  # a match that is over sooner needs no file
_DAYS_KEPT = 90


class Journal:
    """For the matches of one call or command, which are played one after another."""

    def __init__(self, record: str | os.PathLike[str] | None, resume: bool) -> None:
        self.answers: dict[tuple[int, ...], Answer] = {}  # that text agents gave before a stop
        self._record = None if record is None else user_path(record).absolute()
        self._resume = resume
        self._writer: Writer | None = None
        self._recorded: set[bytes] = set()  # lines in the record of games that will be played again
        self._folder = user_state_path("cardhall") / "matches"
        self._path: Path | None = None
        self._keys: list[str] = []  # of the matches so far
        self._unwritten: list[dict[str, Any]] = []
        self._began = time.monotonic()
        self._is_broken = False

    def begin(self, options: object) -> Iterator[TaskResult]:
        """Turns to the match that `options` describe, and gives the tasks that it had finished."""
        folder = None
        with suppress(OSError):  # the working folder may have been deleted
            folder = Path.cwd()
        described = repr((self._keys, options, folder, self._record))
        self._keys.append(hashlib.blake2b(described.encode(), digest_size=12).hexdigest())
        self.answers = {}
        if self._path is None:
            self._open()
        else:
            self._append({})  # tells `discard` how far this match went
        return self._earlier_tasks() if self._resume else iter(())

    def add(self, result: TaskResult) -> None:
        """The record comes first, as a resumed match looks for what it has beyond the journal."""
        self.record(result)
        entry = {
            "deals": [int(result.deals[0]), len(result.deals)],
            "pairing": result.pairing,
            "seat": result.seat,
            "statistics": result.statistics,
            "evidence": result.evidence,
        }
        self._append(entry | self._record_size())

    def add_answer(self, place: tuple[int, ...], answer: Answer) -> None:
        self._append({"place": place, "answer": answer})

    def record(self, result: TaskResult) -> None:
        if self._writer is not None:
            self._writer.write_lines(line for line in result.lines if line not in self._recorded)
            self._recorded.difference_update(result.lines if self._recorded else ())

    def keep(self) -> bool:
        """For a match that stopped. Returns whether it can be resumed."""
        self._write()
        return not self._is_broken

    def discard(self) -> None:
        """For a match that is complete, which also ends every earlier attempt at it.

        A command that began with the same matches, and stopped in a further one, keeps its games.
        """
        keys = {key.encode() for key in self._keys}
        with suppress(OSError):
            for path in self._attempts():
                with path.open("rb") as file:
                    is_ended = all(keys.issuperset(_MATCH_KEY.findall(line)) for line in file)
                if is_ended:
                    path.unlink()

    def _open(self) -> None:
        earlier = self._attempts() if self._resume else []
        if self._resume and not earlier:
            if self._record is not None and self._record.is_file() and self._record.stat().st_size:
                raise InputError(
                    f"there is no unfinished match with these options to resume, and "
                    f"{self._record} has games already; give the options of the match that stopped"
                )
            print("cardhall: there is nothing to resume, so the match begins", file=sys.stderr)
            self._resume = False
        if self._record is not None:
            self._writer = Writer(self._record)
        self._path = self._folder / f"{self._keys[0]}-{time.time_ns()}-{os.getpid()}.jsonl"
        if earlier:
            # An attempt that finished nothing, as when --resume was forgotten, hides no other.
            self._take_over(max(earlier, key=lambda path: (_has_play(path), path.name)), self._path)
        elif self._writer is not None:
            self._append(self._record_size())

    def _take_over(self, earlier: Path, path: Path) -> None:
        data = earlier.read_bytes()
        if not data.startswith(_HEADER):
            raise InputError(
                f"{earlier} is damaged, or from a later cardhall; delete it to start anew"
            )
        write_atomically(path, data[: data.rindex(b"\n") + 1])  # a kill may have cut a line short
        earlier.unlink()
        if self._record is not None:
            size = 0
            for entry in self._entries():
                size = entry.get("record_size", size)
            with self._record.open("rb") as file:
                if file.seek(0, os.SEEK_END) < size:
                    print(
                        f"cardhall: {self._record} has lost games since the stop", file=sys.stderr
                    )
                file.seek(size)
                self._recorded = set(file)

    def _earlier_tasks(self) -> Iterator[TaskResult]:
        for entry in self._entries(self._keys[-1]):
            if "answer" in entry:
                self.answers[tuple(entry["place"])] = Answer(*entry["answer"])
            elif "deals" in entry:
                first, count = entry["deals"]
                statistics = {name: np.array(each) for name, each in entry["statistics"].items()}
                evidence = entry["evidence"] and np.array(entry["evidence"])
                deals = np.arange(first, first + count)
                yield TaskResult(deals, entry["pairing"], entry["seat"], statistics, evidence, [])

    def _entries(self, key: str | None = None) -> Iterator[dict[str, Any]]:
        """Those of one match, or all."""
        assert self._path is not None
        with self._path.open("rb") as file:
            for number, line in enumerate(islice(file, 1, None), 2):
                digest, _, text = line.rstrip(b"\n").removesuffix(b"]").partition(b",")
                if digest != _checksum(text):
                    raise InputError(
                        f"{self._path} is damaged on line {number}; delete it to start anew"
                    )
                if key is None or key.encode() in text:
                    yield json.loads(text)

    def _record_size(self) -> dict[str, Any]:
        return {} if self._record is None else {"record_size": self._record.stat().st_size}

    def _append(self, entry: dict[str, Any]) -> None:
        self._unwritten.append({"contest": self._keys[-1]} | entry)
        if self._writer is not None or time.monotonic() - self._began > _SECONDS_BEFORE_WRITING:
            self._write()

    def _write(self) -> None:
        entries, self._unwritten = self._unwritten, []
        if self._is_broken or self._path is None or not entries:
            return
        texts = (
            json.dumps(each, separators=(",", ":"), default=np.ndarray.tolist).encode()
            for each in entries
        )
        try:
            if not self._path.exists():
                self._folder.mkdir(parents=True, exist_ok=True)
                self._forget_old_matches()
                self._path.write_bytes(_HEADER)
            with self._path.open("ab") as file:
                file.write(b"".join(b"%b,%b]\n" % (_checksum(text), text) for text in texts))
        except OSError as error:  # the match itself needs no journal
            self._is_broken = True
            reason = f"cannot write {self._path}: {error.strerror or error}"
            print(f"cardhall: this match cannot be resumed if it stops: {reason}", file=sys.stderr)

    def _attempts(self) -> list[Path]:
        return list(self._folder.glob(f"{self._keys[0]}-*.jsonl"))

    def _forget_old_matches(self) -> None:
        for path in self._folder.glob("*.jsonl"):
            with suppress(OSError):  # another process may be at it too
                if time.time() - path.stat().st_mtime > _DAYS_KEPT * 86_400:
                    path.unlink()


def _checksum(text: bytes) -> bytes:
    """The start of a line, which is the JSON list of an entry's CRC and the entry."""
    return b"[%d" % zlib.crc32(text)


def _has_play(path: Path) -> bool:
    with path.open("rb") as file:
        return any(b'"deals"' in line or b'"answer"' in line for line in file)
