"""Worker processes on the nodes of a Ray cluster."""

import hashlib
import math
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from cardhall.train.workers.connection import connected
from cardhall.train.workers.tasks import ATTEMPTS, Reply, WorkerError

_SECONDS_BETWEEN_COUNTS = 5


class _Ticket:
    """A task, and Ray's reference to the result of its latest attempt."""

    def __init__(self, start: Callable[[], Any]) -> None:
        self._start = start
        self.result = start()
        self.attempts = 1

    def try_again(self) -> None:
        self.result = self._start()
        self.attempts += 1


class RayProcesses:
    """A task takes one CPU. It runs again if its worker, or the node with its reply, dies.

    Ray's own retries are off, as they have no end for a task that runs out of memory.
    """

    def __init__(self, address: str, limit: int | None, cores: int) -> None:
        self._limit = limit
        self._counted_at = -math.inf
        self._cpus = 0
        self._under_way: set[_Ticket] = set()
        with ExitStack() as stack:
            stack.enter_context(connected(address, limit or cores))
            self._version = installation()[0]
            self._ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
            self._perform = self._ray.remote(num_cpus=1, max_retries=0)(perform_on_node)
            if address != "local":
                self._check_nodes(address)
            self._connection = stack.pop_all()

    @property
    def _ray(self) -> Any:
        """The module, while it is connected. Otherwise it would start a cluster of its own."""
        import ray

        if not ray.is_initialized():
            raise WorkerError("the connection to Ray has been closed")
        return ray

    @property
    def size(self) -> int:
        """The limit, or else the CPUs, counted again now and then as nodes join and leave."""
        if time.monotonic() - self._counted_at > _SECONDS_BETWEEN_COUNTS:
            self._counted_at = time.monotonic()
            self._cpus = int(self._ray.cluster_resources().get("CPU", 0))
        return self._limit or max(self._cpus, 1)

    @property
    def window(self) -> int:
        """Ray starts whatever it is given, so the window is what holds it to a limit."""
        return self._limit or 2 * self.size

    def share(self, function: bytes) -> Any:
        return self._ray.put(function)  # each node fetches it once

    def submit(self, function: Any, task: bytes) -> _Ticket:
        ticket = _Ticket(partial(self._perform.remote, self._version, function, task))
        self._under_way.add(ticket)
        return ticket

    def wait(self, ticket: _Ticket) -> Reply:
        reply = self._get(ticket)
        if isinstance(reply, str):
            raise WorkerError(reply)
        # Ray's shared memory is read-only, and is gone once we disconnect.
        return reply[0], [bytearray(buffer) for buffer in reply[1]]

    def cancel(self, ticket: _Ticket) -> None:
        self._under_way.discard(ticket)
        with suppress(WorkerError):
            self._ray.cancel(ticket.result)

    def close(self) -> None:
        self._connection.close()

    def _get(self, ticket: _Ticket) -> Any:
        self._under_way.discard(ticket)
        while True:
            try:
                return self._ray.get(ticket.result)
            except self._ray.exceptions.RayError as error:
                if ticket.attempts == ATTEMPTS:
                    raise WorkerError(self._why_lost(error)) from error
            ticket.try_again()
            self._retry_the_others_lost()

    def _retry_the_others_lost(self) -> None:
        """A dead node takes many tasks with it, which should not run again one at a time."""
        for ticket in self._under_way:
            try:
                self._ray.get(ticket.result, timeout=0)
            except self._ray.exceptions.GetTimeoutError:
                continue
            except self._ray.exceptions.RayError:
                if ticket.attempts < ATTEMPTS:
                    ticket.try_again()

    def _why_lost(self, error: Exception) -> str:
        if isinstance(error, self._ray.exceptions.OutOfMemoryError):
            return f"one task ran out of memory {ATTEMPTS} times; try fewer workers"
        if isinstance(error, self._ray.exceptions.WorkerCrashedError):
            return f"{ATTEMPTS} workers in a row died on one task"
        return f"Ray lost a task {ATTEMPTS} times: {' '.join(str(error).split())[:300]}"

    def _check_nodes(self, address: str) -> None:
        """Refuses a node with another cardhall now, rather than when a task first lands on it."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode

        nodes = [each for each in self._ray.nodes() if each["Alive"] and "CPU" in each["Resources"]]
        if not nodes and self._limit is None:
            raise WorkerError(f"Ray at {address} has no CPUs; give workers to wait for that many")
        check = self._ray.remote(num_cpus=0, max_retries=0)(mismatch)
        own = installation()
        placed = (check.options(scheduling_strategy=OnNode(n["NodeID"], soft=True)) for n in nodes)
        for ticket in [_Ticket(partial(each.remote, *own)) for each in placed]:
            if complaint := self._get(ticket):
                raise WorkerError(complaint)


# The functions below run on the nodes. They are pickled by value and import cardhall only by name,
# so that they also run where it is missing.


def installation() -> tuple[str, str]:
    """The version of cardhall here, and a digest that tells two commits of one version apart."""
    digest = hashlib.blake2b()
    for part in ("support", "envs", "agents", "train"):
        folder = Path(import_module(f"cardhall.{part}").__path__[0])
        for source in sorted(path.read_text("utf-8") for path in folder.rglob("*.py")):
            digest.update(source.encode())
    return import_module("cardhall").__version__, digest.hexdigest()


def mismatch(version: str, digest: str | None = None) -> str | None:
    """How this node's cardhall differs from the driver's, or None if it does not."""
    node = f"the Ray node {socket.gethostname()}"
    remedy = f"install the driver's {version} there"
    try:
        own = import_module("cardhall").__version__
    except Exception as error:  # a broken installation may raise anything
        return f"{node} cannot import cardhall ({error}); {remedy}"
    if own != version:
        return f"{node} has cardhall {own}; {remedy}"
    if digest is not None and digest != installation()[1]:
        return f"{node} has cardhall {own} with other source code; {remedy}"
    return None


def perform_on_node(version: str, function: bytes, task: bytes) -> Any:
    """Checks the version first, as the node may have joined since the others were checked."""
    return mismatch(version) or import_module("cardhall.train.workers.tasks").perform(
        function, task
    )
