"""The agents that a table can seat. They think in other processes, so none can stall the room."""

import os
import re
import traceback
from asyncio import Semaphore
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

import anyio
from anyio import to_process
from threadpoolctl import threadpool_limits

from cardhall import agents
from cardhall.agents.catalog import names
from cardhall.envs import View
from cardhall.room.deal import Deal
from cardhall.room.games import GAMES
from cardhall.room.games.room_game import Json, RoomGame
from cardhall.room.settings import Settings
from cardhall.support.errors import InputError, unknown

CHAMPION = "champion"
SUBSTITUTE = "expert"
# No agent gets every process, so one that is slow leaves room for the others. Ours are quick.
_PROCESSES = 4
_PROCESSES_FOR_OWN_AGENT = 2
_HINTS_SHOWN = 3
_LEAST_CHANCE = 0.005

_T = TypeVar("_T")


@dataclass(frozen=True)
class Offer:
    source: str  # what `agents.load` takes
    title: str
    description: str
    share: Semaphore = field(default_factory=Semaphore)  # of the processes


class AgentPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._offers = {game: _built_in(game) for game in GAMES}
        for source in settings.agents:
            self._add(source)
        self._processes = anyio.CapacityLimiter(_PROCESSES)
        self._hints = Semaphore()

    def offers(self, game: RoomGame) -> dict[str, Offer]:
        return self._offers[game.name]

    def exact_name(self, game: RoomGame, name: str) -> str:
        exact = names(game.definition).get(name, name)
        if exact not in self.offers(game):
            raise unknown("agent", name, self.offers(game))
        return exact

    async def choose(self, name: str, deal: Deal) -> int:
        offer = self.offers(deal.game)[self.exact_name(deal.game, name)]
        move = await self._think(offer.share, _choose, deal.game.name, offer.source, deal.view)
        deal.engine.check([move])
        return move

    async def advise(self, deal: Deal) -> list[Json]:
        return await self._think(self._hints, _advise, deal.game.name, deal.view)

    async def _think(self, share: Semaphore, work: Callable[..., _T], *arguments: Any) -> _T:
        job = partial(_work, self._settings.niceness, work, *arguments)
        async with share:
            with anyio.fail_after(self._settings.thinking):
                return await to_process.run_sync(job, cancellable=True, limiter=self._processes)

    def _add(self, source: str) -> None:
        """Offer one of the user's agents in every game that it loads for."""
        errors = []
        for game, offers in self._offers.items():
            try:
                agents.load(game, source)
            except InputError as error:
                errors.append(error)
                continue
            # Clients learn the last part of a path, and no more.
            name = Path(source).name
            if name in offers or name in names(game):
                raise InputError(f"two {game} agents would be named {name!r}")
            offer = Offer(
                source, name, "The host's own agent.", Semaphore(_PROCESSES_FOR_OWN_AGENT)
            )
            self._offers[game] = {name: offer} | offers
        if len(errors) == len(GAMES):
            raise errors[0]


def _built_in(game: str) -> dict[str, Offer]:
    """The latest additions first, which are the strongest."""
    described = reversed(agents.descriptions(game).items())
    return {
        name: Offer(name, re.sub(r"-v\d+$", "", name).title(), text) for name, text in described
    }


def _work(niceness: int, work: Callable[..., _T], *arguments: Any) -> _T:
    """This, and all below it, runs in an agents' process."""
    _limit_cpu_use(niceness)
    try:
        return work(*arguments)
    except Exception:  # as text, since a traceback cannot leave its process
        raise RuntimeError(traceback.format_exc()) from None


@cache
def _limit_cpu_use(niceness: int) -> None:
    threadpool_limits(1)
    if hasattr(os, "nice"):
        os.nice(niceness)


@cache
def _agent(game: str, source: str) -> agents.Agent:
    return agents.load(game, source)


def _choose(game: str, source: str, view: View) -> int:
    return int(_agent(game, source).choose(view)[0])


def _advise(game: str, view: View) -> list[Json]:
    best, *others = agents.advise(game, view)[:_HINTS_SHOWN]
    shown = [best, *(each for each in others if each.probability >= _LEAST_CHANCE)]
    return [{"move": each.text, "probability": each.probability} for each in shown]
