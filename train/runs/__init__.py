"""What all training algorithms share: settings, the run folder, checks and checkpoints."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cardhall.support.errors import InputError, needs_extra
from cardhall.support.options import build
from cardhall.train.runs.folder import RunFolder
from cardhall.train.runs.settings import HARDWARE, LENGTHS, RunSettings


def train(settings: RunSettings, out: str | Path, progress: bool = False) -> Path:
    """Train into the new run folder `out`, and return it. Ctrl-C saves before it interrupts."""
    settings = settings.completed()
    if start := settings.starting_policy():
        shape: dict[str, Any] = {"width": start.shape.width, "history": start.shape.history}
        settings = replace(settings, **shape)
    folder = RunFolder(Path(out), settings)
    folder.require_unused()
    return _run(folder, progress)


def resume(out: str | Path, progress: bool = False, **changes: Any) -> Path:
    """Carry on from a run's last checkpoint.

    `changes` may give a new length in all, as `minutes`, `core_minutes` or `steps`, and other
    `threads`, `workers`, `ray` or `device`. A cluster is used only if it is given again.
    """
    saved = RunFolder.open(Path(out)).settings
    for name, value in changes.items():
        if name not in LENGTHS + HARDWARE and value != getattr(saved, name, None):
            raise InputError(
                f"the run in {out} has {name} {getattr(saved, name, None)!r}; resuming can change "
                f"only {', '.join(LENGTHS + HARDWARE)}"
            )
    given = {name: value for name, value in changes.items() if name in LENGTHS + HARDWARE}
    if given.keys() & LENGTHS:
        given = {"steps": None, "core_minutes": None} | given
    if hasattr(saved, "ray"):  # a folder that someone sent must not choose where to connect
        given.setdefault("ray", None)
    settings = build(type(saved), given, base=saved, what=f"{saved.algo} setting")
    return _run(RunFolder(Path(out), settings), progress)


def _run(folder: RunFolder, progress: bool) -> Path:
    with needs_extra("train", "training"):  # torch loads only now
        from cardhall.train.runs.trainer import Trainer

        learner_type = resolve_name(folder.settings.learner)
    with ExitStack() as stack:
        Trainer(folder, learner_type, stack).run(progress)
    return folder.path
