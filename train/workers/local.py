"""A pool of worker processes on this machine, for `Workers` and for the card room's agents.

Each process has pipes of its own. The pools of loky and of the standard library share one, so a
worker's death fails every task, and hangs the pool if it comes halfway through a large reply.
Nor can they stop a single task.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from cardhall.train.workers.tasks import ATTEMPTS, Reply, WorkerError, perform

_ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "NUMBA_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
}
_SECONDS_BETWEEN_CHECKS = 0.5  # of whether the parent is alive
# Before any import can print, replies get a descriptor of their own and standard output goes to
# standard error.
_PROGRAM = """
import os, sys
replies = os.dup(1)
os.dup2(2, 1)
parent, niceness, sys.path[:] = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:]
if hasattr(os, "nice"):
    os.nice(niceness)
from cardhall.train.workers.local import serve
serve(replies, parent)
"""


class _Worker(subprocess.Popen[bytes]):
    def __init__(self, niceness: int) -> None:
        super().__init__(
            [sys.executable, "-P", "-c", _PROGRAM, *map(str, (os.getpid(), niceness, *sys.path))],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | _ONE_THREAD,
            process_group=0,  # Ctrl-C is for the parent, which may want to finish its step
        )
        self._function = b""  # the last one sent, which the worker keeps

    def run(self, function: bytes, task: bytes) -> Reply:
        assert self.stdin
        assert self.stdout
        pickle.dump((None if function is self._function else function, task), self.stdin)
        self.stdin.flush()
        self._function = function
        reply: Reply = pickle.load(self.stdout)
        return reply

    def kill(self) -> None:
        if self.returncode is None:
            _kill_group(self.pid)

    def end(self) -> None:
        with suppress(OSError), self:  # leaving it closes the pipes and waits
            self.kill()


@dataclass
class Ticket:
    """A task that was submitted."""

    reply: Future[Reply] = field(init=False)
    worker: _Worker | None = None  # while the task runs
    aborted: bool = False


class LocalProcesses:
    """Up to `size` processes, which start when there is work for them.

    A thread waits for each running task, and runs it again if its worker dies. `niceness` lowers
    the workers' priority, except on Windows.
    """

    def __init__(self, size: int, niceness: int = 0) -> None:
        self.size = size
        self._niceness = niceness
        self.window = 2 * size
        self._threads = ThreadPoolExecutor(size, "worker")
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []  # the last to finish goes first, as it has the most loaded
        self._lock = threading.Lock()
        self._closed = False

    def share(self, function: bytes) -> bytes:
        return function

    def submit(self, function: bytes, task: bytes) -> Ticket:
        ticket = Ticket()
        ticket.reply = self._threads.submit(self._run, ticket, function, task)
        return ticket

    def wait(self, ticket: Ticket) -> Reply:
        return ticket.reply.result()

    def cancel(self, ticket: Ticket) -> None:
        """Drops a task that has not started. One that has runs on, so its worker is kept."""
        ticket.reply.cancel()

    def abort(self, ticket: Ticket) -> None:
        """Stops a task at once, by killing its worker if it is running."""
        with self._lock:
            ticket.aborted = True
            if ticket.worker:
                ticket.worker.kill()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.kill()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.end()

    def _run(self, ticket: Ticket, function: bytes, task: bytes) -> Reply:
        for attempt in range(ATTEMPTS):
            # A retry gets a new process, so that a deadly task does not kill the idle ones.
            worker = self._assign(ticket, reuse=attempt == 0)
            try:
                reply = worker.run(function, task)
            except (EOFError, OSError, pickle.UnpicklingError):
                self._release(ticket, worker, alive=False)
            else:
                self._release(ticket, worker, alive=True)
                return reply
        raise WorkerError(
            f"{ATTEMPTS} workers in a row died on one task, the last with code {worker.returncode}"
        )

    def _assign(self, ticket: Ticket, reuse: bool) -> _Worker:
        with self._lock:
            if self._closed or ticket.aborted:
                raise WorkerError("the task was stopped")
            ticket.worker = self._idle.pop() if reuse and self._idle else _Worker(self._niceness)
            self._workers.add(ticket.worker)
            return ticket.worker

    def _release(self, ticket: Ticket, worker: _Worker, alive: bool) -> None:
        with self._lock:
            ticket.worker = None
            if alive and not ticket.aborted:
                self._idle.append(worker)
                return
            self._workers.remove(worker)
        worker.end()


def serve(replies: int, parent: int) -> None:
    """The main loop of a worker process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with(parent)
    requests = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a task that reads its input must not get these
    with (
        suppress(EOFError, OSError, pickle.UnpicklingError),
        os.fdopen(requests, "rb") as inbox,
        os.fdopen(replies, "wb") as outbox,
    ):
        function = b""
        while True:
            new_function, task = pickle.load(inbox)
            function = new_function or function
            reply = perform(function, task)
            sys.stdout.flush()
            pickle.dump(reply, outbox, 5)
            outbox.flush()
    _kill_group(os.getpid())  # the parent is gone


def _end_with(parent: int) -> None:
    """Ends this process once its parent has ended. A busy worker would not see its pipe close."""
    # Not on the watching thread: loading a library while threadpoolctl lists them can deadlock.
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_SECONDS_BETWEEN_CHECKS)
        _kill_group(os.getpid())

    threading.Thread(target=watch, daemon=True).start()


def _kill_group(worker: int) -> None:
    """Kills a worker and the programs that its tasks started. Windows has no such groups."""
    with suppress(OSError):
        if sys.platform == "win32":
            os.kill(worker, signal.SIGTERM)
        else:
            os.killpg(worker, signal.SIGKILL)
