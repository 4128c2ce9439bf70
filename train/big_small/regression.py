"""Fitting one value network to a table of targets."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cardhall.agents.big_small.solver import network as model
from cardhall.agents.big_small.solver.network import FEATURES, ValueNetwork, card_features
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions
from cardhall.envs.core.arrays import Floats
from cardhall.train.soap import Soap

_HIDDEN = (160, 128, 128)
_BATCH = 512
_SURE = 0.9999


class Descent(NamedTuple):
    learning_rate: float
    # Errors count linearly from here, or a few misplaced steps would drown out all else.
    huber_delta: float = 0.1


@dataclass(frozen=True)
class Examples:
    """Targets in rows, where each row has one set of cards and several pairs of stacks."""

    features: Tensor  # (rows, FEATURES)
    stacks: Tensor  # (rows, pairs, 3): the two coordinates, and 1
    places: Tensor  # (rows, pairs * corrections), in the network's tables
    targets: Tensor  # (rows, pairs)

    @classmethod
    def of(cls, positions: Positions, targets: Floats, pairs: int) -> "Examples":
        first = positions[::pairs]
        chips = positions.chips[:, CONTESTER], positions.chips[:, BETTOR]
        lead, fewness = model.coordinates(*chips)
        places = np.stack(model.table_places(*chips), axis=1)
        stacks = np.stack([lead, fewness, np.ones_like(lead)], axis=1)
        return cls(
            torch.from_numpy(card_features(first.hands.copy(), first.decks.copy())),
            torch.from_numpy(stacks).float().view(-1, pairs, 3),
            torch.from_numpy(places).view(len(first), -1),
            torch.from_numpy(targets).float().view(-1, pairs),
        )

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Tensor | slice) -> "Examples":
        return Examples(
            self.features[rows], self.stacks[rows], self.places[rows], self.targets[rows]
        )


def new_network(rng: np.random.Generator) -> ValueNetwork:
    """One that gives nearly the first steps, whatever the cards."""
    layers = [
        np.vstack([rng.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)), np.zeros(outputs)])
        for inputs, outputs in pairwise([FEATURES, *_HIDDEN, model.OUTPUTS])
    ]
    layers[-1] *= 0.01
    return ValueNetwork.of(layers)


def regress(
    start: ValueNetwork,
    examples: Examples,
    updates: int,
    descent: Descent,
    rng: np.random.Generator,
) -> ValueNetwork:
    layers = [torch.tensor(layer, requires_grad=True) for layer in start.layers]
    optimizer = Soap(layers)
    rate, huber_delta = descent
    for update in range(updates):
        batch = examples[torch.from_numpy(rng.integers(len(examples), size=_BATCH))]
        loss = (_errors(layers, batch).square() + huber_delta**2).sqrt().mean()
        optimizer.param_groups[0]["lr"] = rate * min((update + 1) / 50, 1 - update / updates)
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
    return ValueNetwork.of(layer.detach().numpy() for layer in layers)


def rms_error(network: ValueNetwork, examples: Examples) -> float:
    """The root mean square error."""
    layers = [torch.tensor(layer) for layer in network.layers]
    return float(_errors(layers, examples).square().mean().sqrt())


def _errors(layers: list[Tensor], examples: Examples) -> Tensor:
    """`ValueNetwork.sweep` in a form with gradients, less the targets."""
    signal = examples.features
    for depth, layer in enumerate(layers):
        weights, bias = torch.split(layer, [len(layer) - 1, 1])
        signal = torch.addmm(bias, signal.relu() if depth else signal, weights)
    tables, moved = torch.split(signal, [model.TABLE_SIZE, model.FIRST_STEPS.size], dim=1)
    first, scale = torch.from_numpy(model.FIRST_STEPS), torch.from_numpy(model.STEP_SCALE)
    *weighting, heights = model.lines(*(first + scale * moved.view(-1, *first.shape)).unbind(1))
    steps = torch.nn.functional.hardtanh(examples.stacks @ torch.stack(weighting, dim=1))
    corrections = tables.gather(1, examples.places).view(*examples.targets.shape, -1).sum(dim=2)
    values = model.OVERSHOOT * (steps * heights[:, None]).sum(dim=2)
    errors: Tensor = values + model.TABLE_SCALE * corrections - examples.targets
    # Clipping will remove an overshoot of a sure result. Clipping here would hide wrong ones too.
    return errors * ~((examples.targets.abs() > _SURE) & (errors * examples.targets > 0))
