"""Where self-play's network runs. On a GPU, it also picks the moves of the games on the CPU."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor

from cardhall.agents import network
from cardhall.agents.features import Inputs
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.errors import InputError, brief
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.rollout import Batch, Experience, Played, RolloutPolicy, play
from cardhall.train.workers import Workers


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


class Rollouts:
    """Plays batches of games on the workers, while the caller learns."""

    def __init__(self, workers: Workers, stack: ExitStack) -> None:
        self._workers = workers
        self._threads = self._new_threads()
        stack.callback(self._threads.shutdown, cancel_futures=True)

    def policy(self, layers: Layers) -> RolloutPolicy:
        """With a copy of the weights."""
        return RolloutPolicy(**vars(layers.exported()))

    def start(self, batches: list[Batch]) -> Callable[[], list[Played]]:
        """Returns the function that waits for them."""
        games: Callable[[], list[Played]] = partial(list, self._workers.map(play, batches))
        return games if self._workers.in_this_process else self._threads.submit(games).result

    def seconds_elsewhere(self, played: list[Played]) -> float:
        """The CPU time that this process's own clock leaves out."""
        return 0 if self._workers.in_this_process else sum(each.core_seconds for each in played)

    def _new_threads(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(1)  # which waits for the workers


class GpuRollouts(Rollouts):
    """In threads, as they can share a GPU's memory, and compiled code lets them run at once."""

    def __init__(
        self, workers: Workers, stack: ExitStack, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._device = device
        self._dtype = dtype
        super().__init__(workers, stack)

    def policy(self, layers: Layers) -> RolloutPolicy:
        copy = deepcopy(layers).to(self._dtype)
        return DevicePolicy(**vars(layers.exported()), layers=copy)  # which waits for the copy

    def start(self, batches: list[Batch]) -> Callable[[], list[Played]]:
        own = [replace(batch, opponent=deepcopy(batch.opponent)) for batch in batches]
        return partial(list, self._threads.map(play, own))

    def seconds_elsewhere(self, played: list[Played]) -> float:
        return 0

    def _new_threads(self) -> ThreadPoolExecutor:
        """Each has a stream of its own, so that it waits only for its own moves."""
        return ThreadPoolExecutor(
            self._workers.size, initializer=lambda: torch.cuda.set_stream(_stream(self._device))
        )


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
        logits: Tensor = network.score(self.layers, summary, moves, lambda each: each[rows]).logits
        return logits.cpu().numpy()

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
