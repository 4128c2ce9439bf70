"""Prices moves by play-outs: make the move in a copy of a game, play on, and take the payoff.

Advice, review, search, studies and training all stand on `play_out`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.arrays import Bools, Floats, Ints, rotated, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.players import Player, play_on, take_turns
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError

_GAMES_AT_ONCE = 4096  # bounds the memory, however many moves are priced


@dataclass(frozen=True)
class Critic:
    """A network's value head, which cuts a play-out short. It sees all of a game's cards."""

    game: Game
    network: NetworkPolicy
    turns: int = 0  # how many are played after the priced move before the critic is asked
    unreliable: Callable[[Any], Bools] | None = None  # flags a view's games that must play on

    def can_value(self, view: View) -> Bools:
        """It was trained on choices only, so it cannot value a forced turn."""
        is_choice: Bools = view.legal.counts > 1
        return is_choice if self.unreliable is None else is_choice & ~self.unreliable(view)

    def values(self, engine: Engine[Any, Any], games: Ints) -> Floats:
        """(games, seats): each seat's expected payoff in these running games."""
        features, players = self.network.features, engine.rules.players
        view = engine.view(games, history=False)
        hidden = features.hidden(view, features.secrets(engine, games))
        from_mover = self.network.values(self.network.critic_states(view), hidden)
        scale = features.reward_scale(self.game, engine.rules)
        values: Floats = scale * rotated(from_mover[:, :players], -view.seat)
        return values


def play_out(
    engine: Engine[Any, Any], games: Ints, moves: Ints, player: Player, critic: Critic | None = None
) -> Floats:
    """The mover's payoff after each of `moves` in each of `games`, which may repeat.

    `player` plays on in every seat: to the end, or until `critic` takes over. `engine` is left as
    it was.
    """
    payoffs = np.zeros(len(games))
    for start in range(0, len(games), _GAMES_AT_ONCE):
        part = slice(start, start + _GAMES_AT_ONCE)
        copies = engine.copy(games[part])
        movers = copies.seat
        copies.advance(moves[part])
        payoffs[part] = _payoffs(copies, player, critic)[np.arange(len(copies)), movers]
    return payoffs


def _payoffs(engine: Engine[Any, Any], player: Player, critic: Critic | None) -> Floats:
    """(games, seats), after playing on in `engine` itself."""
    payoffs = np.zeros((len(engine), engine.rules.players))
    if critic is None:
        play_on(engine, [player], np.zeros(payoffs.shape, np.int64), np.arange(len(engine)))
    else:
        _play_until(critic, engine, player)
        if len(running := where_true(~engine.done)):
            payoffs[running] = critic.values(engine, running)
    outcome = engine.outcome()
    payoffs[outcome.games] = outcome.payoffs
    return payoffs


def _play_until(critic: Critic, engine: Engine[Any, Any], player: Player) -> None:
    playing, turns = np.arange(len(engine)), 0
    while len(playing := playing[~engine.done[playing]]):
        if turns >= critic.turns:
            playing = playing[~critic.can_value(engine.view(playing, history=False))]
        if len(playing):
            take_turns(engine, player, playing)
        turns += 1


@dataclass(frozen=True, eq=False)
class Guesses:
    """Weighted guesses at the hidden cards of some positions, each as a game to play on."""

    engine: Engine[Any, Any]  # (positions * guesses,) each position's guesses lie together
    weights: Floats  # (positions, guesses), and each row sums to 1

    @classmethod
    def uniform(cls, game: Game, view: View, count: int, seed: int = 0) -> Self:
        """`count` guesses for each row of the view, in any game that has `imagine`."""
        if (imagine := getattr(game.engine, "imagine", None)) is None:
            raise InputError(f"{game.name} has no `imagine`, so its hidden cards cannot be guessed")
        engine = imagine(view[np.arange(len(view)).repeat(count)], seed=seed)
        return cls(engine, np.full((len(view), count), 1 / count))

    @property
    def effective_counts(self) -> Floats:
        """(positions,): how many equally weighted guesses would be as precise."""
        counts: Floats = 1 / np.vecdot(self.weights, self.weights)
        return counts

    def pooled(self) -> Self:
        """As guesses at one position, for a view whose rows were such guesses themselves."""
        return type(self)(self.engine, self.weights.reshape(1, -1) / len(self.weights))


@dataclass(frozen=True, eq=False)
class Prices:
    """What each move came to in each guess at the hidden cards."""

    payoffs: Floats  # (moves, guesses)
    weights: Floats  # (moves, guesses), and each row sums to 1

    @property
    def values(self) -> Floats:
        """(moves,): the weighted means, rounded so that a sure payoff stays whole."""
        values: Floats = np.average(self.payoffs, axis=1, weights=self.weights).round(9)
        return values

    @property
    def errors(self) -> Floats:
        """(moves, guesses): what each guess adds to a value's error.

        A row's norm is the standard error of a value. The norm of a difference of two rows is that
        of the gap between two moves of one position.
        """
        errors: Floats = self.weights * (self.payoffs - self.values[:, None])
        return errors


def price_moves(
    guesses: Guesses, moves: LegalMoves, player: Player, critic: Critic | None = None
) -> Prices:
    """Plays out some or all of each position's legal moves, all of them in the same guesses."""
    count, positions = guesses.weights.shape[1], moves.rows
    games = (count * positions[:, None] + np.arange(count)).ravel()
    payoffs = play_out(guesses.engine, games, moves.moves.repeat(count), player, critic)
    return Prices(payoffs.reshape(-1, count), guesses.weights[positions])
