"""One running program: a line in and a line out, against a clock, with every flood bounded."""

import os
import select
import signal
import subprocess
import time
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

_READ = 2**16  # bytes at a time; also the longest line
_MOST_UNASKED = 2**20  # bytes of standard output that answer no turn
_ERRORS_KEPT = 2**15  # bytes of standard error, at its start and again at its end
_SECONDS_TO_EXIT = 0.25
_SECONDS_AFTER_AN_EMPTY_LINE = 0.25
# Leads the program's process group, and kills it when this process dies, in whatever way. It waits
# for the end of a pipe, and never sees the program's command.
_WATCHDOG = ("/bin/sh", "-c", "read _; kill -s KILL 0")


class NoLineError(Exception):
    """The program gave no line, and cannot be asked again. The message says what it did."""


class LateError(NoLineError):
    pass


class Process:
    """It ends, with all that it started, on `close`, when it is collected, or with this process."""

    def __init__(self, command: Sequence[str], folder: Path, log: Callable[[bytes], None]) -> None:
        self.lines = 0  # that it has answered with
        self._log = log
        self._logged = self._unasked = 0
        self._skips_empty_lines = True
        self._errors = b""  # the end of its standard error
        pipe, nothing = subprocess.PIPE, subprocess.DEVNULL
        running = [subprocess.Popen(_WATCHDOG, stdin=pipe, stdout=nothing, process_group=0)]
        self._kill = weakref.finalize(self, _kill, running, os.getpid())
        self._program = program = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, process_group=running[0].pid
        )
        running.append(program)
        pipes = [each.fileno() for each in (program.stdin, program.stdout, program.stderr) if each]
        self._stdin, self._stdout, self._stderr = pipes
        self._poll = select.poll()
        for each in pipes:
            os.set_blocking(each, False)
        for each in (self._stdout, self._stderr):
            self._poll.register(each, select.POLLIN)

    @property
    def last_error(self) -> str:
        return " ".join(self._errors[-300:].decode(errors="replace").split())

    def ask(self, line: bytes, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        if self.lines:
            self._count_unasked(self._read(0))  # which must not pass for this turn's answer
        while line := line[self._send(line) :]:
            self._poll.register(self._stdin, select.POLLOUT)
            self._count_unasked(self._receive(deadline))
            self._poll.unregister(self._stdin)
        answer, output = self._next_line(b"", deadline)
        # An empty line is the answer only if no other follows. Once one was, none is waited for.
        while not answer.strip() and self._skips_empty_lines:
            self._count_unasked(answer + b"\n")
            try:
                soon = min(deadline, time.monotonic() + _SECONDS_AFTER_AN_EMPTY_LINE)
                answer, output = self._next_line(output, soon)
            except LateError:
                self._skips_empty_lines = False
        self._count_unasked(output)
        self.lines += 1
        return answer

    def _next_line(self, output: bytes, deadline: float) -> tuple[bytes, bytes]:
        """With what has come after it."""
        while b"\n" not in output:
            output += self._receive(deadline)
            if len(output) > _READ and b"\n" not in output:
                raise NoLineError(f"wrote a line of more than {_READ:,} bytes")
        line, _, rest = output.partition(b"\n")
        return line, rest

    def drop_output(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._count_unasked(self._read(left))

    def close(self, gently: bool = True) -> None:
        """`gently` lets it see the end of its input first."""
        children = _children(self._program.pid)  # some may have left its group
        if gently and self._program.stdin:
            self._program.stdin.close()
            with suppress(subprocess.TimeoutExpired):
                self._program.wait(_SECONDS_TO_EXIT)
        with suppress(OSError):
            self._keep_errors(os.read(self._stderr, _READ))
        for child in children:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
        self._kill()
        if (unlogged := self._logged - _ERRORS_KEPT) > 0:
            self._log(b"\n[...]\n" * (unlogged > _ERRORS_KEPT) + self._errors[-unlogged:])

    def _send(self, data: bytes) -> int:
        try:
            return os.write(self._stdin, data)
        except BlockingIOError:
            return 0
        except BrokenPipeError:
            raise self._ended("closed its input") from None

    def _receive(self, deadline: float) -> bytes:
        left = deadline - time.monotonic()
        output = self._read(min(max(left, 0), 3600))
        if left <= 0 and b"\n" not in output:
            raise LateError("was late; does it flush its output after each move?")
        return output

    def _read(self, seconds: float) -> bytes:
        """What it has written by the time that it writes anything, or the seconds are over."""
        output = b""
        for pipe, _ in self._poll.poll(seconds * 1000):
            if pipe == self._stderr:
                self._keep_errors(errors := os.read(pipe, _READ))
                if not errors:
                    self._poll.unregister(pipe)
            elif pipe == self._stdout and not (output := os.read(pipe, _READ)):
                raise self._ended("closed its output")
        return output

    def _ended(self, otherwise: str) -> NoLineError:
        with suppress(subprocess.TimeoutExpired):
            code = self._program.wait(_SECONDS_TO_EXIT)
            how = f"exited with code {code}" if code >= 0 else f"died: {signal.strsignal(-code)}"
            return NoLineError(how)
        return NoLineError(otherwise)

    def _count_unasked(self, output: bytes) -> None:
        self._unasked += len(output)
        if self._unasked > _MOST_UNASKED:
            raise NoLineError("flooded its output; anything but moves belongs on standard error")

    def _keep_errors(self, errors: bytes) -> None:
        if errors and self._logged < _ERRORS_KEPT:
            self._log(errors[: _ERRORS_KEPT - self._logged])
        self._logged += len(errors)
        self._errors = (self._errors + errors)[-_ERRORS_KEPT:]


def _children(pid: int) -> list[int]:
    import psutil  # slow to import

    with suppress(psutil.Error):
        return [each.pid for each in psutil.Process(pid).children(recursive=True)]
    return []


def _kill(running: list[subprocess.Popen[bytes]], owner: int) -> None:
    if os.getpid() != owner:  # a forked copy
        return
    with suppress(OSError):
        os.killpg(running[0].pid, signal.SIGKILL)
    for each in running:
        with suppress(OSError), each:  # leaving it closes the pipes and waits
            each.kill()
