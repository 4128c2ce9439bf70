"""SOAP (Vyas et al., arXiv:2409.11321): Adam, run in the eigenbasis of each matrix's gradients.

Torch has no such optimiser, and on these small noise-free regressions it ends far below Adam.
"""

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.95, 0.99
_STEPS_PER_BASIS = 40


class Soap:
    """The optimiser of one weight matrix."""

    def __init__(self, weights: Tensor) -> None:
        self._weights = weights
        self._steps = 0
        self._mean, self._square = torch.zeros_like(weights), torch.zeros_like(weights)
        self._spreads = [torch.zeros(size, size) for size in weights.shape]
        self._bases = [torch.eye(size) for size in weights.shape]

    @torch.no_grad()
    def step(self, gradient: Tensor, rate: float) -> None:
        if self._steps % 4 == 0:
            self._spreads[0].lerp_(gradient @ gradient.T, 0.05)
            self._spreads[1].lerp_(gradient.T @ gradient, 0.05)
        if self._steps % _STEPS_PER_BASIS == 0:
            self._turn_bases()
        self._steps += 1
        left, right = self._bases
        turned = left.T @ gradient @ right
        self._mean.lerp_(turned, 1 - _MOMENTUM)
        self._square.lerp_(turned.square_(), 1 - _MEMORY)
        size = rate * (1 - _MEMORY**self._steps) ** 0.5 / (1 - _MOMENTUM**self._steps)
        change = self._mean / self._square.sqrt().add_(1e-9)
        self._weights.addmm_(left @ change, right.T, alpha=-size)

    def _turn_bases(self) -> None:
        """Move to the current eigenvectors, and carry both moments over."""
        bases = [torch.linalg.eigh(_ridged(spread))[1].float() for spread in self._spreads]
        left, right = (new.T @ old for new, old in zip(bases, self._bases, strict=True))
        self._mean = left @ self._mean @ right.T
        self._square = left.square() @ self._square @ right.square().T
        self._bases = bases


def _ridged(spread: Tensor) -> Tensor:
    """Unused inputs leave a block of zeros, on which LAPACK can fail to converge."""
    ridge = torch.linspace(1, 2, len(spread)) * (1e-7 * spread.diagonal().mean() + 1e-30)
    return spread.double() + ridge.diag()
