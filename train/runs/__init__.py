"""What all training algorithms share: settings, the run folder, checks and checkpoints."""

from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name

from cardhall.envs.errors import InputError
from cardhall.train.runs.folder import RunFolder
from cardhall.train.runs.settings import RunSettings


def train(settings: RunSettings, out: str | Path, progress: bool = False) -> Path:
    """Train into the new run folder `out`, and return it. Ctrl-C keeps the best agent so far."""
    folder = RunFolder(Path(out), settings.completed())
    folder.require_unused()
    return _run(folder, progress)


def resume(
    out: str | Path, minutes: float | None = None, steps: int | None = None, progress: bool = False
) -> Path:
    """Carry on from a run's last checkpoint, to its old length or to a new one in all."""
    settings = RunFolder.open(Path(out)).settings
    if minutes is not None or steps is not None:
        minutes = settings.minutes if minutes is None else minutes
        settings = replace(settings, minutes=minutes, steps=steps)
    return _run(RunFolder(Path(out), settings), progress)


def _run(folder: RunFolder, progress: bool) -> Path:
    try:  # torch loads only now
        from cardhall.train.runs.trainer import Trainer

        learner_type = resolve_name(folder.settings.learner)
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}: install cardhall's [train] extra") from None
    Trainer(folder, learner_type).run(progress)
    return folder.path
