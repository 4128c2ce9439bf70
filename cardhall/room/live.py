"""What the room knows of a table only while it runs: who is there, and since when."""

import asyncio
import time
from dataclasses import dataclass, field

from cardhall.room.client import Client
from cardhall.room.games.room_game import Json
from cardhall.room.table import Table


@dataclass(eq=False)
class LiveTable:
    """Times are `time.monotonic()`. After a restart, every wait begins again."""

    table: Table
    clients: set[Client] = field(default_factory=set)
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    turn_starts: float = field(default_factory=time.monotonic)  # once any reveal has been seen
    hint: list[Json] | None = None  # for this turn; empty while the champion thinks
    last_departure: float = field(default_factory=time.monotonic)
    _departures: dict[int, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._departures = dict.fromkeys(self.table.people, self.last_departure)

    def is_here(self, player: int) -> bool:
        return any(client.player == player for client in self.clients)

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
        clock = self.table.game.clock
        if (
            deal is None
            or clock is None
            or deal.occupants[deal.mover].player not in self.table.people
        ):
            return None
        return self.turn_starts + clock
