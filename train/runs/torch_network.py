"""The networks of `cardhall.agents.network`, in torch so that they can learn."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.agents.network import Relu
from cardhall.envs.core.arrays import Floats
from cardhall.support.errors import InputError, brief

# Of He's initial weights. Small ones leave less noise to unlearn.
_GAIN, _OUTPUT_GAIN = 0.4, 0.02


class Choice(NamedTuple):
    """A distribution over each row's legal moves."""

    log_probs: Tensor  # (moves,)
    rows: Tensor  # (moves,)
    row_count: int

    def entropy(self) -> Tensor:
        return _sum_by_row(-self.log_probs * self.log_probs.exp(), self.rows, self.row_count)

    def noisy(self) -> Floats:
        """Scores whose highest in each row is a sample."""
        noise = torch.empty_like(self.log_probs).exponential_().log()
        return (self.log_probs - noise).detach().cpu().numpy()


class Layers(nn.ModuleDict):
    def __init__(self, sizes: dict[str, tuple[int, int]]) -> None:
        super().__init__({name: nn.Linear(*size) for name, size in sizes.items()})
        for name, layer in self.items():
            assert isinstance(layer, nn.Linear)
            gain = _OUTPUT_GAIN if name in network.OUTPUTS else _GAIN
            nn.init.normal_(layer.weight, std=gain * (2 / layer.in_features) ** 0.5)
            nn.init.zeros_(layer.bias)

    def forward(self, name: str, inputs: Tensor) -> Tensor:
        outputs: Tensor = self[name](inputs)
        return outputs

    def summarise(self, states: Tensor, relu: Relu = torch.relu_) -> Tensor:
        summary: Tensor = network.summarise(self, relu, states)
        return summary

    def choice(
        self, summary: Tensor, moves: Tensor, rows: Tensor, relu: Relu = torch.relu_
    ) -> Choice:
        spread, count = partial(torch.index_select, dim=0, index=rows), len(summary)
        scores = network.score(self, relu, summary, moves, spread)
        tops = scores.new_zeros(count)
        tops.scatter_reduce_(0, rows, scores.detach(), "amax", include_self=False)
        scores = scores - tops.index_select(0, rows)
        totals = _sum_by_row(scores.exp(), rows, count)
        return Choice(scores - totals.log().index_select(0, rows), rows, count)

    def weights(self) -> dict[str, np.ndarray]:
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}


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


def _sum_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, rows, values)
