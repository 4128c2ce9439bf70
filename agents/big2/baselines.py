"""Big2's fixed baselines. Published figures rest on them, so they never change."""

import numpy as np

from cardhall.envs.arrays import Ints
from cardhall.envs.big2 import PASS, View, all_sets


def lowest(view: View, rng: np.random.Generator) -> Ints:
    """Leads its lowest single, and otherwise plays the weakest set that beats the table."""
    legal = view.legal
    # Legal moves ascend from the pass through the weakest set, so skip the pass if there is more.
    moves: Ints = legal.moves[legal.offsets[:-1] + ((view.table != PASS) & (legal.counts > 1))]
    return moves


def greedy(view: View, rng: np.random.Generator) -> Ints:
    """Leads the weakest of its largest sets, and otherwise plays as `lowest`."""
    return view.legal.best(all_sets().size[view.legal.moves])
