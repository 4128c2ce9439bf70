"""Programs in any language as agents. Each reads a turn as a line of JSON, and writes a move."""

import hashlib
import logging
import math
import os
import re
import shlex
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from operator import methodcaller
from pathlib import Path
from typing import Any, Self

import numpy as np
from platformdirs import user_log_path
from pydantic_core import to_json

from cardhall.agents.agent import Agent
from cardhall.agents.foreign.asking import (
    MOST_SILENT_TURNS,
    Answer,
    AskedPolicy,
    legal_move,
    require_seconds,
)
from cardhall.agents.foreign.process import LateError, NoLineError, Process
from cardhall.envs.core.arrays import where_true
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import NoAnswerError, TurnError
from cardhall.envs.core.registry import all_games
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, brief
from cardhall.support.files import user_path, writing
from cardhall.support.options import values_of
from cardhall.support.terminal import inert

PROTOCOL = 1
PREFIX = "run:"

_MOST_LATE_TURNS = 3  # in a row; fewer than other silent turns, as each takes the whole clock
_MOST_OFTEN_LATE = 50  # if that is over a quarter of its answers
_TURNS_PREPARED = 32  # together, as each switch to the program cools the processor's caches
_REFUSALS_LOGGED = 8
_SECONDS_FOR_STRAY_LINES = 0.05
_LARGEST_LOG = 2**20


def from_program(
    command: str | Sequence[str | os.PathLike[str]],
    timeout: float | None = 10,
    *,
    startup: float = 10,
    fallback: Callable[[Any], Any] | None = None,
    log: str | os.PathLike[str] | None = None,
    name: str | None = None,
) -> Agent:
    """An agent from a program that reads one JSON turn a line, and writes one move a line.

    `command` is a list of words, or a text that is split at spaces outside quotes; no shell runs
    it. It has `timeout` seconds for a move, and `startup` more for its first. After a late, illegal
    or missing answer, `fallback(turn)` moves; by default, at random. `log` gets its standard error.
    """
    words = _words(command)
    require_seconds("startup", startup)
    if log is not None:
        with writing(log):
            user_path(log).open("ab").close()
    policy = ProgramPolicy(
        words,
        Path.cwd(),
        startup,
        _usual_log(words) if log is None else user_path(log).absolute(),
        name=name or PREFIX + (command.strip() if isinstance(command, str) else shlex.join(words)),
        given_name=name,
        timeout=timeout,
        fallback=fallback,
    )
    return Agent(policy, policy.name)


def is_program(agent: object) -> bool:
    """Whether it is a text such as "run:node bot.js"."""
    return isinstance(agent, str) and agent.lstrip().lower().startswith(PREFIX)


@dataclass(eq=False)
class ProgramPolicy(AskedPolicy):
    """Each seat has a process of its own, so that none sees two hands of a deal."""

    command: list[str]
    folder: Path
    startup: float
    log: Path
    _processes: dict[int, Process] = field(default_factory=dict, init=False)  # by seat
    _asked: int = field(default=0, init=False)
    _late: int = field(default=0, init=False)
    _refused: int = field(default=0, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_processes": {}}

    def for_arena(self) -> Self:
        """A copy that has met no deal."""
        return replace(self, is_counted=True)

    def reseed(self, seed: int) -> None:
        """A seed may bring the same deals again, so new processes play them."""
        super().reseed(seed)
        self.close()

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].close()

    def _answers(self, view: View, rng: np.random.Generator) -> list[Answer]:
        legal, seats = view.legal, view.seat.tolist()
        answers = list(map(Answer, legal.moves[legal.offsets[:-1]].tolist()))  # if they are forced
        free = where_true(legal.counts > 1).tolist()
        for start in range(0, len(free), _TURNS_PREPARED):
            rows = free[start : start + _TURNS_PREPARED]
            turns = [view.readable(row) for row in rows]
            lines = [_line(turn, view.rules) for turn in turns]
            for row, turn, line in zip(rows, turns, lines, strict=True):
                try:
                    answers[row] = self._ask(view, row, seats[row], turn, line)
                except Exception as error:
                    raise TurnError(row) from error
                except BaseException:  # after Ctrl-C, its next line would answer this turn
                    self.close()
                    raise
        return answers

    def _ask(self, view: View, row: int, seat: int, turn: Any, line: bytes) -> Answer:
        self._asked += 1
        try:
            reply = self._reply(line, seat)
        except NoLineError as error:
            return self._no_reply(error, line, seat)
        self._silent_turns = 0
        if reply in turn.legal:
            return Answer(int(view.legal[row][turn.legal.index(reply)]), 1)
        is_logged = self._refused < _REFUSALS_LOGGED
        try:
            return Answer(legal_move(reply, view, row, explain=is_logged), 1)
        except InputError as error:
            self._refused += 1
            if is_logged:
                self._tell(f"refused {brief(reply)}: {error}", line)
            if self._refused.bit_count() == 1:  # it may be a greeting, with the move yet to come
                with suppress(NoLineError):
                    self._processes[seat].drop_output(_SECONDS_FOR_STRAY_LINES)
            return Answer(NO_MOVE, 1, fallbacks=1, replies=[reply[:200]])

    def _reply(self, line: bytes, seat: int) -> str:
        if seat not in self._processes:
            try:
                self._processes[seat] = Process(
                    self.command, self.folder, _Log(self.log, self.name)
                )
            except OSError as error:
                raise NoAnswerError(f"cannot be started: {error.strerror}") from None
        process = self._processes[seat]
        seconds = (self.timeout or math.inf) + (0 if process.lines else self.startup)
        return process.ask(line, seconds).decode(errors="replace").strip(" \t\r\"'")

    def _no_reply(self, error: NoLineError, line: bytes, seat: int) -> Answer:
        """Ends the process, as its late answer would pass for the next one's."""
        process, is_late = self._processes.pop(seat), isinstance(error, LateError)
        process.close(gently=False)
        self._tell(f"it {error}", line)
        said = f" (it last said: {inert(process.last_error)})" * bool(process.last_error)
        most = _MOST_LATE_TURNS if is_late else MOST_SILENT_TURNS
        self._count_silent_turn(f"it {error}{said}; see {self.log}", most)
        self._late += is_late
        if self._late >= max(_MOST_OFTEN_LATE, self._asked / 4):
            raise NoAnswerError(f"was late on {self._late} of {self._asked} turns; see {self.log}")
        return Answer(NO_MOVE, 1, timeouts=int(is_late), fallbacks=1)

    def _tell(self, what: str, line: bytes) -> None:
        _Log(self.log, self.name)(f"\ncardhall: {what}\ncardhall: the turn was ".encode() + line)


@dataclass(frozen=True)
class _Log:
    path: Path
    name: str

    def __call__(self, data: bytes) -> None:
        """A full log is moved aside, in place of the one before. A match needs no log."""
        with suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("ab") as file:
                file.write(data)
                if file.tell() > _LARGEST_LOG:
                    self.path.replace(f"{self.path}.1")
            _announce(self)


@cache
def _announce(log: _Log) -> None:
    note = "cardhall: %s has written to its log, %s"
    logging.getLogger(__name__).warning(note, inert(log.name), log.path)


def _usual_log(words: list[str]) -> Path:
    digest = hashlib.blake2b(repr((words, Path.cwd())).encode(), digest_size=4).hexdigest()
    title = re.sub(r"\W+", "-", " ".join(Path(word).name for word in words))[:60].strip("-")
    return user_log_path("cardhall") / f"{title}-{digest}.log"


def _words(command: Any) -> list[str]:
    try:
        given = shlex.split(command) if isinstance(command, str) else command
        words = [os.path.expanduser(each) for each in given]  # noqa: PTH111
    except (TypeError, ValueError) as error:
        raise InputError(f"cannot read the command {brief(command)}: {error}") from None
    if not words or any("\0" in word for word in words):
        raise InputError(f"expected a command such as 'node bot.js', not {brief(command)}")
    if shutil.which(words[0]) is None:
        hint = ""
        if os.path.isfile(words[0]):  # noqa: PTH113 (Path.is_file raises on odd names)
            hint = ": it is not executable" if os.sep in words[0] else f"; write ./{words[0]}"
        raise InputError(f"cannot run {brief(words[0])}{hint or ': there is no such program'}")
    return words


def _line(turn: Any, rules: Any) -> bytes:
    fields = vars(turn) | _head(rules)
    # Several times as quick as `json`, which would take a third of a quick program's match.
    return to_json(fields, fallback=methodcaller("tolist")) + b"\n"


@lru_cache
def _head(rules: Any) -> dict[str, Any]:
    name = next(game.name for game in all_games() if isinstance(rules, game.engine.rules_type))
    return {"protocol": PROTOCOL, "game": name, "rules": values_of(rules)}
