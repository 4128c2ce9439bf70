"""Checks a cluster's address in seconds, where Ray would keep trying for many minutes."""

import os
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from cardhall.support.errors import brief
from cardhall.train.workers.tasks import WorkerError

PATIENCE = 3  # seconds
NO_HEAD = "what answers there is not the head of a Ray cluster"
# Ray speaks gRPC over HTTP/2, where each side opens with a frame of settings.
_SETTINGS = b"\x04"
_GREETING = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + bytes(3) + _SETTINGS + bytes(5)


def discovered() -> str:
    """What "auto" means to Ray: RAY_ADDRESS, or else the cluster that runs on this machine."""
    from ray._private.services import get_ray_address_from_environment

    try:
        return str(get_ray_address_from_environment("auto", None))
    except ConnectionError:
        raise WorkerError("found no Ray cluster here; give its HOST:PORT, or 'local'") from None


def reachable_host(address: str) -> str:
    host, port = _parsed(address)
    try:
        connection = socket.create_connection((host, port), PATIENCE)
    except (OSError, UnicodeError) as error:
        raise WorkerError(f"cannot reach Ray at {address}: {error}") from None
    with connection:
        encrypted = os.environ.get("RAY_USE_TLS", "0").lower() in ("1", "true")
        if not encrypted and not _greets(connection):
            raise WorkerError(f"cannot use Ray at {address}: {NO_HEAD}")
    return host


def _parsed(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    raise WorkerError(
        f"ray must be 'local', 'auto' or the head node's HOST:PORT, not {brief(address)}"
    )


def _greets(connection: socket.socket) -> bool:
    with suppress(OSError), connection.makefile("rb") as answer:
        connection.sendall(_GREETING)
        return answer.read(4)[3:] == _SETTINGS  # a frame's type follows 3 bytes of length
    return False
