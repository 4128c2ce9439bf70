"""How far a position's value against one agent lies from its value against best play.

A response's **risk** is its chance of losing, with a draw as half. A small network multiplies the
risk that best play would leave it. That keeps the sharp steps of the equilibrium values, and it
tells a risk of 1% from one of 0.1%, which is what decides the play against a weak agent.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize

from cardhall.agents.big_small.solver.network import CARD_FEATURES, card_features
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions, starts
from cardhall.envs.core.arrays import Floats, Ints

_HIDDEN, _STACK_FEATURES = 16, 8
_CARD_SCALE = 0.3
_LEAST_RISK = 0.01  # a position that seems won may not be
_LARGEST_LOG_FACTOR = 3
# How firmly the fit holds a weight at its start. The cards' are many, and the first to overfit.
_CARD_PENALTY, _PENALTY = 2.0, 0.1


@dataclass(frozen=True, eq=False)
class Correction:
    """For one number of rounds left and one role of the response. Values are the Contester's."""

    role: int
    weights: Floats  # all in one vector, for the optimizer

    @classmethod
    def none(cls, role: int, rng: np.random.Generator) -> Self:
        stacks = rng.normal(0, 0.5, _STACK_FEATURES * _HIDDEN)
        cards, output = np.zeros((CARD_FEATURES + 1) * _HIDDEN), np.zeros(_HIDDEN + 1)
        return cls(role, np.concatenate([cards, stacks, output]))

    def sweep(self, positions: Positions, values: Floats) -> Floats:
        """From the positions' sweeps under best play."""
        lengths = positions.chips[:, CONTESTER] + 1
        rows = np.arange(len(positions)).repeat(lengths)
        chips = np.arange(len(rows)) - starts(lengths)[rows]
        stacks = _stack_features(values, chips, positions.chips[rows, BETTOR])
        _, log_factors = _forward(self.weights, _card_features(positions), lengths, stacks)
        risks = np.minimum((self._risks(values) + _LEAST_RISK) * np.exp(log_factors), 1)
        return np.where(chips == 0, -1, self._sign * (1 - 2 * risks))

    def fitted(
        self, positions: Positions, pairs: int, values: Floats, targets: Floats, iterations: int
    ) -> Self:
        """Poisson regression, from these weights. Each run of `pairs` positions shares its cards.

        `values` are the positions' own under best play, and `targets` those against the agent.
        """
        cards = _card_features(positions[::pairs])
        stacks = _stack_features(values, *positions.chips.T)
        before, wanted = self._risks(values) + _LEAST_RISK, self._risks(targets)
        scale = 0.1 / (abs(wanted.mean()) + 0.001)  # small risks weigh as much as large ones
        penalties = np.full(len(self.weights), _PENALTY)
        penalties[: CARD_FEATURES * _HIDDEN] = _CARD_PENALTY

        def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
            hidden, log_factors = _forward(weights, cards, pairs, stacks)
            risks, moved = before * np.exp(log_factors), weights - self.weights
            errors = ((risks - wanted) * scale).astype(np.float32)
            back = (hidden > 0) * errors[:, None] * _layers(weights)[2]
            by_cards = cards.T @ back.reshape(len(cards), pairs, _HIDDEN).sum(axis=1)
            parts = by_cards, stacks.T @ back, errors @ hidden, errors.sum()
            loss = scale * (risks - wanted * log_factors).sum() + penalties @ moved**2 / 2
            return loss, np.concatenate(parts, axis=None) + penalties * moved

        options = {"maxiter": iterations, "maxcor": 5}
        best = minimize(loss_and_gradient, self.weights, (), "L-BFGS-B", True, options=options)
        return type(self)(self.role, best.x)

    @property
    def _sign(self) -> int:
        return 1 if self.role == CONTESTER else -1

    def _risks(self, values: Floats) -> Floats:
        return (1 - self._sign * values) / 2


def _forward(
    weights: Floats, cards: Floats, repeats: Ints | int, stacks: Floats
) -> tuple[Floats, Floats]:
    """The hidden layer, and the log of each factor. A row of `cards` serves `repeats` stacks."""
    of_cards, of_stacks, output, bias = _layers(weights)
    hidden = np.maximum((cards @ of_cards).repeat(repeats, axis=0) + stacks @ of_stacks, 0)
    return hidden, np.minimum(hidden @ output + bias, _LARGEST_LOG_FACTOR, dtype=np.float64)


def _layers(weights: Floats) -> tuple[Floats, Floats, Floats, float]:
    rows = weights[:-1].astype(np.float32).reshape(-1, _HIDDEN)
    return rows[: CARD_FEATURES + 1], rows[CARD_FEATURES + 1 : -1], rows[-1], float(weights[-1])


def _card_features(positions: Positions) -> Floats:
    features = _CARD_SCALE * card_features(
        positions.hands.copy(), positions.decks.copy(), CARD_FEATURES
    )
    return np.pad(features, ((0, 0), (0, 1)), constant_values=1)


def _stack_features(values: Floats, contester: Ints, bettor: Ints) -> Floats:
    """The value, the lead as it is and after either has doubled, and how short each stack is."""
    values, ours, theirs = (each.astype(np.float32) for each in (values, contester, bettor))
    leads = (ours - theirs) / 3, (2 * ours - theirs) / 4, (ours - 2 * theirs) / 4
    share = 2 * (ours - theirs) / (ours + theirs + 2)
    shortness = (6 / (chips + 3) - 0.5 for chips in (ours, theirs))
    return np.array([values, values**2, share, *np.tanh(leads), *shortness]).T
