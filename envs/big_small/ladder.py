"""The stake ladder: 33 rungs that stand for every stake up to 32 chips, and even steps above."""

import numpy as np

from cardhall.envs.big_small.moves import FIRST_BET, bet, side_of, stake_of
from cardhall.envs.core.arrays import Ints, choose
from cardhall.envs.core.legal import NO_MOVE

ALL_IN = 32  # the top rung, whatever the stack
ACTION_COUNT = FIRST_BET + 2 * (ALL_IN + 1)


def to_actions(chips: Ints, moves: Ints) -> Ints:
    """The id of each move; a stake between two rungs goes to the nearer one."""
    stakes = stake_of(moves)
    nearest = (stakes * ALL_IN + chips // 2) // np.maximum(chips, 1)
    rungs = np.where(stakes == chips, ALL_IN, np.where(chips > ALL_IN, nearest, stakes))
    return np.where(moves < FIRST_BET, moves, bet(side_of(moves), rungs))


def to_moves(chips: Ints, actions: Ints) -> Ints:
    rungs = stake_of(actions)
    spaced = (chips > ALL_IN) | (rungs == ALL_IN)
    stakes = choose(spaced, (rungs * chips + ALL_IN // 2) // ALL_IN, rungs)
    bets = choose(spaced | (rungs < chips), bet(side_of(actions), stakes), NO_MOVE)
    moves: Ints = choose(actions < FIRST_BET, actions, bets)
    return moves
