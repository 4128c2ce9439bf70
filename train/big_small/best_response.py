"""An agent's exact exploitability, on games small enough to walk through."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import comb

from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Positions,
    Stages,
    batches,
    starts,
)
from cardhall.agents.big_small.solver.stage_games import before_turning, successors
from cardhall.agents.big_small.solver.strategies import best_replies, reachable
from cardhall.envs.big_small import Position, Rules
from cardhall.envs.big_small.position import read_position
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
from cardhall.support.errors import InputError
from cardhall.train.big_small.opponent import Opponent

__all__ = ["Exploitability", "exploitability"]

MAX_SIZE = 1_000_000_000
_CHIPS_AT_ONCE = 4_000_000
_LATE_STACKS = 20  # that count for each dealer card, with two rounds left
_CHIPS_PER_CARD = 50  # a Bettor's stack of this size doubles the cost of a card's payoffs


@dataclass(frozen=True)
class Exploitability:
    """What the best response to an agent scores: wins minus losses, per game."""

    contesting_first: float
    betting_first: float
    exact: bool  # otherwise the agent's probabilities were estimated from samples

    @property
    def mean(self) -> float:
        """The exploitability. The worth of going first cancels, so equilibrium play has 0."""
        return (self.contesting_first + self.betting_first) / 2


def exploitability(
    agent: Any, rules: Rules, position: Position | None = None, samples: int = 100, seed: int = 0
) -> Exploitability:
    """The best response from the opening, or from `position`, in both seats.

    `agent` is anything that `load` takes. One that does not state its strategy is asked
    `samples` times in every position.
    """
    given = None if position is None else read_position(position, rules)
    start = Positions.opening(rules) if given is None else Positions.of(given)
    if (size := _size(start)[0]) > MAX_SIZE:
        instead = "lower_bound takes any rules" if given is None else "start from a later position"
        raise InputError(
            f"too large for an exact best response: its size is {size:.1e}, and the limit is "
            f"{MAX_SIZE:.1e}; {instead}"
        )
    opponent = Opponent(agent, rules, samples, seed)
    stages = start.stages()[0] if given is None else Stages.of(given)
    first, second = (
        float(_stage_values(role, opponent, stages).mean()) for role in (CONTESTER, BETTOR)
    )
    return Exploitability(first, -second, not opponent.estimated)


def is_small(rules: Rules) -> bool:
    """Whether `exploitability` takes the whole game."""
    return bool(_size(Positions.opening(rules))[0] <= MAX_SIZE)


def _size(positions: Positions) -> Floats:
    """An estimate of the time and memory of a walk: the cards that can be played from here on."""
    hands, decks = bits.count(positions.hands).T, bits.count(positions.decks).T
    gains = positions.largest_gains().T
    stacks = positions.chips.T.astype(np.float64)
    choices, total = np.ones_like(stacks), np.zeros(len(positions))  # choices of stack
    for ahead in range(max(positions.rounds_left - 1, 1)):
        contester, bettor, played = ahead % 2, 1 - ahead % 2, np.array([[ahead + 1], [ahead]]) // 2
        card_states = (comb(hands, played) * comb(decks, played)).prod(axis=0)
        cards, dealt = (hands - played)[contester], (decks - played)[contester]
        if ahead and positions.rounds_left - ahead == 2:  # few of these differ
            cards, choices[contester] = 1, np.minimum(choices[contester], _LATE_STACKS * dealt)
        weight = 1 + stacks[bettor] / _CHIPS_PER_CARD
        total += card_states * choices.prod(axis=0) * cards * dealt * weight
        stacks[contester] += gains[contester]
        choices[contester] += gains[contester] * (ahead > 0)
        stacks[bettor] *= 2
        choices[bettor] = stacks[bettor]
    return total


def _values(positions: Positions, role: int, opponent: Opponent) -> Floats:
    """To the Contester, when the response has `role` in this round."""
    if positions.rounds_left == 0:
        lead = positions.chips[:, CONTESTER] - positions.chips[:, BETTOR]
        return np.asarray(np.sign(lead), np.float64)
    return before_turning(positions, partial(_stage_values, role, opponent))


def _stage_values(role: int, opponent: Opponent, stages: Stages) -> Floats:
    """The same once the dealer's card is turned, in runs that fit in memory."""
    runs = batches(stages.positions.chips[:, BETTOR] + opponent.width, _CHIPS_AT_ONCE)
    return np.concatenate([_replied(stages[run], role, opponent) for run in runs])


def _replied(stages: Stages, role: int, opponent: Opponent) -> Floats:
    mix = opponent.mix_in(stages, 1 - role)
    after, games = successors(stages)
    lengths = after.chips[:, CONTESTER] + 1
    games = games._replace(following=np.full(lengths.sum(), -1.0))
    reached = reachable(games, role, mix.moves, mix.chances)
    reached[starts(lengths)] = False  # a Bettor left with no chips has lost
    if len(indices := np.flatnonzero(reached)):
        games.following[indices] = _values(after.in_sweep(indices), 1 - role, opponent)
    return best_replies(games, role, mix)[0]
