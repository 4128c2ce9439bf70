"""The answer to one question about play: named estimates, as a table or a plot."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cardhall.support.tables import Table, Tabular
from cardhall.train.report import plots
from cardhall.train.report.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Findings(Tabular):
    """The answer to one question about play: estimates by column and by row."""

    title: str
    case: str  # what tells the rows apart, such as "rank"
    series: dict[str, dict[str, Estimate]]  # by column, then by row
    note: str  # how it was measured, and on how many games
    percent: bool = False  # whether these are shares rather than payoffs

    def table(self) -> Table:
        rows: dict[str, dict[str, str]] = {}
        for column, estimates in self.series.items():
            for case, each in estimates.items():
                row = rows.setdefault(case, {self.case: case})
                row[column] = each.as_percent() if self.percent else str(each)
        return Table(list(rows.values()), f"{self.title}. {self.note} Intervals are 95%.")

    def plot(self) -> "Figure":
        unit = "share" if self.percent else "payoff"
        figure = plots.bars(self.title, self.series, unit, self.note, self.percent)
        if not figure.axes[0].get_xlabel():
            figure.axes[0].set_xlabel(self.case)
        return figure
