"""Brings a stored network up to date: an agent's, a checkpoint's or an SB3 model's.

A network that read older features gets zero weights for the new columns, so it plays as it did.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cardhall.agents.features import Features
from cardhall.envs.core.arrays import Floats, Ints

_RENAMED = {"taste.weight": "query.weight", "taste.bias": "query.bias"}


class Widening(NamedTuple):
    """Where the entries along one axis of an older array lie in today's."""

    axis: int
    places: Ints
    size: int

    def __call__(self, array: Floats) -> Floats:
        old = np.moveaxis(array, self.axis, 0)
        new = np.zeros((self.size, *old.shape[1:]), old.dtype)
        new[self.places] = old
        return np.ascontiguousarray(np.moveaxis(new, 0, self.axis))


def migrated(weights: Mapping[str, Floats], features: Features) -> dict[str, Floats]:
    """Arrays that fit no version stay as they are, for the caller to refuse."""
    current = {_RENAMED.get(name, name): array for name, array in weights.items()}
    for name, array in current.items():
        if widen := widening(name, array.shape, features):
            current[name] = widen(array)
    return current


def widening(name: str, shape: tuple[int, ...], features: Features) -> Widening | None:
    """What an array of that name and shape needs, if it was made for older features."""
    states, history, hidden = features.state_size, features.history_size, features.hidden_size
    for old in features.older_versions.values():
        candidates = {
            "state_1.weight": [
                Widening(1, old.state, states),
                Widening(1, np.append(old.state, states + old.history), states + history),
            ],
            "move_1.weight": [Widening(1, old.move, features.move_size)],
            "critic_1.weight": [
                Widening(1, np.append(old.state, states + old.hidden), states + hidden)
            ],
            "guess_2.weight": [Widening(0, old.hidden, hidden)],
            "guess_2.bias": [Widening(0, old.hidden, hidden)],
        }
        for each in candidates.get(name, ()):
            if shape[each.axis : each.axis + 1] == each.places.shape:
                return each
    return None
