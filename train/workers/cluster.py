"""Worker processes on the nodes of a Ray cluster."""

import math
import time
from contextlib import ExitStack, suppress
from typing import Any

from cardhall.train.workers import installation
from cardhall.train.workers.tasks import ATTEMPTS, Reply, WorkerError

_SECONDS_BETWEEN_COUNTS = 5


class RayProcesses:
    """A task takes one CPU. Ray runs it again if its worker, or the node with its reply, dies."""

    def __init__(self, address: str, limit: int | None, cores: int) -> None:
        from cardhall.train.workers.connection import connected  # slow to import

        self._limit, self._counted = limit, (-math.inf, 0)
        with ExitStack() as stack:
            stack.enter_context(connected(address, limit or cores))
            self._version = installation.describe()[0]
            self._ray.cloudpickle.register_pickle_by_value(installation)
            self._perform = self._remote(installation.perform, num_cpus=1)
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
        if time.monotonic() - self._counted[0] > _SECONDS_BETWEEN_COUNTS:
            self._counted = time.monotonic(), int(self._ray.cluster_resources().get("CPU", 0))
        return self._limit or max(self._counted[1], 1)

    @property
    def window(self) -> int:
        """Ray starts whatever it is given, so the window is what holds it to a limit."""
        return self._limit or 2 * self.size

    def share(self, function: bytes) -> Any:
        return self._ray.put(function)  # each node fetches it once

    def submit(self, function: Any, task: bytes) -> Any:
        return self._perform.remote(self._version, function, task)

    def wait(self, ticket: Any) -> Reply:
        reply = self._get(ticket)
        if isinstance(reply, str):
            raise WorkerError(reply)
        # Ray's shared memory is read-only, and is gone once we disconnect.
        return reply[0], [bytearray(buffer) for buffer in reply[1]]

    def cancel(self, ticket: Any) -> None:
        with suppress(WorkerError):
            self._ray.cancel(ticket)

    def close(self) -> None:
        self._connection.close()

    def _remote(self, function: Any, **options: Any) -> Any:
        return self._ray.remote(max_retries=ATTEMPTS - 1, **options)(function)

    def _get(self, ticket: Any) -> Any:
        ray = self._ray
        try:
            return ray.get(ticket)
        except ray.exceptions.WorkerCrashedError as error:
            raise WorkerError(f"{ATTEMPTS} workers in a row died on one task") from error
        except ray.exceptions.RayError as error:
            raise WorkerError(f"Ray lost a task: {' '.join(str(error).split())[:300]}") from error

    def _check_nodes(self, address: str) -> None:
        """Now, rather than when a task first lands on the wrong one."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy as OnNode

        nodes = [each for each in self._ray.nodes() if each["Alive"] and "CPU" in each["Resources"]]
        if not nodes and self._limit is None:
            raise WorkerError(f"Ray at {address} has no CPUs; give workers to wait for that many")
        check, own = self._remote(installation.complaint, num_cpus=0), installation.describe()
        tickets = [
            check.options(scheduling_strategy=OnNode(node["NodeID"], soft=True)).remote(*own)
            for node in nodes
        ]
        for ticket in tickets:
            if complaint := self._get(ticket):
                raise WorkerError(complaint)
