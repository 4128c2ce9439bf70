"""What a long job does at the terminal: it shows its progress, and saves before Ctrl-C ends it."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

Report = Callable[[float, str], None]  # the share that is done, and a note
_SECONDS_BETWEEN_LINES = 15


@contextmanager
def progress_bar(title: str, shown: bool = True) -> Iterator[Report]:
    """Shows progress on standard error: as a bar on a terminal, and otherwise as plain lines."""
    if not shown:
        yield lambda done, note: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield _line_printer(title)
        return
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=1, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)


def _line_printer(title: str) -> Report:
    last = time.monotonic()

    def report(done: float, note: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{title}: {done:4.0%}  {note}", file=sys.stderr, flush=True)

    return report


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Ctrl-C or SIGTERM sets the event, and `KeyboardInterrupt` waits for the end of the block.

    A second one interrupts at once.
    """
    interrupted = threading.Event()

    def handle(number: int, frame: FrameType | None) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if in_main_thread else ()
    before = {number: signal.signal(number, handle) for number in numbers}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if interrupted.is_set():
        raise KeyboardInterrupt
