"""An agent's scores in the course of its training."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cardhall.support.errors import InputError, brief
from cardhall.support.files import user_path
from cardhall.support.tables import Table, Tabular
from cardhall.train.report import plots
from cardhall.train.report.csv_text import read_csv
from cardhall.train.report.estimate import with_margin

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Curve", "read_curve"]

# The `steps` so far, and at least `against`, `games`, `mean`, `low` and `high` of a score.
Point = Mapping[str, Any]
_NUMBERS = {"steps": int, "games": int, "mean": float, "low": float, "high": float}


@dataclass(frozen=True)
class Curve(Tabular):
    """An agent's scores in the course of its training."""

    title: str
    points: Sequence[Point]

    def table(self) -> Table:
        rows: dict[int, dict[str, str]] = {}
        for point in self.points:
            row = rows.setdefault(point["steps"], {"steps": f"{point['steps']:,}"})
            margin = (point["high"] - point["low"]) / 2
            row[f"against {point['against']}"] = with_margin(point["mean"], margin)
        return Table(list(rows.values()), self._note, text_columns=0)

    def plot(self, *others: "Curve") -> "Figure":
        """With `others`, all on the same axes under their titles."""
        curves = [self, *others]
        note = " ".join(dict.fromkeys(each._note for each in curves))
        figure, axes = plots.new_plot("Training" if others else self.title, note=note)
        for curve in curves:
            for opponent in dict.fromkeys(point["against"] for point in curve.points):
                own = [point for point in curve.points if point["against"] == opponent]
                steps, mean, low, high = (
                    [point[key] for point in own] for key in ("steps", "mean", "low", "high")
                )
                label = f"{curve.title}, " * bool(others) + f"against {opponent}"
                axes.plot(steps, mean, marker=".", label=plots.plain(label))
                axes.fill_between(steps, low, high, alpha=0.2)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(xlabel="steps", ylabel="payoff a game")
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=5)
        axes.grid(alpha=0.3)
        if axes.get_legend_handles_labels()[0]:
            axes.legend(frameon=False)
        return figure

    @property
    def _note(self) -> str:
        if not self.points:
            return "There has been no check yet."
        games = min(point["games"] for point in self.points)
        return f"Each score is a payoff a game over {games:,} games, with its 95% interval."


def read_curve(run: str | os.PathLike[str]) -> Curve:
    """The curve in a run folder, which may still be training. Its title is the folder's name."""
    folder = user_path(run)
    file = folder / "curve.csv"
    try:
        points = [_point(line, row) for line, row in read_csv(file.read_bytes())]
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}") from None
    except ValueError as error:
        raise InputError(f"{file} is no curve: {error}") from None
    if not points:
        raise InputError(f"{file} is no curve: it has no rows")
    return Curve(folder.resolve().name, points)


def _point(line: int, row: dict[str, str]) -> Point:
    if missing := [name for name in ("against", *_NUMBERS) if not row.get(name)]:
        raise ValueError(f"line {line} lacks {missing[0]!r}")
    point = {name: _number_or_text(text) for name, text in row.items()}
    for name, kind in _NUMBERS.items():
        if isinstance(point[name], str) or kind(point[name]) != point[name]:
            number = "a whole number" if kind is int else "a number"
            raise ValueError(f"on line {line}, {name} must be {number}, not {brief(row[name])}")
        point[name] = kind(point[name])
    return point | {"against": row["against"]}


def _number_or_text(text: str) -> float | str:
    try:
        return float(text) if math.isfinite(float(text)) else text
    except ValueError:
        return text
