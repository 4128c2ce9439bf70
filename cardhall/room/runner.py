"""Keeps a table going: moves for agents, runs the clock, and unseats those who have left."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import NamedTuple

from cardhall.room.agent_pool import AgentError
from cardhall.room.deal import Deal
from cardhall.room.live import LiveTable
from cardhall.room.room import Room
from cardhall.room.store import StoreError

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
        self._failed_turn: int | None = None

    async def run(self) -> None:
        while self._live.table.number in self._room.tables:
            try:
                await self._step()
            except Exception as error:
                await self._wait_out(error)

    async def _wait_out(self, error: Exception) -> None:
        """Waits before a retry, as a cause like a full disk may pass. Reports it once a turn."""
        table = self._live.table
        if self._failed_turn != table.turn:
            self._failed_turn = table.turn
            unexpected = None if isinstance(error, StoreError) else error
            _log.error("table %d is held up: %s", table.number, error, exc_info=unexpected)
            trouble = "cannot go on with" if unexpected else "cannot save"
            for client in self._live.clients:
                client.notify(f"the room {trouble} this game just now, and will keep trying")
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
            yield _Timer(since + grace, partial(self._unseat_absent, player))
        # Practice is not played out for nobody, which would keep the champion from other tables.
        if not live.clients and (live.table.practice or not live.table.running):
            yield _Timer(live.last_departure + grace, partial(self._room.close_table, live))
        elif live.table.running:
            yield from self._turn_timers(live.table.running)

    def _turn_timers(self, deal: Deal) -> Iterator[_Timer]:
        live = self._live
        if clock_ends := live.clock_ends():
            time_out = self._move_for_slow if deal.game.clock else self._unseat_slow
            yield _Timer(clock_ends, partial(time_out, deal))
        elif deal.to_move.player not in live.table.people and not self._thinking:
            due = live.turn_starts + self._room.settings.pace
            yield _Timer(due, partial(self._start_thinking, deal))

    def _unseat_absent(self, player: int) -> None:
        self._room.update(self._live, self._live.table.without_absent(player))

    def _unseat_slow(self, deal: Deal) -> None:
        live = self._live
        player = deal.to_move.player
        assert player is not None
        with self._missing_move(deal, "timed out"):
            self._room.update(live, live.table.without_player(player))
        live.reset_clock()
        live.notify(player, "your time ran out, so an agent plays for you until you sit again")

    def _move_for_slow(self, deal: Deal) -> None:
        self._make_timeout_move(deal, "timed out")
        self._live.notify(deal.to_move.player, "your time ran out, so the room moved for you")

    def _make_timeout_move(self, deal: Deal, cause: str) -> None:
        after = deal.after(deal.game.timeout_move(deal.view), played_for=True)
        with self._missing_move(deal, cause):
            self._room.play(self._live, after)

    @contextmanager
    def _missing_move(self, deal: Deal, cause: str) -> Iterator[None]:
        """Shows `cause` with the change that the block makes, unless that cannot be saved."""
        causes = self._live.missed_moves[deal.to_move]
        causes.append(cause)
        try:
            yield
        except StoreError:
            causes.pop()
            raise

    def _start_thinking(self, deal: Deal) -> None:
        self._thinking = True
        self._room.start(self._move_for(deal))

    async def _move_for(self, deal: Deal) -> None:
        try:
            await self._play_agents_move(deal)
        except Exception as error:
            await self._wait_out(error)
        finally:
            self._thinking = False
            self._live.changed.set()
            self._room.retire_agents()

    async def _play_agents_move(self, deal: Deal) -> None:
        try:
            after = await self._room.agent_pool.play(deal)
        except AgentError as error:
            if self._still_waits_for_agent(deal):
                self._make_timeout_move(deal, str(error))
        else:
            if self._still_waits_for_agent(deal):
                fell_back = deal.to_move.agent and after.played_for != deal.played_for
                with self._missing_move(deal, "gave no legal move") if fell_back else nullcontext():
                    self._room.play(self._live, after)

    def _still_waits_for_agent(self, deal: Deal) -> bool:
        """A person may have come back while the agent thought, and even moved."""
        table = self._live.table
        return table.deal is deal and deal.to_move.player not in table.people
