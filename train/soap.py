"""SOAP (Vyas et al., arXiv:2409.11321): Adam, run in the eigenbasis of each matrix's gradients.

Torch has no such optimizer, and on small networks it learns far more from a batch than Adam does.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

_MEMORY = 0.99
_STEPS_PER_SPREAD, _STEPS_PER_BASIS = 4, 40
SIDES = ("left", "right")


class Soap(torch.optim.Optimizer):
    """A vector, such as a bias, gets plain Adam. `decay` shrinks the matrices, as in AdamW.

    With `bfloat16`, each step's way into the eigenbasis and back is in those numbers.
    """

    def __init__(
        self, weights: ParamsT, momentum: float = 0.95, decay: float = 0, bfloat16: bool = False
    ) -> None:
        super().__init__(weights, {"lr": 0.0})
        self._momentum, self._decay = momentum, decay
        self._turning = torch.bfloat16 if bfloat16 else torch.float32

    @property
    def steps(self) -> int:
        return max((int(state["step"]) for state in self.state.values()), default=0)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    self._update(weights, weights.grad, group["lr"])

    def _update(self, weights: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[weights]
        if not state:
            state.update(_first_state(weights))
        if weights.ndim == 1:
            weights.sub_(self._adam(state, gradient.clone()), alpha=rate)
            return
        steps = int(state["step"])
        if steps % _STEPS_PER_SPREAD == 0:
            state["left_spread"].lerp_(gradient @ gradient.T, 0.05)
            state["right_spread"].lerp_(gradient.T @ gradient, 0.05)
        if steps % _STEPS_PER_BASIS == 0:
            _turn_bases(state)
        left, right, gradient = (
            each.to(self._turning) for each in (state["left"], state["right"], gradient)
        )
        change = self._adam(state, (left.T @ gradient @ right).float()).to(self._turning)
        weights.mul_(1 - rate * self._decay).sub_(left @ change @ right.T, alpha=rate)

    def _adam(self, state: dict[str, Tensor], gradient: Tensor) -> Tensor:
        steps = int(state["step"].add_(1))
        state["mean"].lerp_(gradient, 1 - self._momentum)
        state["square"].lerp_(gradient.square_(), 1 - _MEMORY)
        size: float = (1 - _MEMORY**steps) ** 0.5 / (1 - self._momentum**steps)
        return state["mean"].div(state["square"].sqrt().add_(1e-9)).mul_(size)


def _first_state(weights: Tensor) -> dict[str, Tensor]:
    state = {"step": torch.tensor(0)}
    state["mean"], state["square"] = torch.zeros_like(weights), torch.zeros_like(weights)
    if weights.ndim == 2:
        for side, size in zip(SIDES, weights.shape, strict=True):
            state[side] = torch.eye(size, device=weights.device)
            state[f"{side}_spread"] = weights.new_zeros(size, size)
    return state


def _turn_bases(state: dict[str, Tensor]) -> None:
    """Move to the current eigenvectors, and carry both moments over."""
    bases = {side: _eigenvectors(state[f"{side}_spread"]) for side in SIDES}
    left, right = (bases[side].T @ state[side] for side in SIDES)
    state["mean"] = left @ state["mean"] @ right.T
    state["square"] = left.square() @ state["square"] @ right.square().T
    state.update(bases)


def _eigenvectors(spread: Tensor) -> Tensor:
    # Unused inputs leave a block of zeros, on which LAPACK can fail to converge.
    ridge = torch.linspace(1, 2, len(spread), device=spread.device)
    ridge *= 1e-7 * spread.diagonal().mean() + 1e-30
    vectors: Tensor = torch.linalg.eigh(spread.double() + ridge.diag())[1]
    return vectors.float().contiguous()  # as it comes back from a checkpoint, so sums round alike
