"""Worker processes on the nodes of a Ray cluster."""

import math
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from cardhall.train.workers import installation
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
            self._version = installation.describe()[0]
            self._ray.cloudpickle.register_pickle_by_value(installation)
            self._perform = self._ray.remote(num_cpus=1, max_retries=0)(installation.perform)
            if address != "local":
                self._check_nodes(address)
            self._connection = stack.pop_all()

    @property
    def _ray(self) -> Any:
        """Used without a connection, Ray would start a cluster of its own."""
        import ray

        if not ray.is_initialized():
            raise WorkerError("the connection to Ray has been closed")
        return ray

    @property
    def size(self) -> int:
        """Nodes may join and leave."""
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
        """Now, rather than when a task first lands on the wrong one."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode

        nodes = [each for each in self._ray.nodes() if each["Alive"] and "CPU" in each["Resources"]]
        if not nodes and self._limit is None:
            raise WorkerError(f"Ray at {address} has no CPUs; give workers to wait for that many")
        check = self._ray.remote(num_cpus=0, max_retries=0)(installation.complaint)
        own = installation.describe()
        placed = (check.options(scheduling_strategy=OnNode(n["NodeID"], soft=True)) for n in nodes)
        for ticket in [_Ticket(partial(each.remote, *own)) for each in placed]:
            if complaint := self._get(ticket):
                raise WorkerError(complaint)
