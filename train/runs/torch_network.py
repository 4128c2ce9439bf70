"""The networks of `cardhall.agents.network`, in torch so that they can learn."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from cardhall.agents import network
from cardhall.agents.features import Features
from cardhall.agents.migration import migrated, widening
from cardhall.agents.network import NetworkPolicy, Shape
from cardhall.envs.core.arrays import Floats
from cardhall.train.soap import SIDES

# Of He's initial weights. Small ones leave less noise to unlearn.
_GAIN, _OUTPUT_GAIN = 0.4, 0.02


class Choice(NamedTuple):
    """A distribution over each row's legal moves."""

    log_probs: Tensor  # (moves,)
    rows: Tensor  # (moves,)
    row_count: int
    keys: Tensor  # as in `Scored`

    def entropy(self) -> Tensor:
        return self.mean_of(-self.log_probs)

    def mean_of(self, values: Tensor) -> Tensor:
        """For each row, the expectation of a number that every move has."""
        return self.sum_of(values * self.log_probs.exp())

    def sum_of(self, values: Tensor) -> Tensor:
        return _sum_by_row(values, self.rows, self.row_count)

    def noisy(self) -> Floats:
        """Scores whose highest in each row is a sample."""
        noise = torch.empty_like(self.log_probs).exponential_().log()
        return (self.log_probs - noise).detach().cpu().numpy()


class Layers(nn.Module):
    """Computes in the precision of its inputs, but for the output layers, which need all digits."""

    def __init__(self, shape: Shape, features: Features) -> None:
        super().__init__()
        self.shape = shape
        self.features = features
        for name, (inputs, outputs) in shape.layers(features).items():
            layer = nn.Linear(inputs, outputs)
            gain = _OUTPUT_GAIN if name in network.OUTPUTS else _GAIN
            nn.init.normal_(layer.weight, std=gain * (2 / inputs) ** 0.5)
            nn.init.zeros_(layer.bias)
            self.add_module(name, layer)
        self.activation = nn.ReLU(inplace=True)
        self.register_load_state_dict_pre_hook(_migrate_weights)  # type: ignore[no-untyped-call]

    @property
    def actor_tensors(self) -> int:
        """How many of the parameters are the actor's, which come first."""
        return 2 * len(self.shape._replace(critic=False, guess=False).layers(self.features))

    def linear(self, name: str, inputs: Tensor) -> Tensor:
        layer: Any = self._modules[name]
        weight, bias = network.untied(self, name, layer.weight, layer.bias)
        if name in network.OUTPUTS:
            inputs = inputs.float()
        if weight.dtype != inputs.dtype:
            weight, bias = weight.to(inputs.dtype), bias.to(inputs.dtype)
        return nn.functional.linear(inputs, weight, bias)

    def join(self, parts: list[Tensor], axis: int) -> Tensor:
        return torch.cat(parts, axis)

    def activate(self, inputs: Tensor) -> Tensor:
        if self.shape.layer_norm:
            inputs = torch.layer_norm(inputs, inputs.shape[-1:], eps=network.LAYER_NORM_EPSILON)
        outputs: Tensor = self.activation(inputs)
        return outputs

    def summarise(self, states: Tensor) -> Tensor:
        summary: Tensor = network.summarise(self, states)
        return summary

    def choice(self, summary: Tensor, moves: Tensor, rows: Tensor) -> Choice:
        """Any `moves` beyond the `rows` are padding."""
        every_row = nn.functional.pad(rows, (0, len(moves) - len(rows)))
        spread, count = partial(torch.index_select, dim=0, index=every_row), len(summary)
        scores, keys = (each[: len(rows)] for each in network.score(self, summary, moves, spread))
        scores = scores - _most_by_row(scores.detach(), rows, count).index_select(0, rows)
        totals = _sum_by_row(scores.exp(), rows, count)
        return Choice(scores - totals.log().index_select(0, rows), rows, count, keys)

    def estimate(self, states: Any, hidden: Tensor, opponents: Tensor | None = None) -> Tensor:
        values: Tensor = network.estimate(self, states, hidden, opponents)
        return values

    def exported(self) -> NetworkPolicy:
        """A copy in NumPy, as it plays without torch."""
        weights = {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}
        return NetworkPolicy(weights, self.features, layer_norm=self.shape.layer_norm)


def _migrate_weights(layers: Layers, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    names = [name for name in state if name.startswith(prefix)]
    stored = {name.removeprefix(prefix): state.pop(name).cpu().numpy() for name in names}
    for name, array in migrated(stored, layers.features).items():
        state[prefix + name] = torch.from_numpy(array)


def migrate_on_loading(optimizer: Optimizer, layers: Layers) -> None:
    """Lets the optimizer load the state that it had for a network with older features."""
    optimizer.register_load_state_dict_pre_hook(partial(_migrate_moments, layers))


def _migrate_moments(layers: Layers, optimizer: Optimizer, saved: dict[str, Any]) -> None:
    names = {weights: name for name, weights in layers.named_parameters()}
    learned = [weights for group in optimizer.param_groups for weights in group["params"]]
    for index, state in saved["state"].items():
        name = names.get(learned[index], "")
        for key, tensor in state.items():
            widen = widening(name, np.shape(tensor), layers.features)
            if widen is None or key.startswith(SIDES[1 - widen.axis]):
                continue
            array = widen(tensor.cpu().numpy())
            if key.startswith(SIDES):  # SOAP's square matrices
                array = widen(array.T).T.copy()
            if key in SIDES:  # each new column starts as an eigenvector of its own
                added = np.setdiff1d(np.arange(widen.size), widen.places)
                array[added, added] = 1
            state[key] = torch.from_numpy(array)


def _sum_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, rows, values)


def _most_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).scatter_reduce_(0, rows, values, "amax", include_self=False)
