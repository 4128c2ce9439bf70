"""Where self-play's network runs. On a GPU, it also picks the moves of the games on the CPU."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from cardhall.agents import network
from cardhall.agents.features import Inputs
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.errors import InputError, brief
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.rollout import Experience, RolloutPolicy


def device_named(name: str) -> torch.device:
    """The name "auto" means a CUDA device if there is one, and otherwise the CPU."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, dtype=torch.float64, device=name).device  # the optimizer needs those
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot train on the device {brief(name)}: {cause[:200]}") from None


def has_bfloat16(device: torch.device) -> bool:
    """Whether it multiplies such numbers itself, at twice the speed or more."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))


def rollout_threads(count: int, device: torch.device) -> ThreadPoolExecutor:
    """Threads can share a GPU's memory, and compiled code lets them run at once.

    Each has a stream of its own, so that it waits only for its own moves.
    """
    return ThreadPoolExecutor(count, initializer=lambda: torch.cuda.set_stream(_stream(device)))


def _stream(device: torch.device) -> Any:
    return torch.cuda.Stream(device, priority=-1)  # type: ignore[no-untyped-call]


@dataclass(frozen=True, eq=False, kw_only=True)
class DevicePolicy(RolloutPolicy):
    """Keeps a rollout's features on the device, so that each is copied there only once."""

    layers: Layers  # on the device, with the same weights, in the precision to play in

    def placed(self, features: Floats) -> Tensor:
        like = next(self.layers.parameters())
        staged = torch.empty(features.shape, dtype=like.dtype, pin_memory=like.is_cuda)
        return staged.copy_(torch.from_numpy(features)).to(like.device, non_blocking=True)

    def joined(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts)

    def packed(self, features: Tensor, rows: Ints) -> Tensor:
        packed = features[torch.from_numpy(rows).to(features.device)].bfloat16()
        if packed.is_cuda:  # the learner reads it from another stream
            torch.cuda.current_stream(packed.device).synchronize()
        return packed

    def scores(self, inputs: Inputs) -> Floats:
        options, states, moves = inputs
        rows = torch.from_numpy(options.rows).to(states.device, non_blocking=True)
        summary = network.summarise(self.layers, states)
        scores: Tensor = network.score(self.layers, summary, moves, lambda each: each[rows])
        return scores.cpu().numpy()

    def values(self, states: Any, hidden: Any, opponents: Floats | None = None) -> Floats:
        bias = None if opponents is None else self.placed(opponents)
        return self.layers.estimate(states, hidden, bias).cpu().numpy()


def joined(parts: list[Experience], device: torch.device) -> Experience:
    """As tensors on the device."""
    columns = {}
    for name in vars(parts[0]):
        whole = torch.cat([torch.as_tensor(getattr(part, name)) for part in parts]).to(device)
        columns[name] = whole.view(torch.bfloat16) if whole.dtype == torch.int16 else whole
    return Experience(**columns)
