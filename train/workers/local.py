"""Worker processes on this machine.

Each has pipes of its own. The ready-made pools share one, so that a worker's death fails every
task, and hangs the pool if it comes halfway through a large reply.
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

from cardhall.train.workers.tasks import ATTEMPTS, ONE_THREAD, Reply, WorkerError, perform

# Before any import can print, replies get a descriptor of their own and standard output goes to
# standard error.
_PROGRAM = """
import os, sys
replies = os.dup(1)
os.dup2(2, 1)
driver, sys.path[:] = int(sys.argv[1]), sys.argv[2:]
from cardhall.train.workers.local import serve
serve(replies, driver)
"""


class _Process(subprocess.Popen[bytes]):
    def __init__(self) -> None:
        super().__init__(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid()), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD,
            process_group=0,  # Ctrl-C is for the driver, which may want to finish its step
        )
        self._function = b""  # the last one sent, which the worker keeps

    def exchange(self, function: bytes, task: bytes) -> Reply:
        assert self.stdin
        assert self.stdout
        pickle.dump((None if function is self._function else function, task), self.stdin)
        self.stdin.flush()
        self._function = function
        reply: Reply = pickle.load(self.stdout)
        return reply

    def end(self) -> None:
        with suppress(OSError), self:  # leaving it closes the pipes and waits
            self.kill()


class LocalProcesses:
    """A thread attends each process, and starts it when it first has work."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.window = 2 * size
        self._threads = ThreadPoolExecutor(size, "worker")
        self._processes: dict[int, _Process] = {}  # by thread
        self._lock = threading.Lock()
        self._closed = False

    def share(self, function: bytes) -> bytes:
        return function

    def submit(self, function: bytes, task: bytes) -> Future[Reply]:
        return self._threads.submit(self._run, function, task)

    def wait(self, ticket: Future[Reply]) -> Reply:
        return ticket.result()

    def cancel(self, ticket: Future[Reply]) -> None:
        ticket.cancel()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                process.kill()
        self._threads.shutdown(cancel_futures=True)
        for process in self._processes.values():
            process.end()

    def _run(self, function: bytes, task: bytes) -> Reply:
        for _ in range(ATTEMPTS):
            process = self._own_process()
            try:
                return process.exchange(function, task)
            except (EOFError, OSError, pickle.UnpicklingError):
                process.end()
        raise WorkerError(
            f"{ATTEMPTS} workers in a row died on one task, the last with code {process.returncode}"
        )

    def _own_process(self) -> _Process:
        thread = threading.get_ident()
        with self._lock:
            if self._closed:
                raise WorkerError("the workers were closed")
            if thread not in self._processes or self._processes[thread].returncode is not None:
                self._processes[thread] = _Process()
            return self._processes[thread]


def serve(replies: int, driver: int) -> None:
    """The life of a worker process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _end_with(driver)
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


def _end_with(driver: int) -> None:
    """A driver that is killed outright closes nothing, and a task may have long to go."""
    # Not on the watching thread: loading a library while threadpoolctl lists them can deadlock.
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(driver)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
