"""The features that our own networks read, for anyone's network that scores each legal move."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardhall.agents.agent import Agent
from cardhall.agents.features import Columns, features_of
from cardhall.envs.adapters.collector import padded_runs
from cardhall.envs.core.arrays import Floats, Ints, as_array
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, brief, one_of, whole_number


@dataclass(frozen=True, eq=False)
class Choices:
    """Some positions and their legal moves, as float32 features. A game's moves lie together."""

    states: Floats  # (games, state_size)
    moves: Floats  # (all legal moves, move_size)
    actions: Ints  # (all legal moves,) their ids, ascending within a game
    offsets: Ints  # (games + 1,) game `i` has `moves[offsets[i]:offsets[i + 1]]`

    def __len__(self) -> int:
        return len(self.states)

    @cached_property
    def rows(self) -> Ints:
        """The game of each move."""
        return LegalMoves(self.actions, self.offsets).rows

    @cached_property
    def legal_actions(self) -> Ints:
        """(games, most) ids, and then -1."""
        return self.padded(self.actions, NO_MOVE)

    @cached_property
    def padded_moves(self) -> Floats:
        """(games, most, move_size), in the order of `legal_actions`, and then zeros."""
        return self.padded(self.moves)

    def padded(self, values: ArrayLike, fill: float = 0) -> NDArray[Any]:
        """A row for each move, as (games, most, ...)."""
        return padded_runs(values, self.offsets, fill)

    def best(self, scores: Any) -> Ints:
        """For each game, which of all the moves scores highest: an index into `actions`.

        `scores` has one number for each move, or the shape of `legal_actions`.
        """
        scores = as_array(scores)
        if scores.ndim == 2 and scores.shape == self.legal_actions.shape:
            scores = scores[self.legal_actions != NO_MOVE]
        return LegalMoves(np.arange(len(self.actions)), self.offsets).best(scores)


class MoveFeatures:
    """Call it on a view of seats that are to move. `options` are those of the env.

    `history=True` adds what the order of the past moves tells. A `version`, by default the newest,
    never changes its meaning, so save it with a network.
    """

    def __init__(
        self, game: str | Game, version: int | None = None, history: bool = False, **options: Any
    ) -> None:
        one_of("history", history, [False, True])
        self.game = find_game(game)
        self._encoding = self.game.configure(**options)
        self._features = features = features_of(self.game)
        version = features.version if version is None else version
        self.version = whole_number("version", version, 1, features.version)
        self.history = bool(history)
        sizes = features.state_size, features.history_size, features.move_size, features.hidden_size
        columns = features.older_versions.get(self.version, Columns(*map(np.arange, sizes)))
        past = features.state_size + columns.history
        self._state_columns = np.append(columns.state, past) if history else columns.state
        self._move_columns = columns.move
        self.state_size, self.move_size = len(self._state_columns), len(columns.move)

    def __call__(self, view: View) -> Choices:
        if not isinstance(view, View) or type(view.rules) is not type(self._encoding.rules):
            raise InputError(f"expected a view of {self.game.name}, not {brief(view)}")
        if not view.to_move.all():
            raise InputError(f"no seat is to move in row {view.to_move.argmin()} of the view")
        if self.history:
            view.require_history()
        options, states, moves = self._features.of_view(view, self.history)
        rows, encoding = options.rows, self._encoding_for(view)
        by_move = view[rows]
        actions = encoding.to_actions(by_move, self._features.to_moves(by_move, options.moves))
        order = np.argsort(rows * encoding.action_count + actions, kind="stable")
        states = states.take(self._state_columns, axis=1)
        moves = moves[order].take(self._move_columns, axis=1)
        return Choices(states, moves, actions[order].astype(np.int64), options.offsets)

    def agent(
        self,
        score: Callable[[Choices], Any],
        name: str | None = None,
        seed: int | None = None,
        sample: bool = False,
    ) -> Agent:
        """An agent that plays the best move by `score(choices)`, or samples from their softmax."""
        if not callable(score):
            raise InputError(f"expected a function of the choices, not {brief(score)}")

        def policy(view: View, rng: np.random.Generator) -> Ints:
            choices = self(view)
            scores = as_array(score(choices))
            best = choices.best(scores + rng.gumbel(size=scores.shape) if sample else scores)
            return self._encoding_for(view).to_moves(view, choices.actions[best])

        return Agent.made_from(score, policy, name, seed, self.game.name)

    def _encoding_for(self, view: View) -> Encoding[Any]:
        own = self._encoding
        return own if view.rules == own.rules else replace(own, rules=view.rules)
