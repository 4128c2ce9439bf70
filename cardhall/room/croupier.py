"""Keeps a table going: moves for agents, runs the clock, and gives up on those who have left."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from cardhall.room.deal import Deal
from cardhall.room.live import LiveTable
from cardhall.room.room import Room
from cardhall.room.roster import STAND_IN

_RETRY_SECONDS = 1
_log = logging.getLogger(__name__)


class _Duty(NamedTuple):
    due: float
    do: Callable[[], None]


class Croupier:
    def __init__(self, room: Room, live: LiveTable) -> None:
        self._room, self._live = room, live
        self._thinking = False

    async def run(self) -> None:
        while self._live.table.number in self._room.tables:
            try:
                await self._attend()
            except Exception:
                await self._wait_out_failure()

    async def _wait_out_failure(self) -> None:
        """Its cause, such as a full disk, may pass."""
        _log.exception("table %d is held up", self._live.table.number)
        await asyncio.sleep(_RETRY_SECONDS)

    async def _attend(self) -> None:
        """Do the duty that is due, or else wait until one is or the table changes."""
        self._live.changed.clear()
        duty, now = min(self._duties(), key=lambda each: each.due, default=None), time.monotonic()
        if duty and duty.due <= now:
            duty.do()
            return
        with suppress(TimeoutError):
            async with asyncio.timeout(duty and duty.due - now):
                await self._live.changed.wait()

    def _duties(self) -> Iterator[_Duty]:
        live, grace = self._live, self._room.settings.grace
        for player, since in live.absences().items():
            yield _Duty(since + grace, partial(self._give_up_on, player))
        if live.table.running:
            yield from self._turn_duties(live.table.running)
        elif not live.guests:
            yield _Duty(live.last_departure + grace, partial(self._room.close_table, live))

    def _turn_duties(self, deal: Deal) -> Iterator[_Duty]:
        live, settings, player = self._live, self._room.settings, deal.sitters[deal.mover].player
        if player is None or player in live.table.gone:
            if not self._thinking:
                yield _Duty(live.turn_starts + settings.pace, partial(self._start_thinking, deal))
        elif clock_ends := live.clock_ends():
            yield _Duty(clock_ends, partial(self._time_out, deal))
        elif len(live.table.people) > 1:
            yield _Duty(live.turn_starts + settings.patience, partial(self._give_up_on, player))

    def _give_up_on(self, player: int) -> None:
        self._room.update(self._live, self._live.table.without_player(player))

    def _time_out(self, deal: Deal) -> None:
        self._room.play(self._live, _timed_out(deal))

    def _start_thinking(self, deal: Deal) -> None:
        self._thinking = True
        self._room.start(self._move_for(deal))

    async def _move_for(self, deal: Deal) -> None:
        live, sitter = self._live, deal.sitters[deal.mover]
        try:
            after = await self._agents_move(deal)
            # A person may have come back meanwhile, and even moved.
            if live.table.deal is deal and sitter.player not in live.table.people:
                self._room.play(live, after)
        except Exception:
            await self._wait_out_failure()
        finally:
            self._thinking = False
            live.changed.set()

    async def _agents_move(self, deal: Deal) -> Deal:
        own = deal.sitters[deal.mover].agent
        try:
            move = await self._room.roster.choose(own or STAND_IN, deal)
        except Exception as error:  # the user's agents may fail in any way
            cause = f"{type(error).__name__} {error}"
            _log.warning("%s gave no move, so the room made one: %s", own or STAND_IN, cause)
            return _timed_out(deal)
        return deal.after(move, played_for=own is None)


def _timed_out(deal: Deal) -> Deal:
    return deal.after(deal.house.timeout_move(deal.view), played_for=True)
