"""Connects to a Ray cluster, or starts one, and says in one line why if it cannot."""

import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from cardhall.support.errors import brief, needs_extra
from cardhall.train.workers.tasks import WorkerError

_PATIENCE = 3  # seconds
_LOOPBACK_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
# Ray reads these as it is imported. By default a cluster that it starts listens on the network, and
# it tries a wrong address for many minutes.
_AT_IMPORT = {
    _LOOPBACK_SWITCH: "0",
    "RAY_gcs_rpc_server_connect_timeout_s": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
}
_ONE_ATTEMPT = {"RAY_gcs_server_port_wait_time_s": "1"}


@contextmanager
def connected(address: str, cores: int) -> Iterator[None]:
    """`address` is HOST:PORT, "auto", or "local" for a cluster of `cores` that ends with the block.

    A program that has connected to Ray itself keeps its connection.
    """
    unset = {name: value for name, value in _AT_IMPORT.items() if name not in os.environ}
    with needs_extra("ray", "a cluster", WorkerError), _environment(unset):
        import ray
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in ("local", "auto", current):
            raise WorkerError(f"this program is connected to Ray at {current}, not {address}")
        yield
        return
    if address == "auto":
        address = os.environ.get("RAY_ADDRESS") or address
    if address not in ("local", "auto"):
        _require_reachable(address)
    with ExitStack() as stack:
        settings, options = _for_local(cores, stack) if address == "local" else (_ONE_ATTEMPT, {})
        # Ray would report dead workers among the results, at any time, and has no setting for it.
        stack.enter_context(patch("ray._private.worker.print_to_stdstream", _report, create=True))
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            with _own_signals(), _muted(), _environment(settings):
                ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
        except Exception as error:
            raise WorkerError(_refusal(address, error)) from error
        head = ray.get_runtime_context().gcs_address
        if address == "local" and not head.startswith(("127.", "[::1]")):
            print(
                f"cardhall: Ray listens on the network, at {head}. To keep it to this machine, "
                f"set {_LOOPBACK_SWITCH}=0 before Ray is imported.",
                file=sys.stderr,
            )
        yield


def _report(message: dict[str, Any], *_: Any, **__: Any) -> None:
    print(*message["lines"], sep="\n", file=sys.stderr)


def _for_local(cores: int, stack: ExitStack) -> tuple[dict[str, str], dict[str, Any]]:
    """The environment and the options of a cluster that leaves no files and calls no other host."""
    # A socket's path has about 100 characters at most, too few for some systems' own folder.
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    folder = stack.enter_context(TemporaryDirectory("", "", parent, ignore_cleanup_errors=True))
    # Even with no dashboard, Ray starts an API server, which asks the network what cloud it is in.
    # It does without that server if the port is taken.
    taken = stack.enter_context(socket.socket())
    taken.bind(("127.0.0.1", 0))
    host, port = taken.getsockname()
    options = {"include_dashboard": False, "dashboard_host": host, "dashboard_port": port}
    settings = {"RAY_TMPDIR": folder, "RAY_USAGE_STATS_ENABLED": "0", _LOOPBACK_SWITCH: "0"}
    return settings, options | {"num_cpus": cores}


def _require_reachable(address: str) -> None:
    place = None
    with suppress(ValueError):
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            place = parts.hostname, parts.port
    if place is None:
        raise WorkerError(
            f"ray must be 'local', 'auto' or the head node's HOST:PORT, not {brief(address)}"
        )
    try:
        socket.create_connection(place, _PATIENCE).close()
    except (OSError, UnicodeError) as error:
        raise WorkerError(f"cannot reach Ray at {address}: {error}") from None


def _refusal(address: str, error: Exception) -> str:
    cause = " ".join(str(error.__cause__ or error).split())
    if cause.startswith("Could not find any running"):
        return "found no Ray cluster here; give its HOST:PORT, or 'local'"
    if cause.startswith("Failed to connect to GCS"):
        cause = "what answers there is not the head of a Ray cluster"
    elif cause.startswith("No node info"):
        cause = f"this machine must join it first: ray start --address {address} --num-cpus 0"
    return f"cannot use Ray at {address}: {cause[:400]}"


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _own_signals() -> Iterator[None]:
    """Ray takes over SIGTERM, on which a trainer means to save its work."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)


@contextmanager
def _muted() -> Iterator[None]:
    """Ray's C++ side prints every failed attempt to connect."""
    stderr = os.dup(2)
    nowhere = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
