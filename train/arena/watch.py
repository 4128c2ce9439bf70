"""Finds out which agent killed a worker, and has a worker die when an agent is too slow.

A worker notes in a file who is moving. A task whose worker dies is run again, and finds that note.
One death may have any cause, so it takes two in a row, in moves of one agent, to blame it.
"""

import faulthandler
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

from cardhall.agents import Agent
from cardhall.agents.foreign.functions import TurnPolicy
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import AgentError
from cardhall.envs.core.view import View

_NOBODY = 255
_SECONDS_TO_START = 10  # more for an agent's first move in a task, as for a program's
_LONGEST_CLOCK = 10**6


@dataclass(frozen=True)
class Watch:
    """A task's file has a byte for who moves, and one for who moved when its last worker died.

    A clock that runs out writes after those.
    """

    folder: Path
    names: dict[int, str]  # of the watched agents, by their place in the match
    timeout: float | None  # for each move

    @contextmanager
    def over(
        self, task: str, fetchers: Sequence[Callable[[], Agent]]
    ) -> Iterator[list[Callable[[], Agent]]]:
        """In a worker. Gives the same agents, watched; or raises if one has killed two workers."""
        path = self.folder / task
        note = path.read_bytes() if path.exists() else b""
        mover = note[0] if note else _NOBODY
        if mover != _NOBODY and mover == note[1]:
            raise AgentError(f"agent {self.names[mover]!r} {self._cause(was_late=len(note) > 2)}")
        with path.open("wb", buffering=0) as file:
            file.write(bytes([_NOBODY, mover]))
            yield [
                partial(_Watched, fetch, index, file, self.timeout)
                if index in self.names
                else fetch
                for index, fetch in enumerate(fetchers)
            ]

    def _cause(self, was_late: bool) -> str:
        if not was_late:
            return "killed its process twice in a row, as a crash in C code or os._exit does"
        return f"overran the clock of {self.timeout:g} s twice in a row"


class _Watched(Agent):
    def __init__(
        self, fetch: Callable[[], Agent], index: int, file: BinaryIO, timeout: float | None
    ) -> None:
        vars(self).update(vars(fetch()))
        self._index = index
        self._file = file
        self._timeout = timeout
        self._extra_seconds = _SECONDS_TO_START
        if isinstance(self.policy, TurnPolicy):
            self.policy = replace(self.policy, before_turn=self._start_clock)

    def choose(self, view: View) -> Ints:
        with self._at_work(len(view)):
            return super().choose(view)

    def reseed(self, seed: int) -> None:
        with self._at_work(1):
            super().reseed(seed)
        self._extra_seconds = _SECONDS_TO_START

    @contextmanager
    def _at_work(self, moves: int) -> Iterator[None]:
        self._note(self._index)
        try:
            if not isinstance(self.policy, TurnPolicy):
                self._start_clock(moves)
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()
            self._note(_NOBODY)

    def _note(self, mover: int) -> None:
        self._file.seek(0)
        self._file.write(bytes([mover]))
        self._file.seek(2)

    def _start_clock(self, moves: int = 1) -> None:
        """Its thread needs no GIL, so it also ends an agent that hangs in compiled code."""
        if self._timeout is not None:
            seconds = min(moves * self._timeout + self._extra_seconds, _LONGEST_CLOCK)
            self._extra_seconds = 0
            faulthandler.dump_traceback_later(seconds, file=self._file, exit=True)
