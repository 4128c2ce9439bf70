"""The rollout buffer that goes with `MoveScoringPolicy`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Space
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer, MaskableRolloutBufferSamples
from stable_baselines3.common.buffers import RolloutBuffer
from torch import Tensor

from cardhall.agents.features import Inputs
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError

__all__ = ["MoveScoringBuffer"]


class MoveScoringBuffer(MaskableRolloutBuffer):
    """Keeps the features that the policy made as it played, in place of observations and masks.

    So no epoch works them out again. Forced turns are left out of the minibatches.
    """

    def __init__(
        self, buffer_size: int, observation_space: Space[Any], *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(buffer_size, Box(0, 1, (0,)), *args, **kwargs)

    def reset(self) -> None:
        RolloutBuffer.reset(self)
        self._steps: list[Inputs] = []

    def add(self, *args: Any, **masks: Any) -> None:
        _, actions, rewards, episode_starts, values, log_probs = args
        if not hasattr(log_probs, "inputs"):
            raise InputError("MoveScoringBuffer needs a MoveScoringPolicy")
        self._steps.append(log_probs.inputs)
        empty = self.observations[self.pos]
        RolloutBuffer.add(self, empty, actions, rewards, episode_starts, values, log_probs)

    def compute_returns_and_advantage(self, last_values: Tensor, dones: np.ndarray) -> None:
        """GAE over the turns that had a choice: a return passes straight through a forced one."""
        options, states, moves = zip(*self._steps, strict=True)
        counts = np.array([each.counts for each in options])
        legal = LegalMoves(np.concatenate([each.moves for each in options]), _offsets(counts))
        self._rollout = Inputs(legal, _joined(states), _joined(moves))
        self._steps.clear()
        self._is_kept = counts > 1
        # A rollout may end on a forced turn, so the critic must learn from a few of them.
        self._is_kept.flat[: max(self.n_envs, 2)] = True

        lambdas = np.where(self._is_kept, self.gae_lambda, 1)
        ended = np.vstack((self.episode_starts[1:], dones))
        later = last_values.cpu().numpy().ravel()
        for step in reversed(range(self.buffer_size)):
            self.returns[step] = self.rewards[step] + self.gamma * (1 - ended[step]) * later
            later = lambdas[step] * self.returns[step] + (1 - lambdas[step]) * self.values[step]
        self.advantages = self.returns - self.values

    def get(self, batch_size: int | None = None) -> Iterator[Any]:  # type: ignore[override]
        """Minibatches of at least `batch_size`, with `Inputs` as their observations."""
        order = np.random.permutation(np.flatnonzero(self._is_kept))
        arrays = self.actions, self.values, self.log_probs, self.advantages, self.returns
        for rows in np.array_split(order, max(len(order) // (batch_size or len(order)), 1)):
            tensors = (self.to_torch(each.ravel()[rows], copy=False) for each in arrays)
            samples: list[Any] = [_rows_of(self._rollout, rows), *tensors, None]
            yield MaskableRolloutBufferSamples(*samples)


def _offsets(counts: Ints) -> Ints:
    return np.append(0, counts.cumsum())


def _joined(matrices: tuple[Floats, ...]) -> Floats:
    """Row by row in memory, as minibatches take rows."""
    return np.ascontiguousarray(np.concatenate(matrices))


def _rows_of(inputs: Inputs, rows: Ints) -> Inputs:
    legal, states, moves = inputs
    places = LegalMoves.from_runs(legal.offsets[rows], legal.counts[rows])
    options = LegalMoves(legal.moves[places.moves], places.offsets)
    return Inputs(options, states.take(rows, axis=0), moves.take(places.moves, axis=0))
