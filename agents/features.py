"""What a move-scoring network reads. Training and play share these, so they cannot drift apart."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game


class Inputs(NamedTuple):
    options: LegalMoves  # what there is to choose from; `Features.to_moves` makes them moves
    states: Floats  # (games, state_size)
    moves: Floats  # (all options, move_size)


class Columns(NamedTuple):
    """Which of today's columns an older version had, for each kind of input."""

    state: Ints
    history: Ints
    move: Ints
    hidden: Ints


class Features:
    """The observation, and which action it is. A game may have a subclass that says more.

    All features are float32, and none depends on the rules that `game` has by default.
    """

    version = 1  # saved with an agent
    older_versions: Mapping[int, Columns] = MappingProxyType({})
    history_size = hidden_size = 0
    # If `hidden` tells the whole position: so many columns for each seat, and then shared ones.
    seat_size = 0
    mix_size = 0  # a state's last columns, which are zero unless self-play puts `mixes` there
    all_rules: tuple[dict[str, Any], ...] = ()  # a mix to train on, if the features tell the rules
    stochastic = True  # whether a trained agent samples its moves, rather than play its favourite

    def __init__(self, game: Game) -> None:
        self._encoding = encoding = game.configure()
        self.state_size, self.move_size = encoding.layout.size, encoding.action_count
        self.seats: int = encoding.rules.players  # the most that a table has

    def under(self, rules: Any) -> Self:
        """The same features, for observations and action ids that were made under `rules`."""
        return self

    def of_observations(
        self, observations: Floats, rows: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        """Of each observation, and of each action in the observation `rows`: all that SB3 has."""
        return observations, side_by_side(one_hot(actions, self.move_size))

    def of_view(self, view: Any, history: bool | Bools = False) -> Inputs:
        """The same features, for every option of the seats to move.

        With `history`, a state ends with what the order of the past moves adds. Flags say in which
        games that order is known.
        """
        encoding = replace(self._encoding, rules=view.rules)
        rows, actions = legal_actions(encoding.mask(view))
        options = LegalMoves.from_rows(rows, actions, len(view))
        return Inputs(options, *self.of_observations(encoding.observe(view), rows, actions))

    def states(self, view: Any) -> Floats:
        """Those of `of_view` alone, with no history."""
        return self.of_view(view).states

    def mixes(self, view: Any, log_probs: Callable[[Inputs], Floats]) -> Floats:
        """(games, mix_size): how a policy plays this round in the other seat, if that is public."""
        return np.zeros((len(view), 0), np.float32)

    def to_moves(self, view: Any, options: Ints) -> Ints:
        return replace(self._encoding, rules=view.rules).to_moves(view, options)

    def secrets(self, engine: Any, games: Ints) -> Ints:
        """What the seats to move cannot see. A game that has any also has `Engine.imagine`."""
        return np.zeros((len(games), 0), np.int64)

    def hidden(self, view: Any, secrets: Ints) -> Floats:
        """What a critic reads of the secrets, be they real or imagined."""
        return np.zeros((len(view), 0), np.float32)

    def reward_scale(self, game: Game, rules: Any) -> float:
        """The unit in which a critic gives its values."""
        return game.encoding(rules).reward_scale


def features_of(game: Game) -> Features:
    features: Features = resolve_name(game.features)(game)
    return features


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


# Both of these lay their result out a column at a time, as NumPy is slow along short rows.
def one_hot(values: Ints | Floats, size: int) -> Bools:
    flags: Bools = (values == np.arange(size, dtype=values.dtype)[:, None]).T
    return flags


def side_by_side(*columns: np.ndarray) -> Floats:
    """Vectors and matrices with a row each, as the columns of one float32 matrix."""
    matrices = [each[None] if each.ndim == 1 else each.T for each in columns]
    joined = np.empty((sum(map(len, matrices)), len(columns[0])), np.float32)
    return np.concatenate(matrices, out=joined, casting="unsafe").T
