"""What the arena returns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from cardhall.envs.core.arrays import Bools, Ints
from cardhall.support.tables import Table, Tabular
from cardhall.train.report import plots
from cardhall.train.report.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]


def deal_id(seed: int, number: int) -> str:
    """Text, as a spreadsheet would round a long number."""
    return f"s{seed}-d{number}"


def fallback_note(name: str, share: float) -> str:
    amount = "under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    return f"a fallback made {amount} of the choices of {name}"


def fallback_lines(scores: Iterable["Score"]) -> list[str]:
    """A sentence for each agent that a fallback moved for, over all of these scores."""
    asked, fallbacks = Counter[str](), Counter[str]()
    for score in scores:
        for side, name in (("", score.agent), ("opponent_", score.against)):
            if f"{side}asked" in score.details:
                asked[name] += round(score.details[f"{side}asked"].mean * score.games)
                fallbacks[name] += round(score.details[f"{side}fallbacks"].mean * score.games)
    return [
        f"Note: {fallback_note(name, count / asked[name])}."
        for name, count in fallbacks.items()
        if count
    ]


@dataclass(frozen=True, eq=False)
class Deals:
    """One agent's result in every game, with a row for each deal and a column for each seat."""

    agent: str  # as the records name it
    against: str
    seed: int
    values: dict[str, Any]  # payoff; in some matches, also payoff_less_luck, asked and fallbacks
    finished: Bools | None = None  # which games were, if the match stopped early

    @property
    def payoffs(self) -> Ints:
        """(deals, seats)"""
        payoffs: Ints = self.values["payoff"].astype(np.int64)
        return payoffs

    @property
    def ids(self) -> list[str]:
        """Each row's `deal` in the records. Under the same rules, one id is always one deal."""
        return [deal_id(self.seed, number) for number in range(len(self.values["payoff"]))]

    def rows(self) -> Iterator[Row]:
        """A row for each game, as in the CSV file."""
        for number, by_name in enumerate(zip(*self.values.values(), strict=True)):
            head = {
                "agent": self.agent,
                "against": self.against,
                "deal": deal_id(self.seed, number),
            }
            for seat, values in enumerate(zip(*(each.tolist() for each in by_name), strict=True)):
                if self.finished is None or self.finished[number, seat]:
                    yield head | {"seat": seat} | dict(zip(self.values, values, strict=True))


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
    deals: Deals | None = field(default=None, repr=False, compare=False)  # None for `Runs`
    runs: tuple["Score", ...] = field(default=(), repr=False)  # each one's own score, for `Runs`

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
        text = (
            f"{self.agent} against {self.against}: {self.payoff} per game, "
            f"wins {self.win_rate:.1%} of {self.games:,}"
        )
        if self.runs:
            text += f" in each of {len(self.runs)} runs"
        return "; ".join([text, *self.fallback_notes()])

    def fallback_notes(self) -> list[str]:
        """A clause for each side that has a fallback."""
        return [
            fallback_note(name, self.details[key].mean)
            for key, name in (
                ("fallback_rate", self.agent),
                ("opponent_fallback_rate", self.against),
            )
            if key in self.details
        ]

    def as_dict(self) -> Row:
        row = {"agent": self.agent, "against": self.against, "games": self.games}
        row |= self.payoff.as_dict()
        for name, estimate in {"win_rate": self.wins, **self.details}.items():
            row |= {name: estimate.mean, f"{name}_stderr": estimate.stderr}
        return row | ({"runs": len(self.runs)} if self.runs else {})

    def table(self) -> Table:
        row = {"agent": self.agent, "against": self.against, "games": f"{self.games:,}"}
        row |= {"runs": str(len(self.runs))} if self.runs else {}
        row["payoff"] = str(self.payoff)
        for name, each in {"win_rate": self.wins, **self.details}.items():
            plain = str(each) if name == "raw_payoff" else f"{each.mean:,.2f} ± {each.margin:,.2f}"
            row[name.replace("_", " ")] = each.as_percent() if name.endswith("_rate") else plain
        own_rows = [each for run in self.runs for each in run.table().rows]
        return Table([row, *own_rows], table_note(self), text_columns=2)


@dataclass(frozen=True, kw_only=True)
class LowerBound(Score):
    """A response's score against an agent, whose exploitability is at least as high."""

    method: str  # of the response: "trained", "searching" or "champion"

    def __str__(self) -> str:
        who = "the champion" if self.method == "champion" else f"the {self.method} response"
        return (
            f"The exploitability of {self.against} is at least {self.payoff}, which {who} wins "
            f"per game over {self.games:,} games."
        )

    def as_dict(self) -> Row:
        bound = {"exploitability": self.mean, "exact": False, "method": self.method}
        return super().as_dict() | bound

    def table(self) -> Table:
        table = super().table()
        return replace(table, note=f"{table.note}\n{self}")


class Scores(Tabular, dict[str, Score]):
    """Scores by name, such as one agent's in the matches of a benchmark."""

    def __init__(self, title: str, scores: Mapping[str, Score]) -> None:
        super().__init__(scores)
        self.title = title

    def table(self) -> Table:
        rows = [{"": name, **each.table().rows[0]} for name, each in self.items()]
        return Table(rows, f"{self.title}. {table_note(*self.values())}", text_columns=3)

    def plot(self) -> "Figure":
        games = " or ".join(dict.fromkeys(f"{each.games:,}" for each in self.values()))
        payoffs = {"payoff": {name: each.payoff for name, each in self.items()}}
        note = " ".join([f"{games} games each.", *fallback_lines(self.values())])
        return plots.bars(self.title, payoffs, "payoff per game", note)


def table_note(*scores: Score) -> str:
    note = "Payoffs are per game, with 95% intervals over duplicate deals."
    if any(score.runs for score in scores):
        note += " Those of a mean of runs are over the runs as well."
    if any("raw_payoff" in score.details for score in scores):
        note += " The luck of the draws is taken out of all but the raw payoff."
    return "\n".join([note, *fallback_lines(scores)])


@dataclass(frozen=True)
class Comparison(Tabular):
    """Two agents' scores against the same opponents on the same deals."""

    agent: Score
    other: Score
    difference: Estimate  # of the payoffs, paired deal by deal

    def __str__(self) -> str:
        text = (
            f"{self.agent.agent} minus {self.other.agent}, against {self.agent.against}: "
            f"{self.difference} per game over {self.agent.games:,} games each"
        )
        return "\n".join([text, *fallback_lines([self.agent, self.other])])

    def as_dict(self) -> Row:
        difference = {
            f"difference_{key}": value for key, value in self.difference.as_dict().items()
        }
        other = {"other": self.other.agent, "other_mean": self.other.mean}
        for name, each in self.other.details.items():
            other |= {f"other_{name}": each.mean} if name.endswith("fallback_rate") else {}
        return self.agent.as_dict() | other | difference

    def table(self) -> Table:
        difference = {"agent": "difference", "payoff": str(self.difference)}
        rows = [*self.agent.table().rows, *self.other.table().rows, difference]
        return Table(rows, table_note(self.agent, self.other), text_columns=2)


@dataclass(frozen=True)
class Tournament(Tabular):
    """Each agent's rating, and its score against a table of each other one."""

    ratings: dict[str, Estimate]  # best first, in payoff per game above the field's average
    scores: list[Score]  # the cross table
    withdrawn: dict[str, str] = field(default_factory=dict)  # the reason, by agent

    def score(self, agent: str, against: str) -> Score:
        return {(each.agent, each.against): each for each in self.scores}[agent, against]

    def __str__(self) -> str:
        ratings = [f"{name}: {rating}" for name, rating in self.ratings.items()]
        return "\n".join([*ratings, *self.notes()])

    def notes(self) -> list[str]:
        """On fallbacks and withdrawals."""
        gone = (f"{name} was withdrawn: {reason}" for name, reason in self.withdrawn.items())
        return [*fallback_lines(self.scores), *gone]

    def as_dict(self) -> Row:
        ratings = [{"agent": name, **rating.as_dict()} for name, rating in self.ratings.items()]
        scores = [score.as_dict() for score in self.scores]
        gone = [{"agent": name, "reason": reason} for name, reason in self.withdrawn.items()]
        return {"ratings": ratings, "scores": scores} | ({"withdrawn": gone} if gone else {})

    def table(self) -> Table:
        cells = {(each.agent, each.against): str(each.payoff) for each in self.scores}
        rows = [
            {"agent": name, "rating": str(rating)}
            | {f"vs {other}": cells.get((name, other), "") for other in self.ratings}
            for name, rating in self.ratings.items()
        ]
        return Table(rows, "\n".join([self._note, *self.notes()]))

    def heat_map(self) -> "Figure":
        cells = {(each.agent, each.against): each.payoff for each in self.scores}
        gone = (f"{name} was withdrawn." for name in self.withdrawn)
        note = " ".join([self._note, *fallback_lines(self.scores), *gone])
        return plots.heat_map("Cross table", list(self.ratings), cells, note)

    @property
    def _note(self) -> str:
        return (
            f"A cell is the row's payoff per game against a table of the column, over "
            f"{self.scores[0].games:,} games. Intervals are 95%."
        )
