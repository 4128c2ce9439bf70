"""What all training algorithms share: settings, the run folder, checks and checkpoints."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from cardhall.agents.loading import may_be_code
from cardhall.support.errors import InputError, brief, needs_extra
from cardhall.support.files import user_path
from cardhall.support.options import build
from cardhall.train.runs.folder import RunFolder
from cardhall.train.runs.settings import CHANGEABLE, LENGTHS, RunSettings
from cardhall.train.settings_file import SETTINGS_FILE, locked

if TYPE_CHECKING:
    from cardhall.train.runs.trainer import Trainer


def train(settings: RunSettings, out: str | Path, progress: bool = False) -> Path:
    """Train into the new run folder `out`, and return it. Ctrl-C saves before it interrupts."""
    folder = RunFolder(user_path(out), settings.completed().for_new_run())
    folder.require_unused()
    with ExitStack() as stack:
        trainer = _trainer(folder, stack)  # first, so that bad settings leave no folder behind
        with locked(folder.path):
            folder.require_unused()  # another run may have been quicker
            trainer.run(progress)
    return folder.path


def resume(out: str | Path, progress: bool = False, **changes: Any) -> Path:
    """Carry on from a run's last checkpoint.

    `changes` may give a new length in all, as `minutes`, `core_minutes` or `steps`, and other
    `threads`. Self-play may also change `workers`, `ray`, `device`, `bfloat16`, `games`, `batches`
    and `batch_size`. A cluster is used only if given again, and if `against` or `start` names
    code, that must be given again too.
    """
    path = user_path(out)
    if not (path / SETTINGS_FILE).is_file():
        raise InputError(f"there is no run to resume in {path}")
    with locked(path), ExitStack() as stack:
        folder = RunFolder.open(path)
        settings = _changed(folder, changes)
        _require_code_named(folder, changes)
        _trainer(RunFolder(path, settings), stack).run(progress)
    return path


def _changed(folder: RunFolder, changes: dict[str, Any]) -> RunSettings:
    saved = folder.settings
    given = {name: value for name, value in changes.items() if name in CHANGEABLE[saved.algo]}
    for name, value in changes.items():
        if name in ("rules", "against"):  # each has several spellings
            value = getattr(replace(saved, **{name: value}).completed(), name)
        is_same_opponent = name == "against" and list(value) == saved.opponents
        if name not in given and value != getattr(saved, name, None) and not is_same_opponent:
            raise InputError(
                f"the run in {folder.path} has {name} {getattr(saved, name, None)!r}; resuming can "
                f"change only {', '.join(CHANGEABLE[saved.algo])}"
            )
    if sum(given.get(name) is not None for name in LENGTHS) > 1:
        raise InputError("give only one of minutes, core_minutes and steps")
    if given.keys() & LENGTHS:
        given = {"steps": None, "core_minutes": None} | given
    if hasattr(saved, "ray"):  # a folder that someone sent must not choose where to connect
        given.setdefault("ray", None)
    return build(type(saved), given, base=saved, what=f"{saved.algo} setting")


def _require_code_named(folder: RunFolder, changes: dict[str, Any]) -> None:
    """A folder may have been sent by anyone, so only the user chooses what code runs."""
    saved = folder.settings
    start = getattr(saved, "start", None)
    for name, agents in (("against", saved.against), ("start", [start] if start else [])):
        if name not in changes and any(may_be_code(saved.game, each) for each in agents):
            raise InputError(
                f"the run in {folder.path} has {name} {', '.join(brief(a, 200) for a in agents)}, "
                f"which would run code; if you trust it, give --{name} again (in Python, {name}=)"
            )


def _trainer(folder: RunFolder, stack: ExitStack) -> "Trainer":
    with needs_extra("train", "training"):  # torch loads only now
        from cardhall.train.runs.trainer import Trainer

        learner_type = resolve_name(folder.settings.learner)
    return Trainer(folder, learner_type, stack)
