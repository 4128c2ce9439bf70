"""The agents that a table can seat. They think in other processes, so none can stall the room."""

import logging
import os
from asyncio import Semaphore
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from cardhall import agents
from cardhall.agents.foreign.programs import is_program
from cardhall.agents.loading import names, short_names
from cardhall.room import thinking
from cardhall.room.deal import Deal
from cardhall.room.games import GAMES
from cardhall.room.games.room_game import Json, RoomGame
from cardhall.room.settings import Settings
from cardhall.room.table import distinct_name
from cardhall.room.thinking import ChangedError, LoadError, Processes, Stamps
from cardhall.support.errors import InputError, unknown
from cardhall.support.terminal import inert
from cardhall.train.workers.tasks import WorkerError

CHAMPION = "champion"
SUBSTITUTE = "expert"
# The built-in agents and the hints share these. Each gets one at a time, so a slow one leaves room.
_SHARED_PROCESSES = 4
_CAUSES = {LoadError: "failed to load", ChangedError: "changed on disk", TimeoutError: "timed out"}

_log = logging.getLogger(__name__)


class AgentError(Exception):
    """An agent gave no move. The message is for the table; the details are in the log."""


@dataclass
class _Version:
    """One of the user's agents as its files once were, in a process of its own."""

    process: Processes
    stamps: Stamps


@dataclass
class Offer:
    source: str  # what `agents.load` takes
    title: str
    description: str
    own: bool = False  # whether it is the user's
    loads: bool = True
    turn: Semaphore = field(default_factory=Semaphore)  # it works on one thing at a time
    versions: dict[str, _Version] = field(default_factory=dict)  # by digest, the newest last


class AgentPool:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        sources = _loadable(settings.agents)
        self._offers = {game: _own(game, sources[game]) | _built_in(game) for game in GAMES}
        self._own = [each for game in self._offers.values() for each in game.values() if each.own]
        self._shared = Processes(_SHARED_PROCESSES, settings.thinking, settings.niceness)
        # Reviews give way to every live table, so they have a process apart, of lower priority.
        self._coach = Processes(1, settings.thinking, 2 * settings.niceness)
        self._hint_turn = Semaphore()

    def close(self) -> None:
        own = [version.process for offer in self._own for version in offer.versions.values()]
        for processes in (self._shared, self._coach, *own):
            processes.close()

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
            async with offer.turn:
                await self._newest_version(game, offer)
        except (LoadError, TimeoutError) as error:
            _log_failure(name, "failed to load", error)
        return offer.loads != before

    async def play(self, deal: Deal) -> Deal:
        """The game after the move of its agent, or of the substitute for a person who has left."""
        name = deal.to_move.agent or names(deal.game.definition)[SUBSTITUTE]
        offer = self.offers(deal.game).get(name)
        if offer is None or not (offer.loads or deal.versions.get(name) in offer.versions):
            raise AgentError("failed to load")
        try:
            async with offer.turn:
                processes, digest = self._shared, None
                if offer.own:
                    digest = await self._version_for(deal, name, offer)
                    processes = offer.versions[digest].process
                    deal = replace(deal, versions={**deal.versions, name: digest})
                move, fell_back = await processes.run(
                    thinking.choose, deal.game.name, offer.source, digest, deal.view
                )
            return deal.after(move, played_for=fell_back or deal.to_move.agent is None)
        except Exception as error:  # the user's agents may fail in any way
            cause = _CAUSES.get(type(error), "failed to move")
            _log_failure(name, cause, error)
            raise AgentError(cause) from None

    async def advise(self, deal: Deal) -> list[Json]:
        async with self._hint_turn:
            return await self._shared.run(thinking.advise, deal.game.name, deal.view)

    async def review(self, record: Json) -> Json:
        return await self._coach.run(thinking.review, record)

    def retire(self, running: Iterable[Deal | None]) -> None:
        """Ends the processes of outdated versions, once no game needs them."""
        if replaced := [o for o in self._own if len(o.versions) > 1 and not o.turn.locked()]:
            needed = {digest for deal in running if deal for digest in deal.versions.values()}
            for offer in replaced:
                for digest in set(list(offer.versions)[:-1]) - needed:
                    offer.versions.pop(digest).process.close()

    async def _version_for(self, deal: Deal, name: str, offer: Offer) -> str:
        """An agent plays a whole game as it was at its first move there."""
        digest = deal.versions.get(name)
        if digest in offer.versions:
            return digest
        newest = await self._newest_version(deal.game, offer)
        if digest not in (None, newest):
            raise ChangedError("the version that began this game is gone")
        return newest

    async def _newest_version(self, game: RoomGame, offer: Offer) -> str:
        """Loads the agent afresh if a file of it has changed. Python cannot unload the old one."""
        digest = next(reversed(offer.versions), None)
        if digest is None or thinking.have_changed(offer.versions[digest].stamps):
            process = Processes(1, self._settings.thinking, self._settings.niceness)
            try:
                stamps = await process.run(thinking.load, game.name, offer.source)
            except BaseException as error:
                process.close()
                if not isinstance(error, LoadError | WorkerError):
                    raise  # as when the machine is only busy
                offer.loads = False
                raise LoadError(error) from None
            digest = thinking.digest_of(stamps)
            if same := offer.versions.pop(digest, None):  # its files have been put back
                same.process.close()
            offer.versions[digest] = _Version(process, stamps)
        offer.loads = True
        return digest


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
    # One folder may be spelled in several ways, and one program may be given several options.
    unique = {each if is_program(each) else _path_of(each): each for each in sources}
    paths = {source: _path_of(source) for source in unique.values()}
    offers: dict[str, Offer] = {}
    for source, path in paths.items():
        if source.strip().lower() in names(game):
            raise InputError(f"{source!r} is a built-in agent; give a folder as ./{source}")
        others = {*paths.values()} - {path}
        taken = {*names(game), *(end for other in others for end in _ends(other))}
        end = next((end for end in _ends(path) if end not in taken), path.name)
        name = distinct_name(inert(end), [*offers, *names(game)])
        offers[name] = Offer(source, name, "The host's own agent.", own=True)
    return offers


def _path_of(source: str) -> Path:
    """For a program, its script or else its first word. The other words may be secret."""
    first, *others = thinking.paths_in(source)
    return next((path for path in others if os.path.isfile(path)), first)  # noqa: PTH113


def _ends(path: Path) -> list[str]:
    return ["/".join(path.parts[-count:]) for count in range(1, len(path.parts))]


def _built_in(game: str) -> dict[str, Offer]:
    """The latest additions first, which are the strongest. Older versions keep their number."""
    short = short_names(game)
    return {
        name: Offer(name, short.get(name, name).replace("-", " ").capitalize(), text)
        for name, text in reversed(agents.descriptions(game).items())
    }


def _log_failure(name: str, cause: str, error: Exception) -> None:
    details = str(error) or type(error).__name__
    _log.warning("%s %s: %s", name, cause, "\n".join(map(inert, details.splitlines())))
