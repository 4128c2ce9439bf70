"""Questions about how any Big2 agent plays, answered from its games against itself.

A worth is a difference in payoff at a bet of 1, with that agent in every seat: another table may
give other answers. The games of one deal share its luck, so intervals are over deals.
"""

from cardhall.train.big2.study.assistant import assistant_bill, guard_worth, guarding
from cardhall.train.big2.study.cards import lead_worth, rank_worth, swap_worth
from cardhall.train.big2.study.games import Games
from cardhall.train.big2.study.passing import pass_worth, passes_by_rank, passes_by_set
from cardhall.train.report.findings import Findings

__all__ = [
    "Findings",
    "Games",
    "assistant_bill",
    "guard_worth",
    "guarding",
    "lead_worth",
    "pass_worth",
    "passes_by_rank",
    "passes_by_set",
    "rank_worth",
    "swap_worth",
]
