"""What the arena returns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from cardhall.train import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]


@dataclass(frozen=True)
class Estimate:
    """A mean, with its standard error over deals."""

    mean: float
    stderr: float
    deals: int

    @property
    def margin(self) -> float:
        """How far Student's 95% interval reaches either way."""
        from scipy.special import stdtrit

        return float(stdtrit(self.deals - 1, 0.975)) * self.stderr

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    def __str__(self) -> str:
        decimals = 2 if self.margin >= 0.05 else 3
        return f"{self.mean:+.{decimals}f} ± {self.margin:.{decimals}f}"

    def as_dict(self) -> Row:
        low, high = self.interval
        return {"mean": self.mean, "stderr": self.stderr, "low": low, "high": high}


@dataclass(frozen=True)
class Score:
    """How one agent did against one table. Every figure is the agent's own, per game."""

    agent: str
    against: str
    games: int
    payoff: Estimate
    wins: Estimate
    details: dict[str, Estimate]  # the game's own: cards_left and assistant_rate, or chips
    game_variance: float  # of a single game's payoff

    @property
    def mean(self) -> float:
        return self.payoff.mean

    @property
    def stderr(self) -> float:
        return self.payoff.stderr

    @property
    def interval(self) -> tuple[float, float]:
        return self.payoff.interval

    @property
    def win_rate(self) -> float:
        return self.wins.mean

    @property
    def variance_removed(self) -> float:
        """The share of the mean's variance that is gone, compared with as many separate deals."""
        return 1 - self.stderr**2 * self.games / self.game_variance if self.game_variance else 0.0

    def __str__(self) -> str:
        return (
            f"{self.agent} against {self.against}: {self.payoff} a game, "
            f"wins {self.win_rate:.1%} of {self.games:,}"
        )

    def as_dict(self) -> Row:
        row = {"agent": self.agent, "against": self.against, "games": self.games}
        row |= self.payoff.as_dict()
        for name, estimate in {"win_rate": self.wins, **self.details}.items():
            row |= {name: estimate.mean, f"{name}_stderr": estimate.stderr}
        return row


@dataclass(frozen=True)
class Comparison:
    agent: Score
    other: Score
    difference: Estimate  # of the payoffs, paired deal by deal

    def __str__(self) -> str:
        return (
            f"{self.agent.agent} minus {self.other.agent}, against {self.agent.against}: "
            f"{self.difference} a game over {self.agent.games:,} games each"
        )

    def as_dict(self) -> Row:
        difference = {
            f"difference_{key}": value for key, value in self.difference.as_dict().items()
        }
        other = {"other": self.other.agent, "other_mean": self.other.mean}
        return self.agent.as_dict() | other | difference


@dataclass(frozen=True)
class Tournament:
    ratings: dict[str, Estimate]  # best first, in payoff a game above the field's average
    scores: list[Score]  # the cross table

    def score(self, agent: str, against: str) -> Score:
        return {(each.agent, each.against): each for each in self.scores}[agent, against]

    def __str__(self) -> str:
        return "\n".join(f"{name}: {rating}" for name, rating in self.ratings.items())

    def as_dict(self) -> Row:
        ratings = [{"agent": name, **rating.as_dict()} for name, rating in self.ratings.items()]
        return {"ratings": ratings, "scores": [score.as_dict() for score in self.scores]}

    def heat_map(self) -> "Figure":
        names = list(self.ratings)
        means = np.zeros((len(names), len(names)))
        for score in self.scores:
            means[names.index(score.agent), names.index(score.against)] = score.mean
        return plots.heat_map(f"Cross table, {self.scores[0].games:,} games a cell", names, means)
