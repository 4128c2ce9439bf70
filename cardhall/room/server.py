"""Puts the room on the web."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from cardhall.room.archive import Archive
from cardhall.room.games import GAMES
from cardhall.room.room import Room
from cardhall.room.runner import TableRunner
from cardhall.room.settings import LONGEST_FRAME, Settings
from cardhall.room.websocket import serve_socket
from cardhall.support.errors import InputError

_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]
_LOCAL = {"localhost", "127.0.0.1", "::1"}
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
            HostCheck(_app(self.room), settings),
            ws="websockets-sansio",
            ws_max_size=LONGEST_FRAME,
            ws_per_message_deflate=False,  # it costs each connection more memory than all else
            limit_concurrency=settings.connections + _PAGE_LOADS,
            headers=_HEADERS,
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


class HostCheck:
    """Refuses requests that another site could have made a visitor's browser send."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = _LOCAL | {name.lower() for name in (settings.host, *settings.allowed_hosts)}
        self._on_network = settings.host not in _LOCAL

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and (reason := self._refusal(Headers(scope=scope))):
            app = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return "This room does not answer to that name. Its host can add one with --allow-host."
        # Browsers always send an Origin with a WebSocket. Scripts need none.
        origin = headers.get("origin")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "This room does not answer other sites."
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # Another site can point its own name at this machine, but it cannot be an address.
            return name in self._names or (self._on_network and bool(ip_address(name)))
        except ValueError:
            return False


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
    for game in GAMES.values():
        for mode in game.modes.values():
            engine = game.deal(mode, mode.seats, None)
            engine.advance([game.timeout_move(engine.view())])


def _app(room: Room) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        for live in room.tables.values():
            room.start(TableRunner(room, live).run())
        yield
        await room.close()

    routes = [
        WebSocketRoute("/socket", partial(serve_socket, room)),
        *Archive(room.store).routes(),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, lifespan=lifespan)
