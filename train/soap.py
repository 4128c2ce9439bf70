"""SOAP (Vyas et al., arXiv:2409.11321): Adam, run in the eigenbasis of each matrix's gradients.

Torch has no such optimizer, and on small networks it learns far more from a batch than Adam does.
"""

from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

_MEMORY = 0.99
_STEPS_PER_SPREAD = 4
# The eigenvectors are costly, and change ever more slowly.
_FEWEST_STEPS_PER_BASIS, _MOST_STEPS_PER_BASIS = 32, 256
SIDES = ("left", "right")


class Soap(torch.optim.Optimizer):
    """A vector, such as a bias, gets plain Adam. `decay` shrinks the matrices, as in AdamW."""

    def __init__(
        self, weights: ParamsT, momentum: float = 0.95, decay: float = 0, lr: float = 0
    ) -> None:
        super().__init__(weights, {"lr": lr, "momentum": momentum, "decay": decay})

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """It also takes Adam's state, which is its own before the bases have turned."""
        super().load_state_dict(state_dict)
        for weights, state in self.state.items():
            if "exp_avg" in state:
                adams = {"mean": state.pop("exp_avg"), "square": state.pop("exp_avg_sq")}
                state.update(_first_state(weights) | adams | {"step": state["step"].long()})

    @property
    def steps(self) -> int:
        return int(next(iter(self.state.values()))["step"]) if self.state else 0

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            if learned := [each for each in group["params"] if each.grad is not None]:
                self._update(learned, group["lr"])

    def _update(self, learned: list[Tensor], rate: float) -> None:
        momentum, decay = self.defaults["momentum"], self.defaults["decay"]
        gradients = [self._rotated_gradient(each) for each in learned]
        states = [self.state[each] for each in learned]
        means, squares = ([state[name] for state in states] for name in ("mean", "square"))
        # One call for all the layers, as a GPU is quicker than Python can ask.
        torch._foreach_lerp_(means, gradients, 1 - momentum)
        torch._foreach_mul_(squares, _MEMORY)
        torch._foreach_addcmul_(squares, gradients, gradients, 1 - _MEMORY)
        torch._foreach_add_([state["step"] for state in states], 1)
        roots = torch._foreach_sqrt(squares)
        torch._foreach_add_(roots, 1e-9)
        changes = torch._foreach_div(means, roots)
        for weights, state, change in zip(learned, states, changes, strict=True):
            steps = int(state["step"])
            size = rate * (1 - _MEMORY**steps) ** 0.5 / (1 - momentum**steps)
            if weights.ndim == 1:
                weights.sub_(change, alpha=size)
            else:
                kept = 1 - rate * decay
                weights.addmm_(state["left"] @ change, state["right"].T, beta=kept, alpha=-size)

    def _rotated_gradient(self, weights: Tensor) -> Tensor:
        state, gradient = self.state[weights], weights.grad
        assert gradient is not None
        if not state:
            state.update(_first_state(weights))
        if weights.ndim == 1:
            return gradient
        steps = int(state["step"])
        if steps % _STEPS_PER_SPREAD == 0:
            state["left_spread"].addmm_(gradient, gradient.T, beta=0.95, alpha=0.05)
            state["right_spread"].addmm_(gradient.T, gradient, beta=0.95, alpha=0.05)
        interval = 1 << steps.bit_length() >> 4
        if steps % min(max(interval, _FEWEST_STEPS_PER_BASIS), _MOST_STEPS_PER_BASIS) == 0:
            _turn_bases(state)
        rotated: Tensor = state["left"].T @ gradient @ state["right"]
        return rotated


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
