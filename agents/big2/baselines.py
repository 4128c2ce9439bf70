"""Big2's fixed baselines. Published figures rest on them, so they never change."""

import numpy as np

from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.big2.moves import larger_sets
from cardhall.envs.big2.sets import FIRST_PAIR, MOVE_COUNT
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints, where_true


def lowest(view: View, rng: np.random.Generator) -> Ints:
    """Leads its lowest single, and otherwise plays the weakest set that beats the table."""
    # Single number n is card n - 1, so shifting by the table leaves the cards that beat it.
    higher = view.hand >> view.table << view.table  # none, if it is a larger set
    moves: Ints = bits.count(bits.lowest_bit(higher) - 1) + 1
    moves[higher == 0] = PASS
    if len(rows := where_true(view.table >= FIRST_PAIR)):
        holders, sets = larger_sets(view.hand[rows], view.table[rows])
        weakest = np.full(len(rows), MOVE_COUNT)
        np.minimum.at(weakest, holders, sets.astype(np.int64))
        moves[rows] = np.where(weakest == MOVE_COUNT, PASS, weakest)
    return moves


def greedy(view: View, rng: np.random.Generator) -> Ints:
    """Leads the weakest of its largest sets, and otherwise plays as `lowest`."""
    return view.legal.best(all_sets().size[view.legal.moves])
