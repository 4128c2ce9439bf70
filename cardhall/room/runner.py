"""Keeps a table going: moves for agents, runs the clock, and gives up on those who have left."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from cardhall.room.agent_pool import SUBSTITUTE
from cardhall.room.deal import Deal
from cardhall.room.live import LiveTable
from cardhall.room.room import Room

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class _Timer(NamedTuple):
    due: float
    do: Callable[[], None]


class TableRunner:
    def __init__(self, room: Room, live: LiveTable) -> None:
        self._room = room
        self._live = live
        self._thinking = False

    async def run(self) -> None:
        while self._live.table.number in self._room.tables:
            try:
                await self._step()
            except Exception:
                await self._wait_out_failure()

    async def _wait_out_failure(self) -> None:
        """Its cause, such as a full disk, may pass."""
        _log.exception("table %d is held up", self._live.table.number)
        await asyncio.sleep(_RETRY_SECONDS)

    async def _step(self) -> None:
        """Run the timer that is due, or else wait until one is or the table changes."""
        self._live.changed.clear()
        timer = min(self._timers(), key=lambda each: each.due, default=None)
        now = time.monotonic()
        if timer and timer.due <= now:
            timer.do()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(timer and timer.due - now):
                await self._live.changed.wait()

    def _timers(self) -> Iterator[_Timer]:
        live = self._live
        grace = self._room.settings.grace
        for player, since in live.absences().items():
            yield _Timer(since + grace, partial(self._unseat, player))
        if live.table.running:
            yield from self._turn_timers(live.table.running)
        elif not live.clients:
            yield _Timer(live.last_departure + grace, partial(self._room.close_table, live))

    def _turn_timers(self, deal: Deal) -> Iterator[_Timer]:
        live = self._live
        settings = self._room.settings
        player = deal.occupants[deal.mover].player
        if player is None or player in live.table.gone:
            if not self._thinking:
                yield _Timer(live.turn_starts + settings.pace, partial(self._start_thinking, deal))
        elif clock_ends := live.clock_ends():
            yield _Timer(clock_ends, partial(self._time_out, deal))
        elif len(live.table.people) > 1:
            yield _Timer(live.turn_starts + settings.patience, partial(self._unseat, player))

    def _unseat(self, player: int) -> None:
        self._room.update(self._live, self._live.table.without_player(player))

    def _time_out(self, deal: Deal) -> None:
        self._room.play(self._live, _timed_out(deal))

    def _start_thinking(self, deal: Deal) -> None:
        self._thinking = True
        self._room.start(self._move_for(deal))

    async def _move_for(self, deal: Deal) -> None:
        live = self._live
        occupant = deal.occupants[deal.mover]
        try:
            after = await self._agents_move(deal)
            # A person may have come back meanwhile, and even moved.
            if live.table.deal is deal and occupant.player not in live.table.people:
                self._room.play(live, after)
        except Exception:
            await self._wait_out_failure()
        finally:
            self._thinking = False
            live.changed.set()

    async def _agents_move(self, deal: Deal) -> Deal:
        own = deal.occupants[deal.mover].agent
        try:
            move = await self._room.agent_pool.choose(own or SUBSTITUTE, deal)
        except Exception as error:  # the user's agents may fail in any way
            cause = f"{type(error).__name__} {error}"
            _log.warning("%s gave no move, so the room made one: %s", own or SUBSTITUTE, cause)
            return _timed_out(deal)
        return deal.after(move, played_for=own is None)


def _timed_out(deal: Deal) -> Deal:
    return deal.after(deal.game.timeout_move(deal.view), played_for=True)
