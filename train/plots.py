"""The look that all plots share. They need no display, and leave pyplot's state alone."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from cardhall.envs.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#27498c"


def new_plot(title: str, width: float = 7, height: float = 4) -> tuple["Figure", "Axes"]:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(width, height), dpi=130, layout="constrained")
    axes = figure.subplots()
    figure.suptitle(plain(title), x=0.01, ha="left", fontweight="bold")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    return figure, axes


def plain(text: str) -> str:
    """Keeps matplotlib from reading a user's dollar signs as mathematics."""
    return text.replace("$", r"\$")


def interval_bars(
    title: str, labels: Sequence[str], means: Sequence[float], margins: Sequence[float], unit: str
) -> "Figure":
    figure, axes = new_plot(title, height=1.4 + 0.45 * len(labels))
    places = np.arange(len(labels))
    axes.barh(places, means, 0.6, xerr=margins, color=BLUE, capsize=3, ecolor="#e08a00")
    axes.set_yticks(places, map(plain, labels))
    axes.invert_yaxis()
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_xlabel(f"{unit}, with 95% intervals")
    axes.grid(axis="x", alpha=0.3)
    return figure


def heat_map(title: str, names: Sequence[str], values: Floats) -> "Figure":
    side = 2.5 + 0.75 * len(names)
    figure, axes = new_plot(title, side + 1, side)
    reach = max(float(np.abs(values).max()), 1e-9)
    image = axes.imshow(values, cmap="RdBu", vmin=-reach, vmax=reach)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if abs(value) > 0.6 * reach else "black"
        label = "" if row == column else f"{value:+.2f}"
        axes.text(column, row, label, ha="center", va="center", color=colour)
    labels = [plain(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="against a table of", ylabel="agent")
    figure.colorbar(image, shrink=0.8, label="mean payoff a game")
    return figure
