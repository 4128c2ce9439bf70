"""`Workers` hands tasks to local processes or to Ray, and gives their results back in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any, Protocol, Self

from cardhall.support.errors import InputError, brief, whole_number
from cardhall.train.workers.cluster import RayProcesses
from cardhall.train.workers.local import LocalProcesses
from cardhall.train.workers.tasks import (
    Reply,
    Result,
    Task,
    dumps_with,
    on_one_thread,
    own_modules,
    result_of,
)

MAX_WORKERS = 1024
_MAX_NICENESS = 19


class Processes(Protocol):
    """A pool of worker processes. A task whose worker dies runs again, and gives one reply."""

    @property
    def size(self) -> int: ...

    @property
    def window(self) -> int:
        """How many tasks to have under way: enough that no worker waits for its next."""

    def share(self, function: bytes) -> Any: ...

    def submit(self, function: Any, task: bytes) -> Any: ...

    def wait(self, ticket: Any) -> Reply: ...

    def cancel(self, ticket: Any) -> None: ...

    def close(self) -> None: ...


class Workers:
    """`count` processes (all cores by default), here or on the Ray cluster at the address `ray`.

    A single worker without Ray is this process itself. Others start at the first `map`, and last
    until the end of the `with` block. `niceness` lowers the priority of local workers.
    """

    def __init__(
        self, count: int | None = None, ray: str | None = None, *, niceness: int = 0
    ) -> None:
        self._count = None if count is None else whole_number("workers", count, 1, MAX_WORKERS)
        if ray is not None and not isinstance(ray, str):
            raise InputError(f"ray must be an address such as 'local', not {brief(ray)}")
        self._ray = ray
        self._niceness = whole_number("niceness", niceness, 0, _MAX_NICENESS)
        self._processes: Processes | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def size(self) -> int:
        """How many tasks run at once. On Ray, asking connects."""
        return self._count or _cores() if self._ray is None else self._started().size

    @property
    def in_this_process(self) -> bool:
        return self._ray is None and self.size == 1

    @property
    def are_local(self) -> bool:
        return self._ray is None

    @property
    def optional(self) -> bool:
        """Whether a short job may skip the workers: none were asked for, and none are running."""
        return self._count is None and self._ray is None and self._processes is None

    def start(self) -> None:
        """Connects to the cluster now rather than at the first `map`, to fail early."""
        if self._ray is not None:
            self._started()

    def close(self) -> None:
        processes = self._processes
        self._processes = None
        if processes is not None:
            processes.close()

    def pickler(self) -> Callable[[object], bytes]:
        """Makes bytes that the workers can load."""
        return partial(dumps_with, [] if self._ray is None else own_modules())

    def map(
        self, function: Callable[[Task], Result], tasks: Iterable[Task], apart: bool = False
    ) -> Generator[Result, None, None]:
        """`function(task)` for each task, in order, with a few tasks under way ahead of the reader.

        The result must depend on the task alone, as a task whose worker dies is run again. The
        function is sent only once, so bind what the tasks share to it with `functools.partial`.
        With `apart`, even a single worker is another process.
        """
        if self.in_this_process and not apart:
            yield from (on_one_thread(function, task) for task in tasks)
            return
        dumps = self.pickler()
        processes = self._started()
        shared = processes.share(dumps(function))
        tickets: deque[Any] = deque()
        try:
            for task in tasks:
                tickets.append(processes.submit(shared, dumps(task)))
                while len(tickets) >= processes.window:
                    yield _next_result(processes, tickets)
            while tickets:
                yield _next_result(processes, tickets)
        finally:
            for ticket in tickets:
                processes.cancel(ticket)

    def _started(self) -> Processes:
        if self._processes is None:
            self._processes = (
                LocalProcesses(self.size, self._niceness)
                if self._ray is None
                else RayProcesses(self._ray, self._count, _cores())
            )
        return self._processes


def using(workers: int | Workers | None, ray: str | None) -> AbstractContextManager[Workers]:
    """New workers for a `with` block, or the caller's own, which stay open after it."""
    if not isinstance(workers, Workers):
        return Workers(workers, ray)
    if ray is not None:
        raise InputError("give ray to Workers itself, not next to it")
    return nullcontext(workers)


def _next_result(processes: Processes, tickets: deque[Any]) -> Any:
    reply = processes.wait(tickets[0])
    tickets.popleft()  # only now, so that an interrupted wait still cancels it
    return result_of(reply)


@cache
def _cores() -> int:
    from joblib import cpu_count  # it knows a container's limits

    return int(cpu_count())
