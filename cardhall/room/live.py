"""What the room knows of a table only while it runs: who is there, and since when."""

import asyncio
import time
from collections import defaultdict

from cardhall.room.client import Client
from cardhall.room.deal import Occupant
from cardhall.room.games.room_game import Json
from cardhall.room.settings import Settings
from cardhall.room.table import CardTable

_REVEAL_PACES = 4


class LiveTable:
    """Times are `time.monotonic()`. After a restart, every wait begins again."""

    def __init__(self, table: CardTable, settings: Settings) -> None:
        self.table = table
        self.clients: set[Client] = set()
        self.changed = asyncio.Event()
        self.turn_starts = time.monotonic()  # once any reveal has been seen
        self.hint: list[Json] | None = None  # for this turn; empty while the champion thinks
        self.missed_moves: dict[Occupant, list[str]] = defaultdict(list)  # why, in this game
        self.last_departure = self.turn_starts
        self._departures = dict.fromkeys(table.people, self.last_departure)
        self._deadline: float | None = None
        self._settings = settings
        self.change_to(table)

    def change_to(self, table: CardTable) -> None:
        if table.turn != self.table.turn:
            reveals = table.deal is not None and table.game.reveals(table.deal.engine)
            self.turn_starts = time.monotonic() + reveals * _REVEAL_PACES * self._settings.pace
            self.hint = None
            self.reset_clock()
        if table.running and not self.table.running:
            self.missed_moves.clear()
        self.table = table
        self._start_or_stop_clock()

    def notify(self, player: int | None, text: str) -> None:
        for client in self.clients:
            if client.player == player:
                client.notify(text)

    def is_here(self, player: int) -> bool:
        return any(client.player == player for client in self.clients)

    def is_away(self, player: int) -> bool:
        """Also someone who is here only in a tab that they have left for another."""
        return all(client.away for client in self.clients if client.player == player)

    def absences(self) -> dict[int, float]:
        """When each seated person who is not here went away."""
        away = (player for player in self.table.people if not self.is_here(player))
        return {player: self._departures.get(player, self.last_departure) for player in away}

    def remove(self, client: Client) -> None:
        self.clients.discard(client)
        self.last_departure = time.monotonic()
        if client.player in self.table.people:
            self._departures[client.player] = self.last_departure

    def clock_ends(self) -> float | None:
        """The clock runs for people only."""
        deal = self.table.running
        return self._deadline if deal and deal.to_move.player in self.table.people else None

    def reset_clock(self) -> None:
        self._deadline = None

    def _start_or_stop_clock(self) -> None:
        """A game without a clock of its own has one from the moment that another person waits.

        Standing up does not reset it, or a player could hold up a table for ever.
        """
        table = self.table
        mover = table.running.to_move.player if table.running else None
        if table.game.clock is None and set(table.people) <= {mover}:
            self.reset_clock()
        elif self._deadline is None and mover in table.people:
            limit = table.game.clock or self._settings.patience
            self._deadline = max(self.turn_starts, time.monotonic()) + limit
