"""An agent's exact exploitability, on games small enough to walk through."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cardhall.agents.big_small.solver import exact
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Positions,
    Turns,
    batches,
    starts,
)
from cardhall.agents.big_small.solver.replies import best_replies, reachable
from cardhall.agents.big_small.solver.rounds import before_turning, games_of, successors
from cardhall.envs.big_small import Position, Rules
from cardhall.envs.big_small.position import read_position
from cardhall.envs.core.arrays import Floats
from cardhall.support.errors import InputError
from cardhall.train.big_small.opponent import Opponent

__all__ = ["Exploitability", "exploitability"]

# Only what the agent's own moves can reach is walked, and in parts, so this is above the solver's.
MAX_SIZE = 1_000_000_000
_CHIPS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Exploitability:
    """What the best response to an agent scores: wins minus losses, per game."""

    contesting_first: float
    betting_first: float
    exact: bool  # otherwise the agent's chances were estimated from samples

    @property
    def mean(self) -> float:
        """The exploitability. The worth of going first cancels, so equilibrium play has 0."""
        return (self.contesting_first + self.betting_first) / 2


def exploitability(
    agent: Any, rules: Rules, position: Position | None = None, samples: int = 100, seed: int = 0
) -> Exploitability:
    """The best response from the opening, or from `position`, in both seats.

    `agent` is anything that `load` takes. One that does not state its chances is asked
    `samples` times in every position.
    """
    given = None if position is None else read_position(position, rules)
    start = Positions.opening(rules) if given is None else Positions.of(given)
    if (size := exact.size(start)[0]) > MAX_SIZE:
        instead = "play a response instead, with --search --games 500 or with --minutes 30"
        raise InputError(
            f"too large for an exact best response: its size is {size:.1e}, and the limit is "
            f"{MAX_SIZE:.1e}; {instead if shipped_values(rules) else 'start from a later position'}"
        )
    opponent = Opponent(agent, rules, samples, seed)
    turns = start.turn_each()[0] if given is None else Turns.of(given)
    first, second = (float(_turned(role, opponent, turns).mean()) for role in (CONTESTER, BETTOR))
    return Exploitability(first, -second, not opponent.estimated)


def _values(positions: Positions, role: int, opponent: Opponent) -> Floats:
    """To the Contester, when the response has `role` in this round."""
    if positions.rounds_left == 0:
        return exact.final_values(positions)
    return before_turning(positions, partial(_turned, role, opponent))


def _turned(role: int, opponent: Opponent, turns: Turns) -> Floats:
    """The same once the dealer's card is turned, in runs that fit in memory."""
    runs = batches(turns.positions.chips[:, BETTOR] + opponent.width, _CHIPS_AT_ONCE)
    return np.concatenate([_replied(turns[run], role, opponent) for run in runs])


def _replied(turns: Turns, role: int, opponent: Opponent) -> Floats:
    mix = opponent.mix_in(turns, 1 - role)
    after, card_starts = successors(turns, keep_all=turns.positions.rounds_left > 1)
    lengths = after.chips[:, CONTESTER] + 1
    games, firsts = games_of(turns, card_starts, np.full(lengths.sum(), -1.0)), starts(lengths)
    reached = reachable(games, mix.moves, mix.chances)
    reached[firsts] = False  # a Bettor left with no chips has lost
    places = np.flatnonzero(reached)
    rows = firsts.searchsorted(places, "right") - 1
    if len(places):
        following = after.with_stacks(rows, places - firsts[rows])
        games.following[places] = _values(following, 1 - role, opponent)
    return best_replies(games, role, mix)[0]
