"""The stake ladder: 33 rungs that stand for every stake up to 32 chips, and even steps above."""

from typing import Any

import numpy as np

from cardhall.envs.big_small.rules import BIG, FIRST_BET, SMALL, bet, legal_moves, side_of, stake_of
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.legal import NO_MOVE
from cardhall.support.compiled import elementwise, inlined

ALL_IN = 32  # the top rung, whatever the stack
ACTION_COUNT = FIRST_BET + 2 * (ALL_IN + 1)


def to_actions(chips: Ints, moves: Ints) -> Ints:
    """The id of each move; a stake between two rungs goes to the nearer one."""
    stakes = stake_of(moves)
    nearest = (stakes * ALL_IN + chips // 2) // np.maximum(chips, 1)
    rungs = np.where(stakes == chips, ALL_IN, np.where(chips > ALL_IN, nearest, stakes))
    return np.where(moves < FIRST_BET, moves, bet(side_of(moves), rungs))


@elementwise
def to_moves(chips: Any, actions: Any) -> Any:
    """`NO_MOVE` for a rung between a short stack and the top."""
    rungs, betting = stake_of(actions), actions >= FIRST_BET
    spaced = (chips > ALL_IN) | (rungs == ALL_IN)
    stakes = rungs + spaced * ((rungs * chips + ALL_IN // 2) // ALL_IN - rungs)
    moves = actions + betting * (bet(side_of(actions), stakes) - actions)
    return moves + (betting & (spaced == 0) & (rungs >= chips)) * (NO_MOVE - moves)


@inlined
def legal_actions(hand: int, chips: int, contesting: bool, actions: Ints) -> int:
    """Fills the start of `actions`, and returns how many there are."""
    # The lower rungs have the ids of the bets of a stack that stops short of the top rung.
    count = legal_moves(hand, min(chips, ALL_IN) - 1, contesting, actions)
    if contesting:
        return count
    actions[count], actions[count + 1] = bet(SMALL, ALL_IN), bet(BIG, ALL_IN)
    return count + 2
