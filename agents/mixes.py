"""An agent's probability of each move, as stated or as sampled, and a test of what it states."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cardhall.agents.agent import Agent, uniform
from cardhall.agents.foreign.functions import attribute_of
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.players import AgentError, take_turns
from cardhall.envs.core.view import View

_FALSE_ALARMS = 1e-6  # the chance that an honest agent is ever accused in a match
_RATES = 4 * 0.5 ** np.arange(16)  # large ones catch gross deviations soon, small ones slight ones
_ROUNDING = 1e-3


def stated_chances(agent: Agent, view: View) -> Floats | None:
    """A chance for each of `view.legal.moves`, if the agent states its mix or is `random`."""
    legal = view.legal
    if agent.policy is uniform:
        return 1 / legal.counts.repeat(legal.counts)
    if (mix_of := attribute_of(agent.policy, "mix")) is None:
        return None
    try:
        mix = mix_of(view)
        moves, chances = mix if isinstance(mix, tuple) else (mix.moves, mix.chances)
        moves, chances = np.broadcast_arrays(moves, np.asarray(chances, np.float64))
    except (Exception, SystemExit) as error:
        raise AgentError(f"the mix of agent {agent.name!r} raised {error!r}") from error
    is_table = moves.ndim == 2 and len(moves) == len(view) and moves.dtype.kind in "iu"
    if not (is_table and (chances >= 0).all() and np.allclose(chances.sum(1), 1, atol=_ROUNDING)):
        raise AgentError(
            f"the mix of agent {agent.name!r} must have a row of moves for each game, "
            "and a row of their chances that adds up to 1"
        )
    rows, columns = chances.nonzero()
    wanted, listed = _keys(rows, moves[rows, columns]), _keys(legal.rows, legal.moves)
    places = listed.searchsorted(wanted).clip(max=len(listed) - 1)
    if (listed[places] != wanted).any():
        raise AgentError(f"the mix of agent {agent.name!r} gives a chance to an illegal move")
    shares = chances[rows, columns] / chances.sum(axis=1)[rows]
    return np.bincount(places, shares, len(listed)).astype(np.float64, copy=False)


def _keys(rows: Ints, moves: Ints) -> Ints:
    keys: Ints = (rows.astype(np.int64) << 32) + moves.astype(np.int64).clip(-1, 2**31)
    return keys


def sampled_chances(agent: Agent, engine: Engine[Any, Any], moves: Ints) -> Floats:
    """The share of games in which it picks each of `moves`, the legal ones in all of them.

    Its moves are played in `engine`.
    """
    listener = _Listener(agent)
    take_turns(engine, listener, np.arange(len(engine)))
    return np.bincount(moves.searchsorted(listener.moves), minlength=len(moves)) / len(engine)


class _Listener:
    """Notes an agent's moves, which `take_turns` checks and plays."""

    def __init__(self, agent: Agent) -> None:
        self.name = agent.name
        self._agent = agent

    def choose(self, view: View) -> Any:
        self.moves = self._agent.choose(view)
        return self.moves


@dataclass(frozen=True, eq=False)
class Draws:
    """One move in each of some games, among the moves that it was drawn from."""

    rows: Ints  # (candidates,) the game of each
    moves: Ints  # (candidates,)
    chances: Floats  # (candidates,)
    played: Ints  # (games,) indices of candidates

    @classmethod
    def of(cls, view: View, moves: Ints, lineup: list[Agent]) -> Self:
        """An agent with no mix() method counts as having been sure of its move."""
        legal, rows = view.legal, view.legal.rows
        played = legal.moves == moves[rows]
        chances = played.astype(np.float64)
        for seat in np.unique(view.seat).tolist():
            own = view.seat == seat
            if (stated := stated_chances(lineup[seat], view[own])) is not None:
                chances[own[rows]] = stated
        if len(wrong := np.flatnonzero(chances[played] == 0)):
            row = int(wrong[0])
            raise AgentError(
                f"agent {lineup[view.seat[row]].name!r} does not follow the mix that it states: "
                f"it played {view.move_text(int(moves[row]))}, which has no chance in that mix, "
                f"at {view.readable(row)}"
            )
        kept = chances > 0
        return cls(rows[kept], legal.moves[kept], chances[kept], np.flatnonzero(played[kept]))

    def mean(self, values: Floats) -> Floats:
        """(games,): what each game's mix leads one to expect of the candidates' `values`."""
        return np.bincount(self.rows, self.chances * values).astype(np.float64, copy=False)

    def surprise(self, values: Floats) -> Floats:
        """(games,): by how much the played move's value exceeds what its mix led one to expect."""
        return values[self.played] - self.mean(values)

    def evidence(self, *traits: Floats) -> Floats:
        """(games, traits + 2, 2): the surprise in each trait of a move, and its variance.

        A trait runs from 0 to 1. A move's chance, and its place among the candidates, are added.
        """
        places = self.chances.cumsum() - self.chances / 2 - self.rows
        pairs = [
            (self.surprise(values), self.mean(values**2) - self.mean(values) ** 2)
            for values in (self.chances, places, *traits)
        ]
        return np.moveaxis(np.array(pairs), -1, 0)


def require_followed(name: str, evidence: Floats) -> None:
    """From the sum of `Draws.evidence` over all of an agent's moves so far, however often asked.

    If the agent follows its mix, each exp(rate * surprise - (e^rate - 1 - rate) * variance) is a
    supermartingale (Freedman, 1975), so it ever exceeds x with a chance of at most 1 / x.
    """
    surprises, variances = evidence.reshape(-1, 2).T[..., None]
    log_ratios = _RATES * abs(surprises) - (np.expm1(_RATES) - _RATES) * variances
    if log_ratios.max() > np.log(2 * log_ratios.size / _FALSE_ALARMS):
        raise AgentError(
            f"agent {name!r} does not follow the mix that it states: its moves would stray this "
            f"far from it in fewer than one of {1 / _FALSE_ALARMS:,.0f} matches"
        )
