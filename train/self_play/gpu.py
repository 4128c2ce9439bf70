"""Self-play's games for a CUDA GPU: threads step them on the CPU, and the GPU runs the network.

Threads can share a GPU's memory, and compiled code lets them run at once. But each call to torch
takes Python's lock, so a forward pass is recorded once, as a CUDA graph, and replayed in one call.
"""

import gc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from queue import SimpleQueue
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from cardhall.agents import network
from cardhall.agents.features import Inputs
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.rollout import Batch, Played, RolloutPolicy, play

_ROWS = 16_384  # a graph has one size, so more moves or positions take several replays


class GpuRollouts:
    """Plays batches of games in threads, while the caller learns."""

    def __init__(self, threads: int, stack: ExitStack, layers: Layers, dtype: torch.dtype) -> None:
        self._idle: SimpleQueue[tuple[torch.cuda.Stream, Graphs]] = SimpleQueue()
        device = next(layers.parameters()).device
        # Other work on the GPU spoils a recording, and so does freeing an earlier run's graphs.
        gc.collect()
        for _ in range(threads):
            # With a stream of its own, a thread waits only for its own moves.
            stream = torch.cuda.Stream(device, priority=-1)  # type: ignore[no-untyped-call]
            torch.cuda.synchronize(device)
            with torch.cuda.stream(stream):
                self._idle.put((stream, Graphs(layers, dtype, _recorded)))
        self._threads = ThreadPoolExecutor(threads)
        stack.callback(self._threads.shutdown, cancel_futures=True)

    def start(self, batches: list[Batch]) -> Callable[[], list[Played]]:
        """Returns the function that waits for them."""
        own = [replace(batch, opponent=deepcopy(batch.opponent)) for batch in batches]
        return partial(list, self._threads.map(self._play, own))

    def seconds_elsewhere(self, played: list[Played]) -> float:
        return 0

    def _play(self, batch: Batch) -> Played:
        stream, graphs = self._idle.get()
        try:
            with torch.cuda.stream(stream):
                return play(replace(batch, policy=graphs.playing_as(batch.policy)))
        finally:
            self._idle.put((stream, graphs))
            stream.synchronize()  # the learner reads the experience from another stream


def _recorded(function: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Each call overwrites the last one's result."""
    function()  # libraries set themselves up in their first call, which cannot be recorded
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        result = function()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


class Graphs:
    """The actor's and the critic's forward passes, from weights and inputs at fixed addresses."""

    def __init__(
        self,
        layers: Layers,
        dtype: torch.dtype,
        record: Callable[[Callable[[], Tensor]], Callable[[], Tensor]],
    ) -> None:
        self._layers = layers = deepcopy(layers).requires_grad_(False)
        self._weights = parameters_to_vector(layers.parameters())
        vector_to_parameters(self._weights, layers.parameters())  # as views, so one copy sets all
        self.dtype = dtype
        shape, features = layers.shape, layers.features
        zeros = partial(torch.zeros, dtype=dtype, device=self._weights.device)
        self._states = zeros(_ROWS, features.state_size + shape.history * features.history_size)
        self._moves, self._owners = zeros(_ROWS, features.move_size), zeros(_ROWS, dtype=torch.long)
        self._hidden, self._opponents = zeros(_ROWS, features.hidden_size), zeros(shape.bias_size)
        self._score = record(self._logits)
        self._estimate = record(
            partial(layers.estimate, self._states, self._hidden, self._opponents)
        )

    def _logits(self) -> Tensor:
        layers, spread = self._layers, partial(torch.index_select, dim=0, index=self._owners)
        scored = network.score(layers, layers.summarise(self._states), self._moves, spread)
        logits: Tensor = scored.logits
        return logits

    def playing_as(self, policy: RolloutPolicy) -> "GpuPolicy":
        weights = [policy.weights[name].ravel() for name in self._layers.state_dict()]
        self._weights.copy_(self.sent(np.concatenate(weights), torch.float32))
        return GpuPolicy(policy.weights, policy.features, layer_norm=policy.layer_norm, graphs=self)

    def sent(self, array: Floats | Ints, dtype: torch.dtype) -> Tensor:
        """Through pinned memory, as any other copy holds up the other threads."""
        staged = torch.empty(array.shape, dtype=dtype, pin_memory=self._weights.is_cuda)
        return staged.copy_(torch.from_numpy(array)).to(self._weights.device, non_blocking=True)

    def scores(self, states: Tensor, moves: Tensor, owners: Ints) -> Floats:
        """`owners` has the row of each move's state, in rising order."""
        scores = np.empty(len(owners), np.float32)
        for start in range(0, len(owners), _ROWS):
            part = slice(start, start + _ROWS)
            first, last = owners[part][[0, -1]]
            _fill(self._owners, self.sent(owners[part] - first, torch.long))
            _fill(self._states, states[first : last + 1])
            _fill(self._moves, moves[part])
            _fetch(scores[part], self._score())
        return scores

    def values(self, states: Tensor, hidden: Tensor, opponents: Floats | None) -> Floats:
        values = np.empty((len(hidden), self._layers.features.seats), np.float32)
        self._opponents[:] = 0 if opponents is None else self.sent(opponents, self.dtype)
        for start in range(0, len(hidden), _ROWS):
            part = slice(start, start + _ROWS)
            _fill(self._states[:, : states.shape[1]], states[part])
            _fill(self._hidden, hidden[part])
            _fetch(values[part], self._estimate())
        return values


def _fill(inputs: Tensor, rows: Tensor) -> None:
    """The rows below keep what they had, and their results are not read."""
    inputs[: len(rows)] = rows


def _fetch(rows: Floats, results: Tensor) -> None:
    staged = results[: len(rows)].to("cpu", non_blocking=True)
    if results.is_cuda:
        torch.cuda.current_stream().synchronize()
    rows[:] = staged.numpy()


@dataclass(frozen=True, eq=False, kw_only=True)
class GpuPolicy(RolloutPolicy):
    """Keeps a rollout's features on the GPU, so that each is copied there only once."""

    graphs: Graphs

    def placed(self, features: Floats) -> Tensor:
        return self.graphs.sent(features, self.graphs.dtype)

    def joined(self, parts: list[Tensor]) -> Tensor:
        return torch.cat(parts)

    def packed(self, parts: list[Tensor], rows: Ints) -> Tensor:
        return torch.cat(parts)[self.graphs.sent(rows, torch.long)].bfloat16()

    def scores(self, inputs: Inputs) -> Floats:
        options, states, moves = inputs
        return self.graphs.scores(states, moves, options.rows)  # type: ignore[arg-type]

    def values(self, states: Any, hidden: Any, opponents: Floats | None = None) -> Floats:
        return self.graphs.values(states, hidden, opponents)
