"""A network that scores each legal move, and the policy that plays by it. NumPy only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from cardhall.agents.features import Features, Inputs, side_by_side
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.view import View

Layers = Callable[[str, Any], Any]  # applies the linear layer of that name
Relu = Callable[[Any], Any]
OUTPUTS = ("taste", "value", "guess_2")
_GAMES_AT_ONCE = 1024  # beyond that, the layers' outputs fall out of the cache


class Shape(NamedTuple):
    width: int
    history: bool = False  # whether it reads the order of the past moves
    critic: bool = False  # whether it can value a position, given all the cards
    guess: bool = False  # whether it can tell how well hidden cards fit the play

    @classmethod
    def of(cls, weights: Mapping[str, Floats], features: Features) -> Self:
        width, inputs, *_ = *np.shape(weights.get("state_1.weight", ())), 0, 0
        parts = (f"{name}_1.weight" in weights for name in ("critic", "guess"))
        return cls(width, inputs > features.state_size, *parts)

    def layers(self, features: Features) -> dict[str, tuple[int, int]]:
        """Each layer's inputs and outputs."""
        width, half, narrow = self.width, self.width // 2, self.width * 3 // 8
        actor = {
            "state_1": (features.state_size + self.history * features.history_size, width),
            "state_2": (width, half),
            "state_3": (half, half),
            "context": (half, narrow),
            "move_1": (features.move_size, narrow),
            "move_2": (narrow, width // 4),
            "taste": (half, width // 4),
        }
        critic = {
            "critic_1": (features.state_size + features.hidden_size, width),
            "critic_2": (width, half),
            "critic_3": (half, half),
            "value": (half, features.seats),
        }
        guess = {"guess_1": (half, half), "guess_2": (half, features.hidden_size)}
        return actor | (critic if self.critic else {}) | (guess if self.guess else {})


# These four run on NumPy arrays in play and on torch tensors in training.
def summarise(layer: Layers, relu: Relu, states: Any) -> Any:
    middle = relu(layer("state_2", relu(layer("state_1", states))))
    return middle + relu(layer("state_3", middle))


def score(layer: Layers, relu: Relu, summary: Any, moves: Any, spread: Callable[[Any], Any]) -> Any:
    """`spread` repeats each position's row for all of its moves."""
    joined = layer("move_1", moves)
    joined += spread(layer("context", summary))
    return (relu(layer("move_2", relu(joined))) * spread(layer("taste", summary))).sum(1)


def judge(layer: Layers, relu: Relu, whole: Any, opponents: Any = 0) -> Any:
    """Every seat's expected reward over its scale, starting with the mover's.

    `opponents` tells the first layer who sits at the table; 0 is the network itself.
    """
    first = layer("critic_1", whole)
    first += opponents
    middle = relu(layer("critic_2", relu(first)))
    return layer("value", middle + relu(layer("critic_3", middle)))


def guess(layer: Layers, relu: Relu, summary: Any) -> Any:
    """Times the hidden features of a deal: the log of how likely it makes the others' moves."""
    return layer("guess_2", relu(layer("guess_1", summary)))


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    weights: Mapping[str, Floats]  # "<layer>.weight" (outputs, inputs) and "<layer>.bias"
    features: Features

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        moves = view.legal.moves[view.legal.offsets[:-1]]
        free = np.flatnonzero(view.legal.counts > 1)  # a forced turn needs no thought
        for start in range(0, len(free), _GAMES_AT_ONCE):
            rows = free[start : start + _GAMES_AT_ONCE]
            part = view if len(rows) == len(view) else view[rows]
            options, scores = self.scored_options(part)
            if self.features.mixes:
                scores += rng.gumbel(size=len(scores))  # the best noisy score is a softmax sample
            moves[rows] = self.features.to_moves(part, options.best(scores))
        return moves

    @property
    def shape(self) -> Shape:
        return Shape.of(self.weights, self.features)

    def read(self, view: View) -> Inputs:
        inputs = self.features.of_view(view)
        if not self.shape.history:
            return inputs
        return inputs._replace(states=side_by_side(inputs.states, self.features.history(view)))

    def scored_options(self, view: View) -> tuple[LegalMoves, Floats]:
        """The options of `Features`, and the log of each one's chance."""
        inputs = self.read(view)
        return inputs.options, self.log_chances(inputs)

    def log_chances(self, inputs: Inputs) -> Floats:
        summary, options = summarise(self._layer, _relu, inputs.states), inputs.options
        spread = partial(np.repeat, repeats=options.counts, axis=0)
        scores: Floats = score(self._layer, _relu, summary, inputs.moves, spread)
        starts = options.offsets[:-1]
        scores -= np.maximum.reduceat(scores, starts).repeat(options.counts)
        scores -= np.log(np.add.reduceat(np.exp(scores), starts)).repeat(options.counts)
        return scores

    def values(self, states: Floats, hidden: Floats, opponents: Floats | float = 0) -> Floats:
        """See `judge`. An agent may ask only about hidden cards that it has imagined."""
        whole = side_by_side(states[:, : self.features.state_size], hidden)
        values: Floats = judge(self._layer, _relu, whole, opponents)
        return values

    def guesses(self, states: Floats) -> Floats:
        """See `guess`."""
        guesses: Floats = guess(self._layer, _relu, summarise(self._layer, _relu, states))
        return guesses

    def _layer(self, name: str, inputs: Floats) -> Floats:
        outputs = inputs @ self.weights[f"{name}.weight"].T
        outputs += self.weights[f"{name}.bias"]
        return outputs


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)
