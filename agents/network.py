"""A network that scores each legal move, and the policy that plays by it. NumPy only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from operator import methodcaller
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from cardhall.agents.features import Features, Inputs
from cardhall.envs.core.arrays import Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.view import View
from cardhall.support.compiled import compiled, fast_math

OUTPUTS = ("query", "value", "guess_2", "foresight_1")  # the layers that no activation follows
LAYER_NORM_EPSILON = 1e-5
_RING = "ring_"
GAMES_AT_ONCE = 512  # beyond that, the layers' outputs fall out of the cache


class Shape(NamedTuple):
    width: int
    history: bool = False  # whether it reads the order of the past moves
    critic: bool = False  # whether it can value a position, given all the cards
    guess: bool = False  # whether it can tell how well hidden cards fit the play
    depth: int = 1  # the residual layers of the actor, and of the critic
    layer_norm: bool = False  # before every ReLU, which keeps units from dying
    by_seat: bool = False  # whether the critic has one set of weights for all the seats
    foresight: bool = False  # whether the actor also learns what each move is worth

    @classmethod
    def of(cls, weights: Mapping[str, Floats], features: Features, layer_norm: bool) -> Self:
        width, inputs, *_ = *np.shape(weights.get("state_1.weight", ())), 0, 0
        by_seat = "table.weight" in weights
        critic = by_seat or "critic_1.weight" in weights
        guess, foresight = "guess_2.weight" in weights, "move_3.weight" in weights
        depth = next(each for each in count(1) if f"state_{3 + each}.weight" not in weights)
        history = inputs > features.state_size
        return cls(width, history, critic, guess, depth, layer_norm, by_seat, foresight)

    def layers(self, features: Features) -> dict[str, tuple[int, int]]:
        """Each layer's inputs and outputs. The actor's come first."""
        half, quarter = self.width // 2, self.width // 4
        # With foresight there is far more to learn of each move.
        wide, keys = (self.width, half) if self.foresight else (self.width * 3 // 8, quarter)
        states = features.state_size + self.history * features.history_size
        layers = self._trunk("state", states) | {
            "context": (half, wide),
            "move_1": (features.move_size, wide),
            "move_2": (wide, keys),
            "query": (half, keys),
        }
        if self.foresight:
            layers |= {"move_3": (keys, keys), "foresight_1": (keys, 1)}
        if self.critic and self.by_seat:
            layers |= {
                "table": (features.hidden_size - features.seats * features.seat_size, half),
                "seat_1": (features.seat_size, half),
                "seat_2": (half, quarter),
                **dict.fromkeys(self.rings, (features.seats * quarter, quarter)),
                "value": (quarter, 1),
            }
        elif self.critic:
            layers |= self._trunk("critic", features.state_size + features.hidden_size)
            layers |= {"value": (half, features.seats)}
        if self.guess:
            layers |= {"guess_1": (half, half), "guess_2": (half, features.hidden_size)}
        return layers

    @property
    def rings(self) -> list[str]:
        """The layers in which each seat reads all the seats, from its own on around the table."""
        return [f"{_RING}{number + 1}" for number in range(self.depth)]

    def _trunk(self, name: str, inputs: int) -> dict[str, tuple[int, int]]:
        half = self.width // 2
        sizes = [(inputs, self.width), (self.width, half), *[(half, half)] * self.depth]
        return {f"{name}_{number}": size for number, size in enumerate(sizes, 1)}


class Network(Protocol):
    """What the forward pass below runs on: NumPy arrays in play, and torch tensors in training."""

    @property
    def shape(self) -> Shape: ...

    @property
    def features(self) -> Features: ...

    def join(self, parts: list[Any], axis: int) -> Any: ...

    def linear(self, name: str, inputs: Any) -> Any: ...

    def activate(self, inputs: Any) -> Any: ...


class Scored(NamedTuple):
    logits: Any  # (moves,)
    keys: Any  # (moves, units) what the actor makes of each move


def summarise(network: Network, states: Any) -> Any:
    return _trunk(network, "state", network.linear("state_1", states))


def score(network: Network, summary: Any, moves: Any, spread: Callable[[Any], Any]) -> Scored:
    """`spread` repeats each position's row for all of its moves."""
    joined = network.linear("move_1", moves)
    joined += spread(network.linear("context", summary))
    keys = network.activate(network.linear("move_2", network.activate(joined)))
    if network.shape.foresight:
        keys = keys + network.activate(network.linear("move_3", keys))
    return Scored((keys * spread(network.linear("query", summary))).sum(1), keys)


def estimate(network: Network, states: Any, hidden: Any, opponents: Any = None) -> Any:
    """Every seat's expected reward over its scale, starting with the mover's.

    `opponents` is a bias that tells who sits at the table, if that is not the network itself.
    A critic by seat needs no `states`.
    """
    if network.shape.by_seat:
        return _estimate_by_seat(network, hidden, opponents)
    whole = network.join([states[:, : network.features.state_size], hidden], 1)  # with no history
    first = network.linear("critic_1", whole)
    if opponents is not None:
        first += opponents
    return network.linear("value", _trunk(network, "critic", first))


def _estimate_by_seat(network: Network, hidden: Any, opponents: Any) -> Any:
    """The same weights serve every seat, so each position teaches them several times over."""
    games, seats, size = len(hidden), network.features.seats, network.features.seat_size
    shared = network.linear("table", hidden[:, seats * size :])
    if opponents is not None:
        shared += opponents
    first = network.linear("seat_1", hidden[:, : seats * size].reshape(-1, size))
    first = first.reshape(games, seats, -1) + shared[:, None]
    stream = network.activate(first.reshape(games * seats, -1))
    stream = network.activate(network.linear("seat_2", stream))
    for ring in network.shape.rings:
        mixed = network.linear(ring, stream.reshape(games, -1))
        stream = stream + network.activate(mixed.reshape(stream.shape))
    values = network.linear("value", stream).reshape(games, seats)
    return values - values.mean(1)[:, None]  # as the payoffs sum to zero


def untied(network: Network, name: str, weight: Any, bias: Any) -> tuple[Any, Any]:
    """A layer's weights as they apply. A ring stores one seat's, and each gets them turned."""
    if not name.startswith(_RING):
        return weight, bias
    units, inputs = weight.shape
    twice = network.join([weight, weight], 1)
    turned = [twice[:, start : start + inputs] for start in range(inputs, 0, -units)]
    return network.join(turned, 0), network.join([bias] * len(turned), 0)


def guess(network: Network, summary: Any) -> Any:
    """Dot this with a deal's hidden features to get the deal's log-likelihood."""
    return network.linear("guess_2", network.activate(network.linear("guess_1", summary)))


def _trunk(network: Network, name: str, first: Any) -> Any:
    stream = network.activate(network.linear(f"{name}_2", network.activate(first)))
    for number in range(3, 3 + network.shape.depth):
        stream = stream + network.activate(network.linear(f"{name}_{number}", stream))
    return stream


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    weights: Mapping[str, Floats]  # "<layer>.weight" (outputs, inputs) and "<layer>.bias"
    features: Features
    learned_rules: tuple[Any, ...] | None = None  # the rules that it trained under, if known
    layer_norm: bool = False

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        legal = view.legal
        moves = legal.moves[legal.offsets[:-1]]
        if len(legal.moves) == len(moves):
            return moves
        free = where_true(legal.counts > 1)  # a forced turn needs no thought
        for start in range(0, len(free), GAMES_AT_ONCE):
            rows = free[start : start + GAMES_AT_ONCE]
            part = view if len(rows) == len(view) else view[rows]
            inputs = self.read(part)
            scores = self.scores(inputs)
            if self.features.stochastic:
                scores += rng.gumbel(size=len(scores))  # the best noisy score is a softmax sample
            options = inputs.options
            best = options.moves[scores.argmax()] if len(rows) == 1 else options.best(scores)
            moves[rows] = self.features.to_moves(part, np.atleast_1d(best))
        return moves

    @property
    def mix(self) -> Callable[[View], tuple[Ints, Floats]] | None:
        """A network that samples its moves states their probabilities."""
        return self._mix if self.features.stochastic else None

    def _mix(self, view: View) -> tuple[Ints, Floats]:
        options, log_probs = self.scored_options(view)
        rows = options.rows
        places = rows, np.arange(len(rows)) - options.offsets[rows]
        shape = len(view), options.counts.max()
        moves, probabilities = np.zeros(shape, np.int64), np.zeros(shape)
        moves[places] = self.features.to_moves(view[rows], options.moves)
        probabilities[places] = np.exp(log_probs, dtype=np.float64)
        return moves, probabilities

    def __getstate__(self) -> dict[str, Any]:
        return {name: each for name, each in vars(self).items() if name != "_layers"}  # a copy

    @cached_property
    def shape(self) -> Shape:
        return Shape.of(self.weights, self.features, self.layer_norm)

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
        spread = methodcaller("repeat", options.counts, 0)
        scores: Floats = score(self, summarise(self, states), moves, spread).logits
        return scores

    def critic_states(self, view: View) -> Floats:
        """As many of the states' columns as `values` needs."""
        if self.shape.by_seat:
            return np.zeros((len(view), 0), np.float32)
        return self.features.states(view)

    def values(self, states: Floats, hidden: Floats, opponents: Floats | None = None) -> Floats:
        """See `estimate`. An agent may ask only about hidden cards that it has imagined."""
        values = np.empty((len(states), self.features.seats), np.float32)
        for start in range(0, len(states), GAMES_AT_ONCE):
            rows = slice(start, start + GAMES_AT_ONCE)
            values[rows] = estimate(self, states[rows], hidden[rows], opponents)
        return values

    def guesses(self, states: Floats) -> Floats:
        """See `guess`."""
        guesses: Floats = guess(self, summarise(self, states))
        return guesses

    def linear(self, name: str, inputs: Floats) -> Floats:
        matrix, bias = self._layers[name]
        outputs = inputs @ matrix
        _add_to_rows(outputs, bias)
        return outputs

    def join(self, parts: list[Floats], axis: int) -> Floats:
        return np.concatenate(parts, axis)

    def activate(self, inputs: Floats) -> Floats:
        """In place."""
        _activate_rows(inputs, self.layer_norm)
        return inputs

    @cached_property
    def _layers(self) -> dict[str, tuple[Floats, Floats]]:
        """With a row for each input, the product of a few rows takes half the time."""
        layers = {
            name: untied(self, name, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])
            for name in self.shape.layers(self.features)
        }
        return {name: (weight.T.copy(), bias) for name, (weight, bias) in layers.items()}


# NumPy takes several times as long over these two, as the rows are short.
@compiled
def _add_to_rows(matrix: Floats, bias: Floats) -> None:
    for row in range(len(matrix)):
        for column in range(min(matrix.shape[1], len(bias))):
            matrix[row, column] += bias[column]


@fast_math
def _activate_rows(matrix: Floats, layer_norm: bool) -> None:
    zero, width = np.float32(0), np.float32(matrix.shape[1])
    for row in range(len(matrix)):
        mean, scale = zero, np.float32(1)
        if layer_norm:
            squares = zero
            for column in range(matrix.shape[1]):
                mean += matrix[row, column]
            mean /= width
            for column in range(matrix.shape[1]):
                squares += (matrix[row, column] - mean) * (matrix[row, column] - mean)
            scale /= np.sqrt(squares / width + np.float32(LAYER_NORM_EPSILON))
        for column in range(matrix.shape[1]):
            matrix[row, column] = max((matrix[row, column] - mean) * scale, zero)
