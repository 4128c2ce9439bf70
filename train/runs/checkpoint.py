"""Saves and restores a network and its optimizer in mid-training, without pickle."""

import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from torch import nn
from torch.optim import Optimizer

from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.support.errors import InputError
from cardhall.train.runs.folder import CurvePoint

_KIND, _FORMAT = "checkpoint", 1
_LATEST, _PREVIOUS = "checkpoint.safetensors", "checkpoint-previous.safetensors"


@dataclass
class Standing:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0  # of playing and learning, without the checks
    best: float | None = None  # the saved agent's mean payoff at its check
    curve: list[CurvePoint] = field(default_factory=list)


def save_checkpoint(
    folder: Path, module: nn.Module, optimizer: Optimizer, standing: Standing
) -> None:
    tensors = {f"module/{name}": each for name, each in module.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": each for name, each in state.items()}
    arrays = {name: each.cpu().numpy() for name, each in tensors.items()}
    if (folder / _LATEST).exists():
        (folder / _LATEST).replace(folder / _PREVIOUS)
    header = {"kind": _KIND, "format": _FORMAT, "standing": asdict(standing)}
    write_tensors(folder / _LATEST, arrays, header)


def load_checkpoint(folder: Path, module: nn.Module, optimizer: Optimizer) -> Standing:
    """From the latest checkpoint, or the one before if that is damaged; with none, a new start."""
    latest, previous = folder / _LATEST, folder / _PREVIOUS
    if not previous.exists():
        return _load(latest, module, optimizer) if latest.exists() else Standing()
    try:
        return _load(latest, module, optimizer)
    except InputError as error:
        standing = _load(previous, module, optimizer)
        print(f"{error}. Carrying on from {previous}.", file=sys.stderr)
        if latest.exists():  # so that the next save does not put it in the good one's place
            latest.replace(latest.with_suffix(".unreadable"))
        return standing


def _load(path: Path, module: nn.Module, optimizer: Optimizer) -> Standing:
    arrays, header = read_tensors(path, _KIND, _FORMAT)
    weights, moments = {}, optimizer.state_dict()
    moments["state"] = {}
    try:
        for key, array in arrays.items():
            part, *place, name = key.split("/")
            if part == "module":
                weights[name] = torch.tensor(array)
            else:
                moments["state"].setdefault(int(place[0]), {})[name] = torch.tensor(array)
        module.load_state_dict(weights)
        optimizer.load_state_dict(moments)
        return Standing(**header["standing"])
    except (LookupError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} does not fit the network in the run's settings") from None
