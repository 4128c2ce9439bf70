"""Connects to a Ray cluster, or starts one, and says in one line why if it cannot.

Ray has no public switch for some of what is needed here, hence the patches of its insides.
"""

import logging
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from cardhall.support.errors import needs_extra
from cardhall.train.workers.address import NO_HEAD, PATIENCE, discovered, reachable_host
from cardhall.train.workers.tasks import WorkerError

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@contextmanager
def connected(address: str, cores: int) -> Iterator[None]:
    """`address` is HOST:PORT, "auto", or "local" for a cluster of `cores` that ends with the block.

    A program that has connected to Ray itself keeps its connection.
    """
    ray = _import_ray()
    if ray.is_initialized():
        current = ray.get_runtime_context().gcs_address
        if address not in ("local", "auto", current):
            raise WorkerError(f"this program is connected to Ray at {current}, not {address}")
        yield
        return
    address = discovered() if address == "auto" else address
    with ExitStack() as stack:
        if address == "local" or reachable_host(address) in _LOOPBACK:
            stack.enter_context(_on_loopback())
        stack.enter_context(patch("ray._private.worker.print_to_stdstream", _log_notice))
        options = {"num_cpus": cores, "_temp_dir": _folder(stack)} if address == "local" else {}
        stack.callback(ray.shutdown, wait_for_processes=True)
        try:
            with _own_signals(), _muted(), _unheard() if address == "local" else _impatient():
                ray.init(address, log_to_driver=False, logging_level=logging.CRITICAL, **options)
        except Exception as error:
            raise WorkerError(_refusal(address, error)) from error
        yield


def _import_ray() -> Any:
    with needs_extra("ray", "a cluster", WorkerError):
        import ray
    return ray


def _refusal(address: str, error: Exception) -> str:
    cause = " ".join(str(error.__cause__ or error).split())
    if cause.startswith("Failed to connect to GCS"):
        cause = NO_HEAD
    elif cause.startswith("No node info"):
        cause = f"this machine must join it first: ray start --address {address} --num-cpus 0"
    return f"cannot use Ray at {address}: {cause[:400]}"


def _folder(stack: ExitStack) -> str:
    # A socket's path has about 100 characters at most, too few for some systems' own folder.
    parent = os.environ.get("RAY_TMPDIR", "/tmp" if os.name == "posix" else None)
    return stack.enter_context(TemporaryDirectory("", "ray-", parent, ignore_cleanup_errors=True))


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Otherwise Ray listens on the network, and turns 127.0.0.1 into the machine's address."""
    with patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def _unheard() -> Iterator[None]:
    """Even with statistics and dashboard off, Ray's API server asks which cloud it runs in."""
    settings = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with patch.dict(os.environ, settings), patch("ray._private.node.Node.start_api_server"):
        yield


@contextmanager
def _impatient() -> Iterator[None]:
    from ray._private import ray_constants, services

    find_node = partial(services.get_node_to_connect_for_driver, timeout_seconds=PATIENCE)
    with (
        patch.object(ray_constants, "NUM_REDIS_GET_RETRIES", 1),
        patch.object(services, "get_node_to_connect_for_driver", find_node),
    ):
        yield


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
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(nowhere, 2)
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)


def _log_notice(notice: dict[str, Any], ignore_prefix: bool) -> None:
    """Ray would print a paragraph on each dead worker or node, and among the results."""
    for line in notice["lines"]:
        print("ray:", " ".join(line.split()).partition(". ")[0], file=sys.stderr)
