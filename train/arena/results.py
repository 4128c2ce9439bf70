"""What the arena returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cardhall.support.tables import Table, Tabular
from cardhall.train.report import plots
from cardhall.train.report.estimate import Estimate as Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
_NOTE = "Payoffs are a game, with 95% intervals over duplicate deals."


@dataclass(frozen=True)
class Score(Tabular):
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

    def table(self) -> Table:
        row = {"agent": self.agent, "against": self.against, "games": f"{self.games:,}"}
        row["payoff"] = str(self.payoff)
        for name, each in {"win_rate": self.wins, **self.details}.items():
            plain = f"{each.mean:,.2f} ± {each.margin:,.2f}"
            row[name.replace("_", " ")] = each.as_percent() if name.endswith("_rate") else plain
        return Table([row], _NOTE, text_columns=2)


class Scores(Tabular, dict[str, Score]):
    """Scores by name, such as one agent's on the tracks of a benchmark."""

    def __init__(self, title: str, scores: Mapping[str, Score]) -> None:
        super().__init__(scores)
        self.title = title

    def table(self) -> Table:
        rows = [{"": name, **row} for name, each in self.items() for row in each.table().rows]
        return Table(rows, f"{self.title}. {_NOTE}", text_columns=3)

    def plot(self) -> "Figure":
        games = " or ".join(dict.fromkeys(f"{each.games:,}" for each in self.values()))
        payoffs = {"payoff": {name: each.payoff for name, each in self.items()}}
        return plots.bars(self.title, payoffs, "payoff a game", f"{games} games each.")


@dataclass(frozen=True)
class Comparison(Tabular):
    """Two agents' scores against the same opponents on the same deals."""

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

    def table(self) -> Table:
        difference = {"agent": "difference", "payoff": str(self.difference)}
        rows = [*self.agent.table().rows, *self.other.table().rows, difference]
        return Table(rows, _NOTE, text_columns=2)


@dataclass(frozen=True)
class Tournament(Tabular):
    """Each agent's rating, and its score against a table of each other one."""

    ratings: dict[str, Estimate]  # best first, in payoff a game above the field's average
    scores: list[Score]  # the cross table

    def score(self, agent: str, against: str) -> Score:
        return {(each.agent, each.against): each for each in self.scores}[agent, against]

    def __str__(self) -> str:
        return "\n".join(f"{name}: {rating}" for name, rating in self.ratings.items())

    def as_dict(self) -> Row:
        ratings = [{"agent": name, **rating.as_dict()} for name, rating in self.ratings.items()]
        return {"ratings": ratings, "scores": [score.as_dict() for score in self.scores]}

    def table(self) -> Table:
        cells = {(each.agent, each.against): str(each.payoff) for each in self.scores}
        rows = [
            {"agent": name, "rating": str(rating)}
            | {f"vs {other}": cells.get((name, other), "") for other in self.ratings}
            for name, rating in self.ratings.items()
        ]
        return Table(rows, self._note)

    def heat_map(self) -> "Figure":
        cells = {(each.agent, each.against): each.payoff for each in self.scores}
        return plots.heat_map("Cross table", list(self.ratings), cells, self._note)

    @property
    def _note(self) -> str:
        return (
            f"A cell is the row's payoff a game against a table of the column, over "
            f"{self.scores[0].games:,} games. Intervals are 95%."
        )
