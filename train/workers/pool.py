"""Hands tasks to whichever processes there are, and their results back in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import Any, Protocol, Self

import cloudpickle

from cardhall.envs.errors import InputError, brief, whole_number
from cardhall.train.workers.local import LocalProcesses
from cardhall.train.workers.tasks import Reply, Result, Task, on_one_thread, result_of

MAX_WORKERS = 1024
_TASKS_AHEAD = 2  # for each worker, so that none waits for its next


class Processes(Protocol):
    """They run a task again if its worker dies, and give one reply for it."""

    @property
    def size(self) -> int: ...

    def submit(self, request: bytes) -> Any: ...

    def wait(self, ticket: Any) -> Reply: ...

    def cancel(self, ticket: Any) -> None: ...

    def close(self) -> None: ...


class Workers:
    """`count` processes (all cores by default), here or on the Ray cluster at the address `ray`.

    A single worker without Ray is this process itself. Others start at the first `map`, and last
    until the end of the `with` block.
    """

    def __init__(self, count: int | None = None, ray: str | None = None) -> None:
        self._count = None if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        if ray is not None and not isinstance(ray, str):
            raise InputError(f"ray must be an address such as 'local', not {brief(ray)}")
        self._ray = ray
        self._processes: Processes | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        processes, self._processes = self._processes, None
        if processes is not None:
            processes.close()

    @property
    def size(self) -> int:
        """How many tasks run at once."""
        return self._count or _cores()

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task]
    ) -> Generator[Result, None, None]:
        """`function(task)` for each task, in order, with a few tasks under way ahead of the reader.

        The result must depend on the task alone, as a task whose worker dies is run again.
        """
        if self._ray is None and self.size == 1:
            yield from (on_one_thread(function, task) for task in tasks)
            return
        processes = self._started()
        tickets: deque[Any] = deque()
        try:
            for task in tasks:
                tickets.append(processes.submit(cloudpickle.dumps((function, task))))
                while len(tickets) >= _TASKS_AHEAD * self.size:
                    yield _next_result(processes, tickets)
            while tickets:
                yield _next_result(processes, tickets)
        finally:
            for ticket in tickets:
                processes.cancel(ticket)

    def _started(self) -> Processes:
        if self._processes is None:
            self._processes = LocalProcesses(self.size)
        return self._processes


def _next_result(processes: Processes, tickets: deque[Any]) -> Any:
    reply = processes.wait(tickets[0])
    tickets.popleft()  # only now, so that an interrupted wait still cancels it
    return result_of(reply)


def _cores() -> int:
    from joblib import cpu_count  # it knows a container's limits

    return int(cpu_count())
