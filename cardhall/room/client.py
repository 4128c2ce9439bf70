"""A client's connection: where it is, what it has yet to read, and how fast it sends."""

import asyncio
import time

from pydantic_core import to_json

from cardhall.room.games.room_game import Json
from cardhall.room.settings import Settings
from cardhall.support.errors import InputError

NO_PLAYER = -1
BEATS_TO_SILENCE = 4


class Client:
    def __init__(self, settings: Settings) -> None:
        self.player = NO_PLAYER  # until it says hello
        self.table: int | None = None
        self.away = False  # from its table, by its own word
        self.wants_heartbeat = False
        self.outbox: asyncio.Queue[str] = asyncio.Queue(settings.backlog)
        self.close_reason: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._settings = settings
        self._credit = float(settings.burst)
        self._credited = time.monotonic()
        self._silent_beats = 0

    def send(self, message: Json) -> None:
        """Never waits: a client that falls too far behind is cut off, and may connect again."""
        try:
            self.outbox.put_nowait(to_json(message).decode())
        except asyncio.QueueFull:
            self.close("too many messages are unread")

    def notify(self, text: str) -> None:
        self.send({"type": "notice", "text": text})

    def close(self, reason: str) -> None:
        if not self.close_reason.done():
            self.close_reason.set_result(reason)

    def beat(self) -> None:
        """Beats are counted, not timed, so that a stall of the room's own drops nobody."""
        self._silent_beats += 1
        if self._silent_beats < BEATS_TO_SILENCE:
            self.send({"type": "heartbeat"})
        else:
            self.close("the connection went silent")

    def count_message(self) -> None:
        """Refuse a message beyond the rate. A second burst of refused ones ends the connection."""
        self._silent_beats = 0
        now = time.monotonic()
        rate = self._settings.rate
        burst = self._settings.burst
        self._credit = min(self._credit + (now - self._credited) * rate, burst) - 1
        self._credited = now
        if self._credit < -burst:
            self.close("too many messages")
        if self._credit < 0:
            raise InputError(f"too many messages; the limit is {rate:g} a second")
