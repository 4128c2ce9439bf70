"""A network that scores each legal move, and the policy that plays by it. NumPy only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import methodcaller
from typing import Any, NamedTuple, Self

import numpy as np

from cardhall.agents.features import Features, Inputs
from cardhall.envs.core.arrays import Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.view import View
from cardhall.support.compiled import compiled

Layers = Callable[[str, Any], Any]  # applies the linear layer of that name
Relu = Callable[[Any], Any]
OUTPUTS = ("query", "value", "guess_2")
_GAMES_AT_ONCE = 512  # beyond that, the layers' outputs fall out of the cache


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
            "query": (half, width // 4),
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
    return (relu(layer("move_2", relu(joined))) * spread(layer("query", summary))).sum(1)


def estimate(layer: Layers, relu: Relu, whole: Any, opponents: Any = 0) -> Any:
    """Every seat's expected reward over its scale, starting with the mover's.

    `opponents` tells the first layer who sits at the table; 0 is the network itself.
    """
    first = layer("critic_1", whole)
    first += opponents
    middle = relu(layer("critic_2", relu(first)))
    return layer("value", middle + relu(layer("critic_3", middle)))


def guess(layer: Layers, relu: Relu, summary: Any) -> Any:
    """Dot this with a deal's hidden features to get the deal's log-likelihood."""
    return layer("guess_2", relu(layer("guess_1", summary)))


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    weights: Mapping[str, Floats]  # "<layer>.weight" (outputs, inputs) and "<layer>.bias"
    features: Features
    learned_rules: tuple[Any, ...] | None = None  # the rules that it trained under, if known

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        legal = view.legal
        moves = legal.moves[legal.offsets[:-1]]
        if len(legal.moves) == len(moves):
            return moves
        free = where_true(legal.counts > 1)  # a forced turn needs no thought
        for start in range(0, len(free), _GAMES_AT_ONCE):
            rows = free[start : start + _GAMES_AT_ONCE]
            part = view if len(rows) == len(view) else view[rows]
            inputs = self.read(part)
            scores = self.scores(inputs)
            if self.features.stochastic:
                scores += rng.gumbel(size=len(scores))  # the best noisy score is a softmax sample
            options = inputs.options
            best = options.moves[scores.argmax()] if len(rows) == 1 else options.best(scores)
            moves[rows] = self.features.to_moves(part, np.atleast_1d(best))
        return moves

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.weights, self.features)

    def read(self, view: View) -> Inputs:
        return self.features.of_view(view, self.shape.history)

    def scored_options(self, view: View) -> tuple[LegalMoves, Floats]:
        """The options of `Features`, and their log-probabilities."""
        inputs = self.read(view)
        return inputs.options, self.log_probs(inputs)

    def log_probs(self, inputs: Inputs) -> Floats:
        scores, options = self.scores(inputs), inputs.options
        starts = options.offsets[:-1]
        scores -= np.maximum.reduceat(scores, starts).repeat(options.counts)
        scores -= np.log(np.add.reduceat(np.exp(scores), starts)).repeat(options.counts)
        return scores

    def scores(self, inputs: Inputs) -> Floats:
        """The logits of the options."""
        options, states, moves = inputs
        summary = summarise(self._layer, _relu, states)
        spread = methodcaller("repeat", options.counts, 0)
        scores: Floats = score(self._layer, _relu, summary, moves, spread)
        return scores

    def values(self, states: Floats, hidden: Floats, opponents: Floats | float = 0) -> Floats:
        """See `estimate`. An agent may ask only about hidden cards that it has imagined."""
        whole = np.concatenate((states[:, : self.features.state_size], hidden), axis=1)
        values: Floats = estimate(self._layer, _relu, whole, opponents)
        return values

    def guesses(self, states: Floats) -> Floats:
        """See `guess`."""
        guesses: Floats = guess(self._layer, _relu, summarise(self._layer, _relu, states))
        return guesses

    def _layer(self, name: str, inputs: Floats) -> Floats:
        matrix, bias = self._layers[name]
        outputs = inputs @ matrix
        _add_to_rows(outputs, bias)
        return outputs

    @cached_property
    def _layers(self) -> dict[str, tuple[Floats, Floats]]:
        """With a row for each input, the product of a few rows takes half the time."""
        return {
            name: (self.weights[f"{name}.weight"].T.copy(), self.weights[f"{name}.bias"])
            for name in self.shape.layers(self.features)
        }


def _relu(values: Floats) -> Floats:
    _clip_negatives(values)
    return values


# NumPy takes several times as long over these two, as the rows are short.
@compiled
def _add_to_rows(matrix: Floats, bias: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(min(matrix.shape[1], len(bias))):
            matrix[row, column] += bias[column]


@compiled
def _clip_negatives(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(matrix.shape[1]):
            matrix[row, column] = max(matrix[row, column], np.float32(0))
