"""Puts the room on the web."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from ipaddress import ip_address
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from cardhall.room.archive import Archive, unreadable
from cardhall.room.games import GAMES
from cardhall.room.room import Room
from cardhall.room.runner import TableRunner
from cardhall.room.settings import LONGEST_FRAME, Settings
from cardhall.room.store import StoreError
from cardhall.room.websocket import serve_socket
from cardhall.support.errors import InputError, brief

_HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]
_LOCAL = {"localhost", "127.0.0.1", "::1"}
# Not left to `mimetypes`, which asks the system: Windows may call a script text/plain.
_MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_PAGE_LOADS = 100  # at once, beside the WebSockets


class Server:
    """Making one claims the port and the database. `run` then serves until `stop` or a signal."""

    def __init__(self, settings: Settings) -> None:
        hosts = AllowedHosts(settings)
        self._socket = _listen(settings.host, settings.port)
        try:
            self.room = Room(settings)
        except BaseException:
            self._socket.close()
            raise
        _warm_up()
        config = uvicorn.Config(
            hosts.guard(_app(self.room)),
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


class AllowedHosts:
    """Refuses requests that another site could have made a visitor's browser send."""

    def __init__(self, settings: Settings) -> None:
        given = [_read_host(text) for text in settings.allowed_hosts]
        self._names = _LOCAL | {settings.host.lower(), *(each.hostname for each in given)}
        # A proxy may leave the port out of Host, but the browser keeps it in Origin.
        self._origins = {each.netloc for each in given if each.port}
        self._on_network = settings.host not in _LOCAL

    def guard(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            reason = None if scope["type"] == "lifespan" else self._refusal(Headers(scope=scope))
            if reason is None:
                await app(scope, receive, send)
            elif scope["type"] == "http":
                await PlainTextResponse(reason, 403)(scope, receive, send)
            else:
                await WebSocketClose()(scope, receive, send)

        return guarded

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return "This room does not answer to that name. Its host can add one with --allow-host."
        # Browsers always send an Origin with a WebSocket. Scripts need none.
        origin = headers.get("origin")
        ours = (f"{web}://{each}" for web in ("http", "https") for each in (host, *self._origins))
        if origin is not None and origin.lower() not in ours:
            return "This room does not answer other sites."
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            # Another site can point its own name at this machine, but it cannot be an address.
            return name in self._names or (self._on_network and bool(ip_address(name)))
        except ValueError:
            return False


class _PageFiles(StaticFiles):
    def file_response(self, full_path: Any, *others: Any, **options: Any) -> Response:
        response = super().file_response(full_path, *others, **options)
        if media_type := _MEDIA_TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = media_type
        return response


def _read_host(text: str) -> SplitResult:
    """NAME or NAME:PORT, or either as an address bar shows it."""
    place = text.strip().lower().rpartition("://")[2]
    is_bare_ipv6 = place.count(":") > 1 and "[" not in place
    with suppress(ValueError):
        host = urlsplit(f"//[{place}]" if is_bare_ipv6 else f"//{place}")
        if host.hostname and host.port != 0:  # reading the port checks it
            return host
    raise InputError(f"--allow-host takes NAME or NAME:PORT, not {brief(text)}")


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
        for mode, preset in product(game.modes.values(), (None, *game.presets)):
            engine = game.deal(mode, mode.seats, None, preset)
            engine.advance([game.timeout_move(engine.view())])


def _app(room: Room) -> Starlette:
    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        for live in room.tables.values():
            room.start(TableRunner(room, live).run())
            for occupant in live.table.seats:
                if occupant and occupant.agent:
                    room.start(room.check_agent(live.table.game, occupant.agent))
        yield
        await room.close()

    routes = [
        WebSocketRoute("/socket", partial(serve_socket, room)),
        *Archive(room).routes(),
        Mount("/", _PageFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(routes=routes, lifespan=lifespan, exception_handlers={StoreError: unreadable})
