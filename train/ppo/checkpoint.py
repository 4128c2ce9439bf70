"""Saves and restores a model in mid-training, without pickle."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO

from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs.errors import InputError
from cardhall.train.ppo.run_folder import CurvePoint

_KIND, _FORMAT = "PPO checkpoint", 1


@dataclass
class Standing:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    best: float | None = None  # the saved agent's mean payoff at its check
    curve: list[CurvePoint] = field(default_factory=list)


def save_checkpoint(path: Path, model: MaskablePPO, standing: Standing) -> None:
    tensors = {f"policy/{name}": each for name, each in model.policy.state_dict().items()}
    for index, state in model.policy.optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": each for name, each in state.items()}
    arrays = {name: each.cpu().numpy() for name, each in tensors.items()}
    write_tensors(path, arrays, {"kind": _KIND, "format": _FORMAT, "standing": asdict(standing)})


def load_checkpoint(path: Path, model: MaskablePPO) -> Standing:
    arrays, header = read_tensors(path, _KIND, _FORMAT)
    weights, optimizer = {}, model.policy.optimizer.state_dict()
    try:
        for key, array in arrays.items():
            part, *place, name = key.split("/")
            if part == "policy":
                weights[name] = torch.tensor(array)
            else:
                optimizer["state"].setdefault(int(place[0]), {})[name] = torch.tensor(array)
        model.policy.load_state_dict(weights)
        model.policy.optimizer.load_state_dict(optimizer)
        return Standing(**header["standing"])
    except (LookupError, RuntimeError, TypeError, ValueError):
        raise InputError(f"{path} does not fit the network in the run's settings") from None
