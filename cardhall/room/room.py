"""The room's tables and clients. Every change is saved first, and then announced.

All of it runs on one event loop and nothing here awaits, so no two changes ever interleave.
"""

import asyncio
from collections.abc import Callable, Collection, Coroutine
from contextlib import suppress
from typing import Any

from cardhall.room import screens
from cardhall.room.agent_pool import AgentPool
from cardhall.room.client import NO_PLAYER, Client
from cardhall.room.deal import Deal
from cardhall.room.games.room_game import RoomGame
from cardhall.room.live import LiveTable
from cardhall.room.settings import Settings
from cardhall.room.store import Store, StoreError
from cardhall.room.table import CardTable, Purse
from cardhall.support.errors import InputError

_LOBBY_SECONDS = 0.25  # a busy room's changes reach the lobby together


class Room:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.agent_pool = AgentPool(settings)
        self.store = Store(settings.data)
        self.tables = {
            table.number: LiveTable(table, settings) for table in self.store.saved_tables
        }
        for live in self.tables.values():
            live.change_to(live.table.within_limit(self.purse))
        self.clients: set[Client] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._lobby_update: asyncio.TimerHandle | None = None

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        if self._lobby_update:
            self._lobby_update.cancel()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self.agent_pool.close()
        self.store.close()

    def purse(self, player: int) -> Purse:
        tables = (live.table for live in self.tables_of(player))
        at_stake = {table.number: stake for table in tables if (stake := table.at_stake(player))}
        return Purse(self.store.account(player).money, at_stake)

    def sitting_out(self, table: CardTable, is_away: Callable[[int], bool]) -> dict[int, str]:
        seated = (each.agent for each in table.seats if each and each.agent)
        failed = [agent for agent in seated if not self.agent_pool.loads(table.game, agent)]
        return table.sitting_out(self.purse, is_away, failed)

    async def check_agent(self, game: RoomGame, agent: str) -> None:
        """Try loading it where it will think, so that a failure shows before it is dealt in."""
        if await self.agent_pool.check(game, agent):
            for live in self.tables.values():
                if any(each and each.agent == agent for each in live.table.seats):
                    self.announce(live)

    def retire_agents(self) -> None:
        self.agent_pool.retire(live.table.running for live in self.tables.values())

    def tables_of(self, player: int) -> list[LiveTable]:
        return [live for live in self.tables.values() if live.table.seat_of(player) is not None]

    def add_table(self, table: CardTable) -> LiveTable:
        if len(self.tables) >= self.settings.tables:
            raise InputError(f"the room has reached its limit of {self.settings.tables} tables")
        live = LiveTable(self.store.add_table(table), self.settings)
        self.tables[live.table.number] = live
        self._lobby_changed()
        return live

    def close_table(self, live: LiveTable) -> None:
        self.store.drop_table(live.table.number)
        del self.tables[live.table.number]
        self._lobby_changed()

    def update(self, live: LiveTable, table: CardTable) -> None:
        self.store.save_table(table)
        self._adopt(live, table)

    def play(self, live: LiveTable, deal: Deal) -> None:
        """Go on to `deal`, which is one move further, and settle it if it is over."""
        if not deal.over:
            self.update(live, live.table.moved(deal))
            return
        players = [each.player for each in deal.occupants if each.player is not None]
        away = [player for player in players if not live.is_here(player)]
        self._adopt(live, self.store.settle(live.table, deal, away))
        self.show_money(players, but_at=live)
        for client in self.clients:
            if client.player in away:
                self.tell_missed_games(client)

    def show_money(self, players: Collection[int], but_at: LiveTable | None = None) -> None:
        """After a change in what `players` have, or have at stake, which may lower a bet."""
        # While its game ran, the bet of `but_at` could not follow seat 1's losses elsewhere.
        tables = [but_at] if but_at else []
        for live in {*tables, *(live for player in players for live in self.tables_of(player))}:
            if (lowered := live.table.within_limit(self.purse)) is not live.table:
                with suppress(StoreError):  # the next change saves it, and this one has been made
                    self.store.save_table(lowered)
                live.change_to(lowered)
        self.show_players(players, but_at)

    def show_players(self, players: Collection[int], but_at: LiveTable | None = None) -> None:
        """Update every screen that shows these players' names or money."""
        clients = [client for client in self.clients if client.player in players]
        tables = {self.tables[client.table] for client in clients if client.table is not None}
        tables.update(live for player in players for live in self.tables_of(player))
        for live in tables - {but_at}:
            self.announce(live)
        if in_lobby := [client for client in clients if client.table is None]:
            self._show_lobby(in_lobby)

    def tell_missed_games(self, client: Client) -> None:
        with suppress(StoreError):  # they are kept for the next time
            for game, text in self.store.take_missed_games(client.player):
                client.send({"type": "notice", "text": text, "game": game})

    def enter(self, client: Client, live: LiveTable | None) -> None:
        """Take a client that is nowhere to a table, or the lobby."""
        if live is not None:
            client.table = live.table.number
            live.clients.add(client)
        self.show(client)

    def leave(self, client: Client) -> None:
        if client.table is not None:
            live = self.tables[client.table]
            client.table = None
            live.remove(client)
            self.announce(live)

    def show(self, client: Client) -> None:
        """Bring a client's screen up to date."""
        if client.table is None:
            self._show_lobby([client])
        else:
            self.announce(self.tables[client.table])

    def announce(self, live: LiveTable) -> None:
        live.changed.set()
        sitting_out = self.sitting_out(live.table, live.is_away)
        for client, message in screens.for_table(live, self.store, self.purse, sitting_out):
            client.send(message)

    def _adopt(self, live: LiveTable, table: CardTable) -> None:
        if screens.listing(table) != screens.listing(live.table):
            self._lobby_changed()
        live.change_to(table)
        self.announce(live)

    def _lobby_changed(self) -> None:
        if self._lobby_update is None:
            loop = asyncio.get_running_loop()
            self._lobby_update = loop.call_later(_LOBBY_SECONDS, self._update_lobby)

    def _update_lobby(self) -> None:
        self._lobby_update = None
        self._show_lobby([c for c in self.clients if c.table is None and c.player != NO_PLAYER])

    def _show_lobby(self, clients: list[Client]) -> None:
        tables = [live.table for live in self.tables.values()]
        for client, message in screens.for_lobby(tables, clients, self.store):
            client.send(message)
