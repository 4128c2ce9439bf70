"""Scores agents on duplicate deals, with intervals."""

from cardhall.train.arena.matches import compare, evaluate
from cardhall.train.arena.results import Comparison, Estimate, Score, Scores, Tournament
from cardhall.train.arena.round_robin import tournament
from cardhall.train.arena.suites import benchmark

__all__ = [
    "Comparison",
    "Estimate",
    "Score",
    "Scores",
    "Tournament",
    "benchmark",
    "compare",
    "evaluate",
    "tournament",
]
