"""Turns away requests that another site could have made a visitor's browser send."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from cardhall.room.settings import Settings

HEADERS = [
    ("Content-Security-Policy", "default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    ("X-Content-Type-Options", "nosniff"),
    ("Cache-Control", "no-cache"),
]
_LOCAL = {"localhost", "127.0.0.1", "::1"}


class Door:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._names = _LOCAL | {name.lower() for name in (settings.host, *settings.allowed_hosts)}
        self._on_network = settings.host not in _LOCAL

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["type"] != "lifespan" and (reason := self._objection(Headers(scope=scope))):
            app = PlainTextResponse(reason, 403) if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)

    def _objection(self, headers: Headers) -> str | None:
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
