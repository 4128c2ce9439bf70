"""Big2's fixed baselines. Published figures rest on them, so they never change."""

from functools import partial

import numpy as np

from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.big2.kernel import LOOPS
from cardhall.envs.big2.observation import Sight, situation_seen
from cardhall.envs.big2.rules import legal_moves, lowest_card
from cardhall.envs.big2.state import SCRATCH, RuleBook, move_of
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.compiled_game import CompiledPolicy
from cardhall.support.memory import borrowed, local_record


@partial(CompiledPolicy, LOOPS)
def lowest(sight: Sight, rules: RuleBook) -> int:
    """Leads its lowest single, and otherwise plays the weakest set that beats the table."""
    now = situation_seen(sight, rules)
    if now.table == PASS and not now.before_last_card:  # which spares the search for larger sets
        return move_of(lowest_card(now.hand, rules), rules)
    moves = borrowed(local_record(SCRATCH).moves)
    count = legal_moves(now, rules, moves)
    return int(moves[1] if moves[0] == PASS and count > 1 else moves[0])


def greedy(view: View, rng: np.random.Generator) -> Ints:
    """Leads the weakest of its largest sets, and otherwise plays as `lowest`."""
    legal = view.legal
    # Only on a lead does size count for more than a pass: a bomb is a last resort.
    sizes = all_sets(view.rules).size[legal.moves]
    return legal.best(np.where(view.table[legal.rows] == PASS, sizes, sizes > 0))
