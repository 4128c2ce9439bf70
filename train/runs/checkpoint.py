"""Saves and restores a network and its optimizer in mid-training, without pickle."""

import sys
from dataclasses import asdict, dataclass, field
from math import inf, isfinite
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from cardhall.agents.saved import AGENT_FILE
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.support.errors import InputError, whole_number
from cardhall.support.options import build
from cardhall.support.terminal import inert
from cardhall.train.runs.charts import CURVE_FILE, CurvePoint
from cardhall.train.runs.folder import RunFolder

_KIND = "checkpoint"
_NEWEST_FORMAT = 2
_LATEST = "checkpoint.safetensors"
_PREVIOUS = "checkpoint-previous.safetensors"
_NEXT = "checkpoint-next.safetensors"


@dataclass
class Standing:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0  # of playing and learning, without the checks
    best: float | None = None  # the saved agent's mean payoff at its check
    curve: list[CurvePoint] = field(default_factory=list)


def save_checkpoint(
    folder: RunFolder, module: nn.Module, optimizer: Optimizer, standing: Standing
) -> None:
    tensors = {f"module/{name}": each for name, each in module.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": each for name, each in state.items()}
    arrays = {name: each.cpu().numpy() for name, each in tensors.items()}
    header = {"kind": _KIND, "format": folder.version, "standing": asdict(standing)}
    latest, previous, following = (folder.path / name for name in (_LATEST, _PREVIOUS, _NEXT))
    write_tensors(following, arrays, header)  # if the disk is full, both older ones stay
    if latest.exists():
        latest.replace(previous)
    following.replace(latest)


def load_checkpoint(folder: Path, module: nn.Module, optimizer: Optimizer) -> Standing:
    """From the latest checkpoint, or the one before if that is damaged; with none, a new start."""
    latest, previous = folder / _LATEST, folder / _PREVIOUS
    if not (latest.exists() or previous.exists()):
        _require_nothing_trained(folder)
        return Standing()
    try:
        return _load(latest, module, optimizer)
    except InputError as error:
        if not previous.exists():
            raise
        try:
            standing = _load(previous, module, optimizer)
        except InputError as second:
            raise InputError(f"{error}; and {second}") from None
        set_aside(latest, f"{error}. Carrying on from {previous}.")
        return standing


def set_aside(damaged: Path, why: str) -> None:
    """So that the next save neither overwrites it nor takes it for a good one."""
    print(inert(why), file=sys.stderr)
    if damaged.exists():
        damaged.replace(damaged.with_suffix(".unreadable"))


def _require_nothing_trained(folder: Path) -> None:
    for name in (AGENT_FILE, CURVE_FILE):
        if (folder / name).exists():
            raise InputError(
                f"{folder} has no {_LATEST} to resume from, and a fresh start would overwrite its "
                f"{name}; train into another folder, where self-play can --start from the agent"
            )


def _load(path: Path, module: nn.Module, optimizer: Optimizer) -> Standing:
    arrays, header = read_tensors(path, _KIND, _NEWEST_FORMAT)
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{path} is damaged: {name!r} holds numbers that are not finite")
    try:
        standing = _standing(header["standing"])
    except (LookupError, OverflowError, TypeError, ValueError):
        raise InputError(f"{path} is damaged: it does not say how far the run had come") from None
    weights = {}
    moments: dict[str, Any] = optimizer.state_dict() | {"state": {}}
    try:
        for key, array in arrays.items():
            part, *place, name = key.split("/")
            if part == "module":
                weights[name] = torch.tensor(array)
            else:
                moments["state"].setdefault(int(place[0]), {})[name] = torch.tensor(array)
        module.load_state_dict(weights)
        optimizer.load_state_dict(moments)
    except (LookupError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} does not fit the network in the run's settings") from None
    return standing


def _standing(saved: Any) -> Standing:
    standing = build(Standing, saved)
    whole_number("steps", standing.steps, 0, 2**62)
    scores = [point[key] for point in standing.curve for key in ("mean", "low", "high")]
    for point in standing.curve:
        whole_number("steps", point["steps"], 0, standing.steps)
        whole_number("games", point["games"], 1, 2**62)
    if not (
        saved.keys() >= {"steps", "seconds", "best"}
        and all(0 <= seconds < inf for seconds in (standing.seconds, standing.core_seconds))
        and isfinite(saved["best"])
        and scores
        and all(isinstance(score, int | float) for score in scores)
        and all(isinstance(point["against"], str) for point in standing.curve)
    ):
        raise ValueError
    return standing
