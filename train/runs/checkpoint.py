"""Saves and restores a network and its optimizer in mid-training, without pickle."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from cardhall.agents.saved import AGENT_FILE
from cardhall.support.errors import InputError
from cardhall.support.terminal import inert
from cardhall.train.training_state import (
    CHECKPOINT_FILE,
    CURVE_FILE,
    TrainingState,
    read_checkpoint,
    write_checkpoint,
)

_PREVIOUS = "checkpoint-previous.safetensors"
_NEXT = "checkpoint-next.safetensors"


def save_checkpoint(
    folder: Path, module: nn.Module, optimizer: Optimizer, state: TrainingState
) -> None:
    tensors = {f"module/{name}": each for name, each in module.state_dict().items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": each for name, each in moments.items()}
    arrays = {name: each.cpu().numpy() for name, each in tensors.items()}
    latest, previous, following = (folder / name for name in (CHECKPOINT_FILE, _PREVIOUS, _NEXT))
    write_checkpoint(following, arrays, state)  # if the disk is full, both older ones stay
    try:
        _read(following)
    except InputError as error:
        following.unlink()
        raise InputError(f"{error}; {folder} keeps its last checkpoint") from None
    if latest.exists():
        latest.replace(previous)
    following.replace(latest)


def load_checkpoint(folder: Path, module: nn.Module, optimizer: Optimizer) -> TrainingState:
    """From the latest checkpoint, or the one before if that is damaged; with none, a new start."""
    latest, previous = folder / CHECKPOINT_FILE, folder / _PREVIOUS
    if not (latest.exists() or previous.exists()):
        _require_nothing_trained(folder)
        return TrainingState()
    try:
        return _load(latest, module, optimizer)
    except InputError as error:
        if not previous.exists():
            raise
        try:
            state = _load(previous, module, optimizer)
        except InputError as second:
            raise InputError(f"{error}; and {second}") from None
        set_aside(latest, f"{error}. Carrying on from {previous}.")
        return state


def set_aside(damaged: Path, why: str) -> None:
    """So that the next save neither overwrites it nor takes it for a good one."""
    print(inert(why), file=sys.stderr)
    if damaged.exists():
        damaged.replace(damaged.with_suffix(".unreadable"))


def _require_nothing_trained(folder: Path) -> None:
    for name in (AGENT_FILE, CURVE_FILE):
        if (folder / name).exists():
            raise InputError(
                f"{folder} has no {CHECKPOINT_FILE} to resume from, and a fresh start would "
                f"overwrite its {name}; train into another folder, where self-play can --start "
                "from the agent"
            )


def _read(path: Path) -> tuple[dict[str, np.ndarray], TrainingState]:
    arrays, state = read_checkpoint(path)
    for name, array in arrays.items():
        if not np.isfinite(array).all():
            raise InputError(f"{path} is damaged: {name!r} holds numbers that are not finite")
    return arrays, state


def _load(path: Path, module: nn.Module, optimizer: Optimizer) -> TrainingState:
    arrays, state = _read(path)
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
    return state
