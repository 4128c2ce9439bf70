"""The networks of `cardhall.agents.network`, in torch so that they can learn."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.envs.arrays import Floats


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

    def forward(self, name: str, inputs: Tensor) -> Tensor:
        outputs: Tensor = self[name](inputs)
        return outputs

    def summarise(self, states: Tensor) -> Tensor:
        summary: Tensor = network.summarise(self, torch.relu, states)
        return summary

    def choice(self, summary: Tensor, moves: Tensor, rows: Tensor) -> Choice:
        scores, count = network.score(self, torch.relu, summary, moves, rows), len(summary)
        tops = scores.new_zeros(count)
        tops.scatter_reduce_(0, rows, scores.detach(), "amax", include_self=False)
        scores = scores - tops[rows]
        totals = _sum_by_row(scores.exp(), rows, count)
        return Choice(scores - totals.log().index_select(0, rows), rows, count)

    def weights(self) -> dict[str, np.ndarray]:
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}


def _sum_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, rows, values)
