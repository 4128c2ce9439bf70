"""Scores agents on duplicate deals, with intervals."""

from cardhall.train.arena.matches import benchmark, compare, evaluate, tournament
from cardhall.train.arena.results import Comparison, Deals, LowerBound, Score, Scores, Tournament
from cardhall.train.arena.reviewing import review
from cardhall.train.arena.reviews import KindLoss, Review, Reviews
from cardhall.train.arena.runs import Runs
from cardhall.train.report.estimate import Estimate

__all__ = [
    "Comparison",
    "Deals",
    "Estimate",
    "KindLoss",
    "LowerBound",
    "Review",
    "Reviews",
    "Runs",
    "Score",
    "Scores",
    "Tournament",
    "benchmark",
    "compare",
    "evaluate",
    "review",
    "tournament",
]
