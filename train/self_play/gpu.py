"""Self-play's games for a CUDA GPU: threads step them on the CPU, and the GPU runs the network.

Threads can share a GPU's memory, and compiled code lets them run at once.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from cardhall.agents import network
from cardhall.agents.features import Inputs
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.rollout import Batch, Played, RolloutPolicy, play


class GpuRollouts:
    """Plays batches of games in threads, with a copy of `layers` as they are at the start."""

    def __init__(self, threads: int, stack: ExitStack, layers: Layers, dtype: torch.dtype) -> None:
        self._layers, self._dtype = layers, dtype
        device = next(layers.parameters()).device
        stack.enter_context(threadpool_limits(1, "blas"))  # for a baseline that is a network
        self._threads = ThreadPoolExecutor(threads, initializer=partial(_use_own_stream, device))
        stack.callback(self._threads.shutdown, cancel_futures=True)

    def start(self, batches: list[Batch]) -> Callable[[], list[Played]]:
        """Returns the function that waits for them."""
        policy = GpuPolicy.of(self._layers, self._dtype)
        own = [replace(each, policy=policy, opponent=deepcopy(each.opponent)) for each in batches]
        return partial(list, self._threads.map(_play_and_wait, own))

    def seconds_elsewhere(self, played: list[Played]) -> float:
        return 0


def _use_own_stream(device: torch.device) -> None:
    """So that a thread waits only for its own moves."""
    torch.cuda.set_stream(torch.cuda.Stream(device, priority=-1))  # type: ignore[no-untyped-call]


def _play_and_wait(batch: Batch) -> Played:
    played = play(batch)
    torch.cuda.current_stream().synchronize()  # the learner reads it from another stream
    return played


@dataclass(frozen=True, eq=False, kw_only=True)
class GpuPolicy(RolloutPolicy):
    """Keeps a rollout's features on the GPU, so that each is copied there only once."""

    layers: Layers  # with the same weights
    dtype: torch.dtype  # in which products are made

    @classmethod
    def of(cls, layers: Layers, dtype: torch.dtype) -> Self:
        copy = deepcopy(layers)
        return cls(**vars(copy.exported()), layers=copy, dtype=dtype)  # which waits for the copy

    def placed(self, features: Floats) -> Tensor:
        return self._sent(features, self.dtype)

    def joined(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts)

    def packed(self, parts: list[Tensor], rows: Ints) -> Tensor:
        return torch.cat(parts)[self._sent(rows, torch.long)].bfloat16()

    def scores(self, inputs: Inputs) -> Floats:
        options, states, moves = inputs
        rows = self._sent(options.rows, torch.long)
        summary = network.summarise(self.layers, states)
        logits: Tensor = network.score(self.layers, summary, moves, lambda each: each[rows]).logits
        return logits.cpu().numpy()

    def values(self, states: Any, hidden: Any, opponents: Floats | None = None) -> Floats:
        bias = None if opponents is None else self.placed(opponents)
        return self.layers.estimate(states, hidden, bias).cpu().numpy()

    def _sent(self, array: Floats | Ints, dtype: torch.dtype) -> Tensor:
        like = next(self.layers.parameters())
        staged = torch.empty(array.shape, dtype=dtype, pin_memory=like.is_cuda)
        return staged.copy_(torch.from_numpy(array)).to(like.device, non_blocking=True)
