"""Puts the room on the web."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles

from cardhall.room.archive import Archive
from cardhall.room.connection import converse
from cardhall.room.croupier import Croupier
from cardhall.room.door import HEADERS, Door
from cardhall.room.houses import HOUSES
from cardhall.room.room import Room
from cardhall.room.settings import LONGEST_FRAME, Settings
from cardhall.support.errors import InputError

_PAGE_LOADS = 100  # at once, beside the WebSockets


class Server:
    """Making one claims the port and the database. `run` then serves until `stop` or a signal."""

    def __init__(self, settings: Settings) -> None:
        self._socket = _listen(settings.host, settings.port)
        try:
            self.room = Room(settings)
        except BaseException:
            self._socket.close()
            raise
        _warm_up()
        config = uvicorn.Config(
            Door(_app(self.room), settings),
            ws="websockets-sansio",
            ws_max_size=LONGEST_FRAME,
            ws_per_message_deflate=False,  # it costs each connection more memory than all else
            limit_concurrency=settings.connections + _PAGE_LOADS,
            headers=HEADERS,
            server_header=False,
            log_level="warning",
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(config)

    @property
    def url(self) -> str:
        host, port = self._socket.getsockname()[:2]
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def run(self) -> None:
        self._server.run([self._socket])

    def stop(self) -> None:
        self._server.should_exit = True


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # the second for a name that cannot be encoded
        cause = getattr(error, "strerror", error)
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit this. Without it, a second small message can wait 40 ms for the first.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up() -> None:
    """An engine builds its tables on first use, which would hold up the room's first deal."""
    for house in HOUSES.values():
        for mode in house.modes.values():
            engine = house.deal(mode, mode.seats, None)
            engine.advance([house.timeout_move(engine.view())])


def _app(room: Room) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        for live in room.tables.values():
            room.start(Croupier(room, live).run())
        yield
        await room.close()

    routes = [
        WebSocketRoute("/socket", partial(converse, room)),
        *Archive(room.store).routes(),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)
