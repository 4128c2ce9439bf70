"""One connection, as the room sees it: where it is, what it has yet to read, how fast it talks."""

import asyncio
import time

from pydantic_core import to_json

from cardhall.room.houses.house import Json
from cardhall.room.settings import Settings
from cardhall.support.errors import InputError

NO_PLAYER = -1


class Guest:
    def __init__(self, settings: Settings) -> None:
        self.player = NO_PLAYER  # until it says hello
        self.table: int | None = None
        self.outbox: asyncio.Queue[str] = asyncio.Queue(settings.backlog)
        self.dismissal: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._settings = settings
        self._credit, self._credited = float(settings.burst), time.monotonic()

    def send(self, message: Json) -> None:
        """Never waits: a client that falls too far behind is dismissed, and may connect again."""
        try:
            self.outbox.put_nowait(to_json(message).decode())
        except asyncio.QueueFull:
            self.dismiss("too many messages are unread")

    def dismiss(self, reason: str) -> None:
        if not self.dismissal.done():
            self.dismissal.set_result(reason)

    def count_message(self) -> None:
        """Refuse a message beyond the rate. A second burst of refused ones ends the connection."""
        now, rate, burst = time.monotonic(), self._settings.rate, self._settings.burst
        self._credit = min(self._credit + (now - self._credited) * rate, burst) - 1
        self._credited = now
        if self._credit < -burst:
            self.dismiss("too many messages")
        if self._credit < 0:
            raise InputError(f"too many messages; the limit is {rate:g} a second")
