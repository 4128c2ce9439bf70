"""Big2's fixed baselines. Published figures rest on them, so they never change."""

import numpy as np

from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import without_history
from cardhall.support.compiled import bounds_checked


@without_history
def lowest(view: View, rng: np.random.Generator) -> Ints:
    """Leads its lowest single, and otherwise plays the weakest set that beats the table."""
    return _first_sets(view.legal.moves, view.legal.offsets)


@without_history
def greedy(view: View, rng: np.random.Generator) -> Ints:
    """Leads the weakest of its largest sets, and otherwise plays as `lowest`."""
    legal = view.legal
    # Only on a lead does size count for more than a pass: a bomb is a last resort.
    sizes = all_sets(view.rules).size[legal.moves]
    return legal.best(np.where(view.table[legal.rows] == PASS, sizes, sizes > 0))


@bounds_checked
def _first_sets(moves: Ints, offsets: Ints) -> Ints:
    """Legal moves ascend, with the pass first."""
    chosen = np.full(len(offsets) - 1, PASS)
    for row in range(len(chosen)):
        for place in range(offsets[row], min(offsets[row] + 2, offsets[row + 1])):
            chosen[row] = chosen[row] or moves[place]
    return chosen
