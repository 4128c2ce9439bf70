"""What a run writes for people to watch: its curve, and a log for TensorBoard.

The checkpoint holds the curve too, so none of these is worth ending the run for.
"""

import io
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from cardhall.support.errors import InputError
from cardhall.support.files import write_atomically
from cardhall.support.terminal import inert
from cardhall.train.curve import Curve
from cardhall.train.report.csv_text import write_csv
from cardhall.train.training_state import CURVE_FILE, CurvePoint


class Charts:
    def __init__(self, folder: Path, title: str) -> None:
        self._folder = folder
        self._title = title
        self._log = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        self._failing: set[Path] = set()

    def begin(self, resumed_at: int | None) -> None:
        self._append(Event(file_version="brain.Event:2"))
        if resumed_at is not None:  # hides what a killed run had logged after its last checkpoint
            restart = SessionLog(status=SessionLog.START)
            self._append(Event(step=resumed_at + 1, session_log=restart))

    def log(self, group: str, figures: Mapping[str, float], steps: int) -> None:
        values = [
            Summary.Value(tag=f"{group}/{inert(name)}", simple_value=value)
            for name, value in figures.items()
        ]
        self._append(Event(step=steps, summary=Summary(value=values)))

    def write_curve(self, curve: list[CurvePoint]) -> None:
        curve = [point | {"against": inert(point["against"])} for point in curve]
        table = io.StringIO()
        write_csv(table, curve)
        picture = io.BytesIO()
        Curve(self._title, curve).plot().savefig(picture, format="png")
        for path, data in (
            (self._folder / CURVE_FILE, table.getvalue().encode()),
            (self._folder / "curve.png", picture.getvalue()),
        ):
            with self._tolerating(path, "the next check, or --resume, writes it whole"):
                write_atomically(path, data)

    def _append(self, event: Any) -> None:
        """TensorBoard's own writer has a thread, which prints a traceback on a full disk."""
        if self._log in self._failing:  # nothing after a half-written event can be read
            return
        event.wall_time = time.time()
        with self._tolerating(self._log, "TensorBoard shows no more of this run"):
            self._log.parent.mkdir(exist_ok=True)
            with self._log.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())

    @contextmanager
    def _tolerating(self, path: Path, outlook: str) -> Iterator[None]:
        try:
            yield
            self._failing.discard(path)
        except (InputError, OSError) as error:
            if path not in self._failing:
                reason = getattr(error, "strerror", None)
                cause = f"cannot write {path}: {reason}" if reason else error
                print(inert(f"{cause}. Training goes on, and {outlook}."), file=sys.stderr)
            self._failing.add(path)
