"""The room's tables and guests. Every change is saved first, and then announced.

All of it runs on one event loop and nothing here awaits, so no two changes ever interleave.
"""

import asyncio
import time
from collections.abc import Coroutine
from typing import Any

from cardhall.room import news
from cardhall.room.deal import Deal
from cardhall.room.guest import NO_PLAYER, Guest
from cardhall.room.live import LiveTable
from cardhall.room.roster import Roster
from cardhall.room.settings import Settings
from cardhall.room.store import Store
from cardhall.room.table import Table
from cardhall.support.errors import InputError

_REVEAL_PACES = 4
_LOBBY_SECONDS = 0.25  # a busy room's changes reach the lobby together


class Room:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.roster = settings, Roster(settings)
        self.store = Store(settings.data)
        self.tables = {table.number: LiveTable(table) for table in self.store.tables()}
        self.guests: set[Guest] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._lobby_update: asyncio.TimerHandle | None = None

    def start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        if self._lobby_update:
            self._lobby_update.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.store.close()

    def purse(self, player: int) -> int:
        deals = (live.table.running for live in self.tables_of(player))
        at_stake = sum(
            deal.house.worst_loss(len(deal.sitters)) * deal.bet
            for deal in deals
            if deal and deal.seat_of(player) is not None
        )
        return self.store.account(player).money - at_stake

    def tables_of(self, player: int) -> list[LiveTable]:
        return [live for live in self.tables.values() if live.table.seat_of(player) is not None]

    def add_table(self, table: Table) -> LiveTable:
        if len(self.tables) >= self.settings.tables:
            raise InputError(f"the room has reached its limit of {self.settings.tables} tables")
        live = LiveTable(self.store.add_table(table))
        self.tables[live.table.number] = live
        self._lobby_changed()
        return live

    def close_table(self, live: LiveTable) -> None:
        self.store.drop_table(live.table.number)
        del self.tables[live.table.number]
        self._lobby_changed()

    def update(self, live: LiveTable, table: Table) -> None:
        self.store.save_table(table)
        self._adopt(live, table)

    def play(self, live: LiveTable, deal: Deal) -> None:
        """Go on to `deal`, which is one move further, and settle it if it is over."""
        if not deal.over:
            self.update(live, live.table.moved(deal))
            return
        self._adopt(live, self.store.settle(live.table, deal))
        players = {each.player for each in deal.sitters}
        for guest in self.guests - live.guests:
            if guest.player in players:
                self.show(guest)

    def enter(self, guest: Guest, live: LiveTable | None) -> None:
        """Take a guest who is nowhere to a table, or the lobby."""
        if live is not None:
            guest.table = live.table.number
            live.guests.add(guest)
        self.show(guest)

    def leave(self, guest: Guest) -> None:
        if guest.table is not None:
            live, guest.table = self.tables[guest.table], None
            live.see_off(guest)
            self.announce(live)

    def show(self, guest: Guest) -> None:
        """Bring a guest's screen up to date."""
        if guest.table is None:
            self._show_lobby([guest])
        else:
            self.announce(self.tables[guest.table])

    def announce(self, live: LiveTable) -> None:
        live.changed.set()
        for guest, message in news.table_news(live, self.store, self.purse):
            guest.send(message)

    def _adopt(self, live: LiveTable, table: Table) -> None:
        if table.turn != live.table.turn:
            reveals = table.deal is not None and table.house.reveals(table.deal.engine)
            live.turn_starts = time.monotonic() + reveals * _REVEAL_PACES * self.settings.pace
            live.hint = None
        if news.listing(table) != news.listing(live.table):
            self._lobby_changed()
        live.table = table
        self.announce(live)

    def _lobby_changed(self) -> None:
        if self._lobby_update is None:
            loop = asyncio.get_running_loop()
            self._lobby_update = loop.call_later(_LOBBY_SECONDS, self._update_lobby)

    def _update_lobby(self) -> None:
        self._lobby_update = None
        self._show_lobby([g for g in self.guests if g.table is None and g.player != NO_PLAYER])

    def _show_lobby(self, guests: list[Guest]) -> None:
        tables = [live.table for live in self.tables.values()]
        for guest, message in news.lobby_news(tables, guests, self.store):
            guest.send(message)
