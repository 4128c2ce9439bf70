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
from urllib.parse import urlsplit

from cardhall.support.errors import brief, needs_extra
from cardhall.train.workers.tasks import WorkerError

_CONNECT_SECONDS = 3
_NETWORK_SWITCH = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # at 0, a cluster stays on loopback anywhere
_LOCALHOST = ("127.0.0.1", "::1")  # an offline machine's own name may give another, as 127.0.1.1
# Ray reads these as it is imported. By default it tries a wrong address for many minutes.
_AT_IMPORT = {
    "RAY_gcs_rpc_server_connect_timeout_s": "1",
    "RAY_py_gcs_connect_timeout_s": "5",
}
_ONE_ATTEMPT = {"RAY_gcs_server_port_wait_time_s": "1"}
_imported_for_loopback = False  # whether we imported Ray ourselves, with the switch at 0


@contextmanager
def connected(address: str, cores: int) -> Iterator[None]:
    """`address` is HOST:PORT, "auto", or "local" for a cluster of `cores` that ends with the block.

    A program that has connected to Ray itself keeps its connection.
    """
    target = (os.environ.get("RAY_ADDRESS") or address) if address == "auto" else address
    ray = _import_ray(local=target == "local")
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in ("local", "auto", current):
            raise WorkerError(f"this program is connected to Ray at {current}, not {address}")
        yield
        return
    if target == "local":
        _require_loopback(ray)
    elif target != "auto":
        _require_reachable(target)
    with ExitStack() as stack:
        settings, options = _for_local(cores, stack) if target == "local" else (_ONE_ATTEMPT, {})
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            with _keeping_sigterm_handler(), _environment(settings):
                ray.init(target, log_to_driver=False, logging_level=logging.CRITICAL, **options)
        except Exception as error:
            raise WorkerError(_refusal(target, error)) from error
        yield


def _import_ray(local: bool) -> Any:
    global _imported_for_loopback
    is_first = "ray" not in sys.modules
    settings = {name: os.environ.get(name, value) for name, value in _AT_IMPORT.items()}
    settings[_NETWORK_SWITCH] = "0" if local else os.environ.get(_NETWORK_SWITCH, "0")
    with needs_extra("ray", "a cluster", WorkerError), _environment(settings):
        import ray
    if is_first:
        _imported_for_loopback = settings[_NETWORK_SWITCH] == "0"
    return ray


def _require_loopback(ray: Any) -> None:
    """Refuses to start a cluster that would listen on the network."""
    default = "0" if sys.platform in ("darwin", "win32") else "1"
    switched_off = _imported_for_loopback or os.environ.get(_NETWORK_SWITCH, default) == "0"
    # Ray has the last word, as the switch may have been set too late. It is asked second because,
    # with the switch on, it finds its address by looking up a route to the internet.
    if not (switched_off and ray.util.get_node_ip_address() in _LOCALHOST):
        raise WorkerError(
            "a local Ray cluster would listen on the network, as Ray was imported first; "
            f"set {_NETWORK_SWITCH}=0 before importing it"
        )


def _for_local(cores: int, stack: ExitStack) -> tuple[dict[str, str], dict[str, Any]]:
    """The environment and the options of a cluster that leaves no logs and calls no other host."""
    # A socket's path has about 100 characters at most, too few for some systems' own folder.
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    folder = stack.enter_context(TemporaryDirectory("", "", parent, ignore_cleanup_errors=True))
    # Even with no dashboard, Ray starts an API server, which asks the network what cloud it is in.
    # It does without that server if the port is taken.
    taken = stack.enter_context(socket.socket())
    taken.bind(("127.0.0.1", 0))
    host, port = taken.getsockname()
    options = {"include_dashboard": False, "dashboard_host": host, "dashboard_port": port}
    settings = {"RAY_TMPDIR": folder, "RAY_USAGE_STATS_ENABLED": "0", _NETWORK_SWITCH: "0"}
    # Where it finds a TPU, Ray asks the cloud's metadata server about it.
    return settings, options | {"num_cpus": cores, "resources": {"TPU": 0}}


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
        socket.create_connection(place, _CONNECT_SECONDS).close()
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
def _keeping_sigterm_handler() -> Iterator[None]:
    """Ray takes over SIGTERM, on which a trainer means to save its work."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread() and handler is not None:
            signal.signal(signal.SIGTERM, handler)
