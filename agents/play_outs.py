"""What any agent makes of one position: how often it picks each move, and what comes of each."""

from typing import Any

import numpy as np

from cardhall.agents.agent import Agent, agents_contained, refusals_named, seed_shared_generators
from cardhall.agents.foreign.functions import attribute_of
from cardhall.agents.stated_mixes import stated_chances
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.players import play_on, take_turns
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError

_PLAY_OUTS, _MOST_GUESSES, _FEWEST_GUESSES = 4000, 400, 4
_TIMES_ASKED = 256


def is_slow(agent: Agent) -> bool:
    return any(attribute_of(agent.policy, name) for name in ("games_at_once", "at_once"))


def chances_of(game: Game, agent: Agent, view: View) -> Floats:
    """For each legal move: its stated chance, or else how often it is chosen when asked."""
    moves = view.legal[0]
    engine = _imagined(game, view, 1 if is_slow(agent) else _TIMES_ASKED)
    listener = _Listener(agent)
    with agents_contained(), refusals_named([agent]):
        seed_shared_generators(0)
        take_turns(engine, listener, np.arange(len(engine)))
        if (stated := stated_chances(agent, view)) is not None:
            chances: Floats = stated.reshape(len(view), -1).mean(axis=0)
            return chances
    return np.bincount(moves.searchsorted(listener.moves), minlength=len(moves)) / len(engine)


def played_out(game: Game, agent: Agent, view: View) -> tuple[Floats, Floats]:
    """Each move's mean payoff if the agent plays on in all seats, and its error by guess.

    All moves meet the same guesses at the hidden cards, which are drawn uniformly.
    """
    moves = view.legal[0]
    guesses = int(np.clip(_PLAY_OUTS // len(moves), _FEWEST_GUESSES, _MOST_GUESSES))
    engine = _imagined(game, view, guesses).copy(np.tile(np.arange(guesses), len(moves)))
    games, seats = np.arange(len(engine)), engine.seat
    engine.advance(moves.repeat(guesses))
    with agents_contained(), refusals_named([agent]):
        seed_shared_generators(1)
        play_on(engine, [agent], np.zeros((len(engine), view.rules.players), np.int64), games)
    payoffs = engine.outcome().payoffs[games, seats].reshape(len(moves), guesses)
    values = payoffs.mean(axis=1)
    return values, (payoffs - values[:, None]) / guesses


def _imagined(game: Game, view: View, guesses: int) -> Engine[Any, Any]:
    if (imagine := getattr(game.engine, "imagine", None)) is None:
        raise InputError(f"{game.name} has no `imagine`, so its hidden cards cannot be guessed")
    engine: Engine[Any, Any] = imagine(view[np.arange(guesses) % len(view)], seed=0)
    return engine


class _Listener:
    """Notes an agent's moves, which `take_turns` checks and plays."""

    def __init__(self, agent: Agent) -> None:
        self.name = agent.name
        self._agent = agent

    def choose(self, view: View) -> Any:
        self.moves = self._agent.choose(view)
        return self.moves
