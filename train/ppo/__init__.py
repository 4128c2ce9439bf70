"""Fits an agent with sb3-contrib's MaskablePPO. Torch loads only when training starts."""

from dataclasses import replace
from pathlib import Path

from cardhall.envs.errors import InputError
from cardhall.train.ppo.run_folder import RunFolder
from cardhall.train.ppo.settings import Settings

__all__ = ["Settings", "resume", "train"]


def train(settings: Settings, out: str | Path, progress: bool = False) -> Path:
    """Train into the new run folder `out`, and return it. Ctrl-C keeps the best agent so far."""
    return _run(RunFolder(Path(out), settings.completed()), progress, fresh=True)


def resume(
    out: str | Path, minutes: float | None = None, steps: int | None = None, progress: bool = False
) -> Path:
    """Carry on from a run's last checkpoint, to its old length or to a new one in all."""
    settings = RunFolder.open(Path(out)).settings
    if minutes is not None or steps is not None:
        minutes = settings.minutes if minutes is None else minutes
        settings = replace(settings, minutes=minutes, steps=steps)
    return _run(RunFolder(Path(out), settings), progress, fresh=False)


def _run(folder: RunFolder, progress: bool, fresh: bool) -> Path:
    if fresh:
        folder.require_unused()
    try:
        from cardhall.train.ppo.trainer import Trainer
    except ModuleNotFoundError as error:
        raise InputError(f"training needs {error.name}: install cardhall's [train] extra") from None
    Trainer(folder, fresh).run(progress)
    return folder.path
