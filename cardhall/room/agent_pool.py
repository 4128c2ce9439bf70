"""The agents that a table can seat. They think in other processes, so none can stall the room."""

import asyncio
import logging
import os
import pickle
import traceback
from asyncio import Semaphore
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from cardhall import agents
from cardhall.agents.loading import names
from cardhall.envs import View
from cardhall.room.deal import Deal
from cardhall.room.games import GAMES
from cardhall.room.games.room_game import Json, RoomGame
from cardhall.room.settings import Settings
from cardhall.room.table import distinct_name
from cardhall.support.errors import InputError, unknown
from cardhall.support.files import user_path
from cardhall.support.terminal import inert
from cardhall.train.workers.local import LocalProcesses
from cardhall.train.workers.tasks import WorkerError, result_of

CHAMPION = "champion"
SUBSTITUTE = "expert"
# No agent gets every process, so one that is slow leaves room for the others. Ours are quick.
_PROCESSES = 4
_PROCESSES_FOR_OWN_AGENT = 2
_HINTS_SHOWN = 3
_LEAST_CHANCE = 0.005

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class AgentError(Exception):
    """An agent gave no move. The message is for the table; the details are in the log."""


class _LoadError(Exception):
    pass


@dataclass
class Offer:
    source: str  # what `agents.load` takes
    title: str
    description: str
    share: Semaphore = field(default_factory=Semaphore)  # of the processes
    own: bool = False  # whether it is the user's
    loads: bool = True


class AgentPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        sources = _loadable(settings.agents)
        self._offers = {game: _own(game, sources[game]) | _built_in(game) for game in GAMES}
        self._processes = LocalProcesses(_PROCESSES)
        self._hints = Semaphore()

    def close(self) -> None:
        self._processes.close()

    def offers(self, game: RoomGame) -> dict[str, Offer]:
        return self._offers[game.name]

    def exact_name(self, game: RoomGame, name: str) -> str:
        exact = names(game.definition).get(name, name)
        if exact not in self.offers(game):
            raise unknown("agent", name, self.offers(game))
        return exact

    def loads(self, game: RoomGame, name: str) -> bool:
        """Whether the agent can play. A saved table may seat one that this room was not given."""
        offer = self.offers(game).get(name)
        return offer is not None and offer.loads

    async def check(self, game: RoomGame, name: str) -> bool:
        """Loads one of the user's agents in a worker. Returns whether that changed `loads`."""
        offer = self.offers(game).get(name)
        if offer is None or not offer.own:
            return False
        before = offer.loads
        try:
            await self._think(offer.share, _load, game.name, offer.source)
            offer.loads = True
        except (_LoadError, WorkerError) as error:
            _log_failure(name, "failed to load", error)
            offer.loads = False
        except TimeoutError:  # the processes may only be busy
            pass
        return offer.loads != before

    async def choose(self, name: str, deal: Deal) -> int:
        name = names(deal.game.definition).get(name, name)
        if not self.loads(deal.game, name):
            raise AgentError("failed to load")
        offer = self.offers(deal.game)[name]
        try:
            move = await self._think(offer.share, _choose, deal.game.name, offer.source, deal.view)
            deal.engine.check([move])
        except Exception as error:  # the user's agents may fail in any way
            causes = {_LoadError: "failed to load", TimeoutError: "timed out"}
            cause = causes.get(type(error), "failed to move")
            _log_failure(name, cause, error)
            if offer.own and isinstance(error, _LoadError):
                offer.loads = False
            raise AgentError(cause) from None
        return move

    async def advise(self, deal: Deal) -> list[Json]:
        return await self._think(self._hints, _advise, deal.game.name, deal.view)

    async def _think(self, share: Semaphore, work: Callable[..., _T], *arguments: Any) -> _T:
        function = pickle.dumps(partial(_work, self._settings.niceness, work))
        async with share, asyncio.timeout(self._settings.thinking):
            ticket = self._processes.submit(function, pickle.dumps(arguments))
            try:
                result: _T = result_of(await asyncio.wrap_future(ticket.reply))
            except asyncio.CancelledError:  # as when its time is up
                self._processes.abort(ticket)
                raise
        return result


def _loadable(sources: Sequence[str]) -> dict[str, list[str]]:
    """By game, the user's agents that load for it. One that loads for none is refused."""
    found: dict[str, list[str]] = {game: [] for game in GAMES}
    for source in sources:
        errors = []
        for game in GAMES:
            try:
                agents.load(game, source)
                found[game].append(source)
            except InputError as error:
                errors.append(error)
        if len(errors) == len(GAMES):
            raise errors[0]
    return found


def _own(game: str, sources: list[str]) -> dict[str, Offer]:
    """The user's agents. Clients see the names, so each is the shortest unique end of its path."""
    paths = {Path(os.path.abspath(user_path(each))): each for each in sources}  # noqa: PTH100
    offers: dict[str, Offer] = {}
    for path, source in paths.items():
        if source.strip().lower() in names(game):
            raise InputError(f"{source!r} is a built-in agent; give a folder as ./{source}")
        taken = {*names(game), *(end for other in paths.keys() - {path} for end in _ends(other))}
        end = next((end for end in _ends(path) if end not in taken), path.name)
        name = distinct_name(inert(end), [*offers, *names(game)])
        share = Semaphore(_PROCESSES_FOR_OWN_AGENT)
        offers[name] = Offer(source, name, "The host's own agent.", share, own=True)
    return offers


def _ends(path: Path) -> list[str]:
    return ["/".join(path.parts[-count:]) for count in range(1, len(path.parts))]


def _built_in(game: str) -> dict[str, Offer]:
    """The latest additions first, which are the strongest. Older versions keep their number."""
    short = {exact: name for name, exact in names(game).items() if name != exact}
    return {
        name: Offer(name, short.get(name, name).replace("-", " ").capitalize(), text)
        for name, text in reversed(agents.descriptions(game).items())
    }


def _log_failure(name: str, cause: str, error: Exception) -> None:
    details = str(error) or type(error).__name__
    _log.warning("%s %s: %s", name, cause, "\n".join(map(inert, details.splitlines())))


def _work(niceness: int, work: Callable[..., _T], arguments: tuple[Any, ...]) -> _T:
    """This, and all below it, runs in a worker process."""
    _lower_priority(niceness)
    try:
        return work(*arguments)
    except _LoadError:
        raise
    except (Exception, SystemExit):  # as text, so that the room unpickles nothing of the agent's
        raise RuntimeError(traceback.format_exc()) from None


@cache
def _lower_priority(niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)


@cache
def _agent(game: str, source: str) -> agents.Agent:
    try:
        return agents.load(game, source)
    except Exception as error:
        raise _LoadError(str(error)) from None


def _load(game: str, source: str) -> None:
    _agent(game, source)


def _choose(game: str, source: str, view: View) -> int:
    return int(_agent(game, source).choose(view)[0])


def _advise(game: str, view: View) -> list[Json]:
    best, *others = agents.advise(game, view)[:_HINTS_SHOWN]
    shown = [best, *(each for each in others if each.probability >= _LEAST_CHANCE)]
    return [{"move": each.text, "probability": each.probability} for each in shown]
