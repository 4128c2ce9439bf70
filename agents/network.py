"""A network that scores each legal move, and the policy that plays by it. NumPy only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cardhall.agents.features import Features
from cardhall.envs.arrays import Floats, Ints, where_true
from cardhall.envs.encoding import Encoding
from cardhall.envs.engine import Engine
from cardhall.envs.legal import LegalMoves
from cardhall.envs.view import View

Layers = Callable[[str, Any], Any]  # applies the linear layer of that name


def layer_sizes(features: Features, width: int) -> dict[str, tuple[int, int]]:
    """Each layer's inputs and outputs."""
    half, third = width // 2, width // 3
    return {
        "state_1": (features.state_size, width),
        "state_2": (width, half),
        "context": (half, half),
        "move_1": (features.move_size, half),
        "move_2": (half, third),
        "score": (third, 1),
    }


def critic_sizes(features: Features, width: int) -> dict[str, tuple[int, int]]:
    return {
        "critic_1": (features.state_size + features.hidden_size, width),
        "critic_2": (width, width // 2),
        "critic_3": (width // 2, features.seats),
    }


# These three run on NumPy arrays in play and on torch tensors in training.
def summarise(layer: Layers, relu: Callable[[Any], Any], states: Any) -> Any:
    return relu(layer("state_2", relu(layer("state_1", states))))


def score(layer: Layers, relu: Callable[[Any], Any], summary: Any, moves: Any, rows: Any) -> Any:
    joined = relu(layer("move_1", moves) + layer("context", summary)[rows])
    return layer("score", relu(layer("move_2", joined)))[:, 0]


def judge(layer: Layers, relu: Callable[[Any], Any], whole: Any) -> Any:
    """Every seat's expected reward over its scale, starting with the mover's."""
    return layer("critic_3", relu(layer("critic_2", relu(layer("critic_1", whole)))))


def legal_actions(masks: np.ndarray) -> tuple[Ints, Ints]:
    """The row and action of every legal action; far quicker than a two-dimensional `nonzero`."""
    flags = (masks.view(np.bool_) if masks.itemsize == 1 else masks != 0).ravel()
    if len(flags) % 8:
        places = where_true(flags)
    else:  # a mask is nearly empty, so it pays to look at eight flags at a time first
        words = flags.view(np.int64)
        busy = where_true(words != 0)
        found = where_true(words[busy].view(np.bool_))
        places = busy[found >> 3] << 3 | found & 7
    rows = places // masks.shape[1]
    return rows, places - rows * masks.shape[1]


@dataclass(frozen=True, eq=False)
class NetworkPolicy:
    weights: Mapping[str, Floats]  # "<layer>.weight" (outputs, inputs) and "<layer>.bias"
    features: Features
    encoding: Encoding[Any]

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        actions, scores = self.scored_actions(view)
        if self.features.mixes:
            scores += rng.gumbel(size=len(scores))  # the best noisy score is a softmax sample
        return replace(self.encoding, rules=view.rules).to_moves(view, actions.best(scores))

    def scored_actions(self, view: View) -> tuple[LegalMoves, Floats]:
        """The legal action ids of the default action space, and the logit of each."""
        encoding = replace(self.encoding, rules=view.rules)
        rows, actions = legal_actions(encoding.mask(view))
        legal = LegalMoves.from_rows(rows, actions, len(view))
        scores = np.zeros(len(actions), np.float32)
        # A forced turn needs no thought.
        free = legal.counts > 1
        if free.any():
            open_moves = free[rows]
            renumbered = (free.cumsum() - 1)[rows[open_moves]]
            observations = encoding.observe(view)[free]
            scores[open_moves] = self._scores(observations, renumbered, actions[open_moves])
        return legal, scores

    def values(self, engine: Engine[Any, Any], games: Ints) -> Floats:
        """(games, seats) expected payoffs, from the critic that only self-play fits.

        It sees all the cards, so an agent may ask it only about games that it has imagined.
        """
        view, encoding = engine.view(games), replace(self.encoding, rules=engine.rules)
        states, _ = self.features(encoding.observe(view), games[:0], games[:0])
        values = judge(self._layer, _relu, np.hstack((states, self.features.hidden(engine, games))))
        places = (np.arange(engine.rules.players) - view.seat[:, None]) % engine.rules.players
        payoffs: Floats = np.take_along_axis(values, places, axis=1) * encoding.reward_scale
        return payoffs

    def _scores(self, observations: Floats, rows: Ints, actions: Ints) -> Floats:
        states, moves = self.features(observations, rows, actions)
        summary = summarise(self._layer, _relu, states)
        scores: Floats = score(self._layer, _relu, summary, moves, rows)
        return scores

    def _layer(self, name: str, inputs: Floats) -> Floats:
        outputs = inputs @ self.weights[f"{name}.weight"].T
        outputs += self.weights[f"{name}.bias"]
        return outputs


def _relu(values: Floats) -> Floats:
    return np.maximum(values, 0, out=values)
