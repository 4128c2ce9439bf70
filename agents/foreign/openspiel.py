"""Agents that are OpenSpiel's policies and bots."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import TurnError, name_of
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief, needs_extra


def from_openspiel(
    game: str | Game, player: Any, name: str | None = None, seed: int | None = None, **options: Any
) -> Agent:
    """An agent from an OpenSpiel policy or bot, or from a function `(game, seat)` that makes one.

    It is shown states whose hidden cards are drawn anew. `options` are its game's parameters.
    """
    with needs_extra("openspiel", "an OpenSpiel agent"):
        from cardhall.envs.adapters import openspiel

    game = find_game(game)
    if not (_plays(player) or callable(player)):
        raise InputError(f"expected a policy, a bot or a function that makes one: {brief(player)}")
    own = getattr(player, "game", None)
    if own is not None and not (isinstance(own, openspiel.Game) and own.game is game):
        raise InputError(f"that policy is for {own}, and not for {game.name}")
    loaded = openspiel.load(game, **options) if own is None else own
    name = name or getattr(player, "__name__", None) or name_of(player)
    return Agent(_OpenSpielPolicy(player, loaded), name, seed, game.name)


@dataclass(frozen=True)
class _OpenSpielPolicy:
    player: Any
    game: Any  # as OpenSpiel has loaded it

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        game = self._game_for(view.rules)
        seats = np.unique(view.seat).tolist()
        players = {
            seat: self.player if _plays(self.player) else self.player(game, seat) for seat in seats
        }
        actions = np.zeros(len(view), np.int64)
        for row, seat in enumerate(view.seat.tolist()):
            try:
                state = game.imagine(view, int(rng.integers(2**63)), row)
                actions[row] = _action_of(players[seat], state, rng)
            except Exception as error:
                raise TurnError(row) from error
        moves: Ints = game.encoding.to_moves(view, actions)
        return moves

    def _game_for(self, rules: Any) -> Any:
        """A function makes its bots for the rules of the match. A finished one has its own."""
        if rules == self.game.encoding.rules:
            return self.game
        if _plays(self.player):
            raise InputError(f"it plays under {self.game.encoding.rules}, not {rules}")
        return self.game.under(rules)


def _plays(player: Any) -> bool:
    methods = ("action_probabilities", "step")
    return not isinstance(player, type) and any(hasattr(player, name) for name in methods)


def _action_of(player: Any, state: Any, rng: np.random.Generator) -> int:
    legal = state.legal_actions()
    if hasattr(player, "action_probabilities"):
        actions, chances = zip(*dict(player.action_probabilities(state)).items(), strict=True)
        action = rng.choice(actions, p=np.divide(chances, np.sum(chances, dtype=np.float64)))
    else:
        with contextlib.suppress(RuntimeError):  # as a bot that keeps no state says it has none
            player.restart_at(state)
        action = player.step(state)
    if action not in legal:
        raise IllegalMoveError(f"action {action} is not among the state's legal actions")
    return int(action)
