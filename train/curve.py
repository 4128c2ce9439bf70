"""An agent's scores in the course of its training."""

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cardhall.support.errors import InputError
from cardhall.support.files import user_path
from cardhall.support.tables import Table, Tabular
from cardhall.support.terminal import inert
from cardhall.train.report import plots
from cardhall.train.report.csv_text import read_csv
from cardhall.train.report.estimate import Estimate, with_margin
from cardhall.train.training_state import (
    CHECKPOINT_FILE,
    CURVE_FILE,
    EXPLOITABILITY,
    check_point,
    read_checkpoint,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["Curve", "read_curve"]

# The `steps` so far, and at least `against`, `games`, `mean`, `low` and `high` of a score.
Point = Mapping[str, Any]
_SCORE = ("mean", "low", "high")


@dataclass(frozen=True)
class Curve(Tabular):
    """An agent's scores in the course of its training."""

    title: str
    points: Sequence[Point]

    @classmethod
    def mean_of(cls, curves: Iterable["Curve"], title: str = "mean") -> Self:
        """Of several runs of one method, with a 95% interval over the runs, which plots as a band.

        It has a point wherever the first run does, as far as all runs got. The others' scores are
        interpolated there.
        """
        runs = [_by_opponent(curve.points) for curve in curves]
        if len(runs) < 2:
            raise InputError(f"a mean of curves needs at least 2 of them, not {len(runs)}")
        points = [
            point
            for opponent in runs[0]
            if all(opponent in run for run in runs)
            for point in _mean_points([run[opponent] for run in runs])
        ]
        if not points:
            raise InputError(f"the curves of {title} have no opponent and no steps in common")
        return cls(title, sorted(points, key=lambda point: point["steps"]))

    def table(self) -> Table:
        rows: dict[int, dict[str, str]] = {}
        for name, series in _series(self.points).items():
            for steps, (mean, low, high) in series.items():
                row = rows.setdefault(steps, {"steps": f"{steps:,}"})
                row[name] = with_margin(mean, (high - low) / 2)
        return Table([rows[steps] for steps in sorted(rows)], self._note, text_columns=0)

    def plot(self, *others: "Curve") -> "Figure":
        """With `others`, all on the same axes under their titles."""
        curves = [self, *others]
        note = " ".join(dict.fromkeys(each._note for each in curves))
        figure, axes = plots.new_plot("Training" if others else self.title, note=note)
        for curve in curves:
            for name, series in _series(curve.points).items():
                steps, (mean, low, high) = list(series), zip(*series.values(), strict=True)
                label = f"{curve.title}, " * bool(others) + name
                axes.plot(steps, mean, marker=".", label=plots.escaped(label))
                axes.fill_between(steps, low, high, alpha=0.2)
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set(xlabel="steps", ylabel="payoff per game")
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
        note = f"Each score is a payoff per game over {games:,} games, with its 95% interval."
        if runs := self.points[0].get("runs"):
            note = (
                f"Each score is the mean of {runs} runs' payoffs per game over {games:,} games, "
                "with its 95% interval over the runs."
            )
        if EXPLOITABILITY[0] in self.points[0]:
            note += " Exploitability is a lower bound: what a trained response wins."
        return note


def _series(points: Sequence[Point]) -> dict[str, dict[int, list[float]]]:
    """A mean and its interval, by the name of a line and then by steps."""
    lines = {f"against {name}": (own, _SCORE) for name, own in _by_opponent(points).items()}
    if bounded := [point for point in points if EXPLOITABILITY[0] in point]:
        lines[EXPLOITABILITY[0]] = bounded, EXPLOITABILITY
    return {
        name: {point["steps"]: [point[key] for key in keys] for point in own}
        for name, (own, keys) in lines.items()
    }


def _by_opponent(points: Sequence[Point]) -> dict[str, list[Point]]:
    opponents = dict.fromkeys(point["against"] for point in points)
    return {name: [point for point in points if point["against"] == name] for name in opponents}


def _mean_points(runs: list[list[Point]]) -> list[Point]:
    """Of each run's points against one opponent."""
    runs = [sorted(run, key=lambda point: point["steps"]) for run in runs]
    first = max(run[0]["steps"] for run in runs)
    last = min(run[-1]["steps"] for run in runs)
    steps = sorted({first, last, *(point["steps"] for point in runs[0])})
    steps = [step for step in steps if first <= step <= last]
    games = min(point["games"] for run in runs for point in run)
    head = {"against": runs[0][0]["against"], "games": games, "runs": len(runs)}

    def over_runs(column: str) -> list[Estimate]:
        means = [np.interp(steps, [p["steps"] for p in r], [p[column] for p in r]) for r in runs]
        return [Estimate.of(scores, np.arange(len(runs))) for scores in np.transpose(means)]

    points = [
        head | {"steps": step} | score.as_dict()
        for step, score in zip(steps, over_runs("mean"), strict=True)
    ]
    if all(EXPLOITABILITY[0] in point for run in runs for point in run):
        for point, bound in zip(points, over_runs(EXPLOITABILITY[0]), strict=True):
            point.update(zip(EXPLOITABILITY, (bound.mean, *bound.interval), strict=True))
    return list(points)


def read_curve(run: str | os.PathLike[str]) -> Curve:
    """The curve in a run folder, which may still be training. Its title is the folder's name."""
    folder = user_path(run)
    try:
        _, state = read_checkpoint(folder / CHECKPOINT_FILE)
        points = [point | {"against": inert(point["against"])} for point in state.curve]
    except InputError:
        if not (folder / CURVE_FILE).is_file():
            raise
        points = _points_in(folder / CURVE_FILE)  # a run is often passed on without checkpoints
    return Curve(folder.resolve().name, points)


def _points_in(file: Path) -> list[dict[str, Any]]:
    try:
        with file.open(encoding="utf-8-sig", newline="") as text:
            rows = read_csv(text)
        points = [
            {name: cell if name == "against" else _number(cell) for name, cell in row.items()}
            for row in rows
        ]
        for point in points:
            check_point(point)
    except OSError as error:
        raise InputError(f"cannot read {file}: {error.strerror or error}") from None
    except (csv.Error, ValueError) as error:
        raise InputError(
            f"{file} is no curve in UTF-8, with commas between cells and decimal points: {error}"
        ) from None
    if not points:
        raise InputError(f"{file} is no curve: it has no rows")
    return points


def _number(cell: str) -> float | str:
    """Text that is no number stays text, for the check to name."""
    try:
        number = float(cell)
    except ValueError:
        return cell
    return int(number) if number.is_integer() else number
