"""Agents that are OpenSpiel's policies and bots."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import TurnError
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.seeds import derive_seed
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
    if own is not None and own.changed(**options).encoding != own.encoding:
        raise InputError(f"that policy is for {own}, which contradicts {brief(options)}")
    loaded = openspiel.load(game, **options) if own is None else own
    return Agent.made_from(player, _OpenSpielPolicy(player, loaded, options), name, seed, game.name)


class _OpenSpielPolicy:
    """Keeps the bots that it makes, so that each goes on through its own random numbers."""

    def __init__(self, player: Any, game: Any, options: dict[str, Any]) -> None:
        self.player = player
        self.game = game  # as OpenSpiel has loaded it
        self.options = options
        self._seated: dict[tuple[Any, int], Any] = {}  # by rules and seat
        self._seed: int | None = None
        self._up_to_date: set[tuple[Any, int]] = set()  # those that the seed has reached

    def __getstate__(self) -> dict[str, Any]:
        """A `pyspiel.Bot` cannot be copied, so a copy makes its own."""
        import pyspiel

        seated = {key: bot for key, bot in self._seated.items() if not isinstance(bot, pyspiel.Bot)}
        return vars(self) | {"_seated": seated, "_up_to_date": self._up_to_date & seated.keys()}

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        game = self._game_for(view.rules)
        actions = np.zeros(len(view), np.int64)
        for row, seat in enumerate(view.seat.tolist()):
            try:
                state = game.imagine(view, int(rng.integers(2**63)), row)
                actions[row] = _action_of(self._player_for(game, seat), state, rng)
            except Exception as error:
                raise TurnError(row) from error
        moves: Ints = game.encoding.to_moves(view, actions)
        return moves

    def reseed(self, seed: int) -> None:
        self._seed = seed
        self._up_to_date = set()

    def _game_for(self, rules: Any) -> Any:
        """A function makes its bots for the rules of the match. A finished one has its own."""
        if rules == self.game.encoding.rules:
            return self.game
        game = self.game.changed(rules=rules)
        if _plays(self.player) or game.changed(**self.options).encoding != game.encoding:
            raise InputError(f"it plays under {self.game.encoding.rules}, not {rules}")
        return game

    def _player_for(self, game: Any, seat: int) -> Any:
        if (key := (game.encoding.rules, seat)) not in self._seated:
            self._seated[key] = self.player if _plays(self.player) else self.player(game, seat)
        if self._seed is not None and key not in self._up_to_date:
            for number, generator in enumerate(_generators_of(self._seated[key])):
                _set_seed(generator, derive_seed(self._seed, seat, number))
            self._up_to_date.add(key)
        return self._seated[key]


def _plays(player: Any) -> bool:
    methods = ("action_probabilities", "step")
    return not isinstance(player, type) and any(hasattr(player, name) for name in methods)


def _generators_of(bot: Any) -> Iterator[Any]:
    """Those that a Python bot holds, or that one of its parts does, such as its evaluator."""
    for part in (bot, *getattr(bot, "__dict__", {}).values()):
        for value in getattr(part, "__dict__", {}).values():
            if isinstance(value, np.random.RandomState | np.random.Generator | random.Random):
                yield value


def _set_seed(generator: Any, seed: int) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = type(generator.bit_generator)(seed).state
    else:
        generator.seed(seed % 2**32)


def _action_of(player: Any, state: Any, rng: np.random.Generator) -> int:
    legal = state.legal_actions()
    if hasattr(player, "action_probabilities"):
        actions, chances = zip(*dict(player.action_probabilities(state)).items(), strict=True)
        action = rng.choice(actions, p=np.divide(chances, np.sum(chances, dtype=np.float64)))
    else:
        action = _step(player, state)
    if action not in legal:
        raise IllegalMoveError(f"action {action} is not among the state's legal actions")
    return int(action)


def _step(bot: Any, state: Any) -> Any:
    import pyspiel

    with contextlib.suppress(RuntimeError):  # as a bot that keeps no state says it has none
        bot.restart_at(state)
    if isinstance(bot, pyspiel.MCTSBot | pyspiel.ISMCTSBot):
        return bot.step_with_policy(state)[1]  # `step` would copy our states without the GIL
    # With no action to choose from, a C++ bot of another seat would crash the process.
    if type(bot) is pyspiel.Bot and bot.provides_policy() and not bot.get_policy(state):
        raise InputError(
            f"the bot is not for seat {state.current_player()}; give a function (game, seat) that "
            "makes one for each seat"
        )
    return bot.step(state)
