"""Exact values, by backward induction over every position that can follow.

`search` finds the same values far sooner. `champion-v1` keeps to these, since it breaks ties by
their last bits, and the exact best response walks the same tree.
"""

import numpy as np
from scipy.special import comb

from cardhall.agents.big_small.solver.last_round import sweep_last_round
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Positions,
    batches,
    starts,
)
from cardhall.agents.big_small.solver.rounds import backed_up, looked_ahead
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints

MAX_SIZE = 20_000_000
_CHIPS_AT_ONCE = 200_000
_BISECTIONS = 20  # about, for each dealer card
_SAME_VALUE = 1e-12
_CHIPS_PER_CARD = 50  # a Bettor's stack of this size doubles the cost of a card's payoffs


def exact_sweep(positions: Positions) -> Floats:
    if positions.rounds_left == 0:
        return final_values(positions.swept())
    if positions.rounds_left == 1:
        return sweep_last_round(positions.hands, positions.decks, positions.chips)
    if positions.rounds_left == 2:
        runs = batches(positions.chips.sum(axis=1), _CHIPS_AT_ONCE)
        return np.concatenate([_bisected(positions[run]) for run in runs])
    return looked_ahead(positions, exact_sweep)


def final_values(positions: Positions) -> Floats:
    lead = positions.chips[:, CONTESTER] - positions.chips[:, BETTOR]
    return np.asarray(np.sign(lead), np.float64)


def size(positions: Positions) -> Floats:
    """An upper estimate of each position's work: the cards that can be played from it on.

    A card counts for more against a large stack. Time and memory both follow this number.
    """
    hands, decks = bits.count(positions.hands).T, bits.count(positions.decks).T
    top = np.frexp(positions.hands)[1] - 1
    gains = np.maximum(top - bits.count(bits.lowest_bit(positions.decks) - 1), 0).T
    stacks = positions.chips.T.astype(np.float64)
    choices, total = np.ones_like(stacks), np.zeros(len(positions))  # choices of stack
    for ahead in range(max(positions.rounds_left - 1, 1)):
        contester, bettor, played = ahead % 2, 1 - ahead % 2, np.array([[ahead + 1], [ahead]]) // 2
        card_states = (comb(hands, played) * comb(decks, played)).prod(axis=0)
        cards, turns = (hands - played)[contester], (decks - played)[contester]
        if ahead and positions.rounds_left - ahead == 2:  # found by bisection, with trimmed hands
            cards, choices[contester] = 1, np.minimum(choices[contester], _BISECTIONS * turns)
        weight = 1 + stacks[bettor] / _CHIPS_PER_CARD
        total += card_states * choices.prod(axis=0) * cards * turns * weight
        stacks[contester] += gains[contester]
        choices[contester] += gains[contester] * (ahead > 0)
        stacks[bettor] *= 2
        choices[bettor] = stacks[bettor]
    return total


def _bisected(positions: Positions) -> Floats:
    """More chips never hurt, so between two stacks of equal value nothing needs solving."""
    high = positions.chips[:, CONTESTER]
    rows, low, first = np.arange(len(high)), np.zeros_like(high), starts(high + 1)
    values = np.full((high + 1).sum(), np.nan)
    values[first], values[first + high] = -1, backed_up(positions, exact_sweep)
    while True:
        rise = values[first[rows] + high] - values[first[rows] + low]
        unknown = (high - low > 1) & (rise > _SAME_VALUE)
        if not unknown.any():
            return values[_last_known(values)]
        rows, low, high = rows[unknown], low[unknown], high[unknown]
        middle = (low + high) // 2
        values[first[rows] + middle] = backed_up(positions.with_stacks(rows, middle), exact_sweep)
        rows, low, high = np.tile(rows, 2), np.append(low, middle), np.append(middle, high)


def _last_known(values: Floats) -> Ints:
    return np.maximum.accumulate(np.where(np.isnan(values), 0, np.arange(len(values))))
