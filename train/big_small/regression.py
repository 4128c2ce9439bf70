"""Fitting one value network to a table of targets."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from cardhall.agents.big_small.solver import network as model
from cardhall.agents.big_small.solver.network import ValueNetwork
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.train.soap import Soap

_SMALLEST_BATCH, _LARGEST_BATCH = 128, 1024
_LEARNING_RATE = 1e-2
_SURE = 0.9999
# Errors count linearly from here, or a few misplaced steps would drown out all else.
_HUBER_DELTA = 0.015
# An entry of a table serves few examples, so at the full rate it would learn mostly noise.
_TABLE_RATE = 0.13
_PATTERN_RATE = 3


@dataclass(frozen=True)
class Examples:
    """Targets in rows, where each row has one set of cards and several pairs of stacks."""

    features: Tensor  # (rows, inputs)
    stacks: Tensor  # (rows, pairs, 3): the two coordinates, and 1
    places: Tensor  # (rows, pairs * corrections), in the network's tables
    cells: Tensor  # (rows, pairs), in its patterns
    targets: Tensor  # (rows, pairs)

    @classmethod
    def of(
        cls, network: ValueNetwork, positions: Positions, targets: Floats, pairs: int
    ) -> "Examples":
        first = positions[::pairs]
        chips = positions.chips[:, CONTESTER], positions.chips[:, BETTOR]
        lead, fewness = model.coordinates(*chips)
        places = np.stack(model.table_places(*chips), axis=1)
        stacks = np.stack([lead, fewness, np.ones_like(lead)], axis=1)
        return cls(
            torch.from_numpy(network.features(first)),
            torch.from_numpy(stacks).float().view(-1, pairs, 3),
            torch.from_numpy(places).view(len(first), -1),
            torch.from_numpy(model.grid_cell(*chips)).view(-1, pairs),
            torch.from_numpy(targets).float().view(-1, pairs),
        )

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Ints) -> "Examples":
        chosen = torch.from_numpy(rows)
        return Examples(*(each.index_select(0, chosen) for each in vars(self).values()))


def new_network(hidden: Sequence[int], rng: np.random.Generator) -> ValueNetwork:
    """One that gives nearly the first steps, whatever the cards."""
    layers = [
        np.vstack([rng.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)), np.zeros(outputs)])
        for inputs, outputs in pairwise([model.FEATURES, *hidden, model.OUTPUTS + model.PATTERNS])
    ]
    layers[-1] *= 0.01
    layers[-1][:, : model.TABLE_SIZE] = 0
    patterns = rng.normal(0, 0.05, (model.GRID_CELLS, model.PATTERNS))
    patterns[0] = 0
    return ValueNetwork.of(layers, patterns)


def regress(
    start: ValueNetwork, examples: Examples, visits: float, rng: np.random.Generator
) -> ValueNetwork:
    """Learn from about `visits` rows, drawn again and again. A longer fit has larger batches."""
    size = int(np.clip(visits**0.5 / 2, _SMALLEST_BATCH, _LARGEST_BATCH))
    updates = round(visits / size)
    scales = torch.ones(start.layers[-1].shape[1])
    scales[: model.TABLE_SIZE] = _TABLE_RATE
    *hidden, last = (torch.tensor(layer) for layer in start.layers)
    last /= scales
    patterns = torch.tensor(start.patterns.ravel())  # as a vector, so that it gets plain Adam
    layers = [each.requires_grad_() for each in (*hidden, last)]
    optimizer = Soap([{"params": layers}, {"params": [patterns.requires_grad_()]}])
    for update in range(updates):
        batch = examples[rng.integers(len(examples), size=size)]
        errors = _errors([*hidden, last * scales], patterns.view(start.patterns.shape), batch)
        now = _LEARNING_RATE * min((update + 1) / 50, 1 - update / updates)
        optimizer.param_groups[0]["lr"], optimizer.param_groups[1]["lr"] = now, now * _PATTERN_RATE
        optimizer.zero_grad()
        (errors.square() + _HUBER_DELTA**2).sqrt().sum().backward()  # type: ignore[no-untyped-call]
        optimizer.step()
    learned = (layer.detach().numpy() for layer in (*hidden, last * scales))
    return ValueNetwork.of(learned, patterns.detach().numpy().reshape(start.patterns.shape))


def rms_error(network: ValueNetwork, examples: Examples) -> float:
    """The root mean square error."""
    layers = [torch.tensor(layer) for layer in network.layers]
    return float(_errors(layers, torch.tensor(network.patterns), examples).square().mean().sqrt())


def _errors(layers: list[Tensor], patterns: Tensor, examples: Examples) -> Tensor:
    """`ValueNetwork.sweep` in a form with gradients, less the targets."""
    signal = examples.features
    for depth, layer in enumerate(layers):
        weights, bias = torch.split(layer, [len(layer) - 1, 1])
        signal = torch.addmm(bias, signal.relu() if depth else signal, weights)
    sizes = [model.TABLE_SIZE, model.FIRST_STEPS.size, patterns.shape[1]]
    tables, moved, strengths = torch.split(signal, sizes, dim=1)
    first, scale = torch.from_numpy(model.FIRST_STEPS), torch.from_numpy(model.STEP_SCALE)
    *weighting, heights = model.lines(*(first + scale * moved.view(-1, *first.shape)).unbind(1))
    steps = torch.nn.functional.hardtanh(examples.stacks @ torch.stack(weighting, dim=1))
    in_cells = torch.nn.functional.embedding(examples.cells, patterns, padding_idx=0)
    corrections = tables.gather(1, examples.places).view(*examples.targets.shape, -1).sum(dim=2)
    values = model.OVERSHOOT * (steps * heights[:, None]).sum(dim=2)
    values = values + model.GRID_SCALE * (in_cells * strengths[:, None]).sum(dim=2)
    errors: Tensor = values + model.TABLE_SCALE * corrections - examples.targets
    # Clipping will remove an overshoot of a sure result. Clipping here would hide wrong ones too.
    return errors * ~((examples.targets.abs() > _SURE) & (errors * examples.targets > 0))
