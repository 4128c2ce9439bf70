"""What a move-scoring network reads. Training and play share these, so they cannot drift apart."""

from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np

from cardhall.agents.catalog import shelf
from cardhall.envs.arrays import Floats, Ints
from cardhall.envs.registry import Game


class Features(Protocol):
    """Made from the default observation and action ids alone, since SB3 passes nothing else."""

    version: int  # saved with an agent; a change of features needs a new one
    state_size: int
    move_size: int
    hidden_size: int
    seats: int  # the most that a table has
    mixes: bool  # whether a trained agent samples its moves, rather than play its favourite

    def __call__(self, observations: Floats, rows: Ints, actions: Ints) -> tuple[Floats, Floats]:
        """float32 features of each observation, and of each action in the observation `rows`."""

    def hidden(self, engine: Any, games: Ints) -> Floats:
        """What a critic may know beyond the observation of the seat to move."""


class PlainFeatures:
    """For a game without features of its own: the observation, and which action it is."""

    version = 1
    mixes = True

    def __init__(self, game: Game) -> None:
        encoding = game.configure()
        self.state_size, self.move_size = encoding.layout.size, encoding.action_count
        self.hidden_size, self.seats = 0, encoding.rules.players

    def __call__(self, observations: Floats, rows: Ints, actions: Ints) -> tuple[Floats, Floats]:
        return observations, one_hot(actions, self.move_size)

    def hidden(self, engine: Any, games: Ints) -> Floats:
        return np.zeros((len(games), 0), np.float32)


def features_of(game: Game) -> Features:
    features: Features = resolve_name(shelf(game).features)(game)
    return features


def one_hot(values: Ints, size: int) -> Floats:
    flags: Floats = (values[:, None] == np.arange(size)).astype(np.float32)
    return flags


def side_by_side(*columns: np.ndarray) -> Floats:
    """Vectors and matrices with a row each, as the columns of one float32 matrix."""
    matrices = [each[:, None] if each.ndim == 1 else each for each in columns]
    return np.concatenate(matrices, axis=1, dtype=np.float32, casting="unsafe")
