"""The processes that agents think in, and the work that runs there."""

import asyncio
import hashlib
import os
import pickle
import shlex
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from cardhall import agents
from cardhall.agents.foreign.asking import AskedPolicy
from cardhall.agents.foreign.programs import is_program
from cardhall.agents.saved import AGENT_FILE
from cardhall.envs import View
from cardhall.room.games.room_game import Json
from cardhall.support.files import user_path
from cardhall.train.workers.local import LocalProcesses
from cardhall.train.workers.tasks import own_modules, result_of

_HINTS_SHOWN = 3
_LEAST_CHANCE = 0.005

_T = TypeVar("_T")
# The files that an agent was loaded from, each with its time of change and its size.
Stamps: TypeAlias = dict[str, tuple[int, int] | None]


class LoadError(Exception):
    pass


class ChangedError(Exception):
    """An agent's files are no longer those that it began a game with."""


class Processes:
    def __init__(self, size: int, seconds: float, niceness: int) -> None:
        self._pool = LocalProcesses(size, niceness)
        self._seconds = seconds

    def close(self) -> None:
        self._pool.close()

    async def run(self, work: Callable[..., _T], *arguments: Any) -> _T:
        function = pickle.dumps(partial(_work, work))
        async with asyncio.timeout(self._seconds):
            ticket = self._pool.submit(function, pickle.dumps(arguments))
            try:
                result: _T = result_of(await asyncio.wrap_future(ticket.reply))
            except asyncio.CancelledError:  # as when its time is up
                self._pool.abort(ticket)
                raise
        return result


def paths_in(source: str) -> list[Path]:
    """The path that an agent's source is, or each word of a program's command as one."""
    words = shlex.split(source.partition(":")[2]) if is_program(source) else [source]
    return [Path(os.path.abspath(user_path(word))) for word in words]  # noqa: PTH100


def have_changed(stamps: Stamps) -> bool:
    return any(_stamp(file) != stamp for file, stamp in stamps.items())


def digest_of(stamps: Stamps) -> str:
    return hashlib.sha256(repr(sorted(stamps.items())).encode()).hexdigest()[:16]


def _stamp(file: str) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        if Path(file).is_file():
            status = Path(file).stat()
            return status.st_mtime_ns, status.st_size
    return None


# All below runs in a worker process.


def load(game: str, source: str) -> Stamps:
    return _own_agent(game, source)[1]


def choose(game: str, source: str, digest: str | None, view: View) -> tuple[int, bool]:
    """A move, and whether the fallback of a program or a text agent made it.

    `digest` is the version of one of the user's agents, which a new process may not find.
    """
    if digest is None:
        agent = _agent(game, source)
    else:
        agent, stamps = _own_agent(game, source)
        if digest_of(stamps) != digest:
            raise ChangedError("its process ended, and its files have changed since it started")
    move = int(agent.choose(view)[0])
    return move, isinstance(agent.policy, AskedPolicy) and agent.policy.latest[0].fallbacks > 0


def advise(game: str, view: View) -> list[Json]:
    best, *others = agents.advise(game, view)[:_HINTS_SHOWN]
    shown = [best, *(each for each in others if each.probability >= _LEAST_CHANCE)]
    return [{"move": each.text, "probability": each.probability} for each in shown]


def review(record: Json) -> Json:
    return {"decisions": agents.review_game(record)}


def _work(work: Callable[..., _T], arguments: tuple[Any, ...]) -> _T:
    try:
        return work(*arguments)
    except (LoadError, ChangedError):
        raise
    except (Exception, SystemExit):  # as text, so that the room unpickles nothing of the agent's
        raise RuntimeError(traceback.format_exc()) from None


@cache
def _agent(game: str, source: str) -> agents.Agent:
    try:
        return agents.load(game, source)
    except Exception as error:
        raise LoadError(str(error)) from None


@cache
def _own_agent(game: str, source: str) -> tuple[agents.Agent, Stamps]:
    """Its files are those that `source` names, its modules, and the data that it reads to load."""
    named = [str(file) for path in paths_in(source) for file in (path, path / AGENT_FILE)]
    stamps = {file: _stamp(file) for file in named}
    not_data = (sys.prefix, sys.base_prefix, str(Path(agents.__file__).parents[1]), "/proc", "/sys")
    loading = True

    def note_open(event: str, details: tuple[Any, ...]) -> None:
        if loading and event == "open" and not isinstance(details[0], int):
            file = str(Path(os.fsdecode(details[0])).absolute())
            reads_only = not details[2] & (os.O_WRONLY | os.O_RDWR)
            is_cache = file.endswith((".pyc", ".nbi", ".nbc"))
            if reads_only and not is_cache and not file.startswith(not_data):
                stamps.setdefault(file, _stamp(file))

    sys.addaudithook(note_open)
    try:
        agent = _agent(game, source)
    finally:
        loading = False  # a hook cannot be removed
    modules = {str(each.__file__): _stamp(str(each.__file__)) for each in own_modules()}
    return agent, {file: stamp for file, stamp in (modules | stamps).items() if stamp}
