"""The look that all plots share. They need no display, and leave pyplot's state alone."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from cardhall.support.terminal import inert
from cardhall.train.report.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#27498c"
_COLOURS = [BLUE, "#e08a00", "#2b8058", "#c8202f", "#7b5aa6", "#5f9fc9", "#8a6642", "#6b7280"]
_NOTE_LETTERS_AN_INCH = 15.5
_SHORT_LABEL = 3  # letters; a row of such labels fits under upright bars


def new_plot(
    title: str, width: float = 7, height: float = 4, note: str = ""
) -> tuple["Figure", "Axes"]:
    """`note` goes under the plot, and says what it rests on."""
    from cardhall.train.report.figure import Figure

    lines = textwrap.wrap(escaped(note), int(_NOTE_LETTERS_AN_INCH * width))
    figure = Figure(figsize=(width, height + 0.15 * len(lines)), dpi=130)
    figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.07)
    axes = figure.subplots()
    figure.suptitle(escaped(title), x=0.01, ha="left", fontweight="bold")
    if lines:
        figure.supxlabel("\n".join(lines), x=0.01, ha="left", fontsize=8, color="#4b5563")
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_axisbelow(True)
    axes.set_prop_cycle(color=_COLOURS)
    return figure, axes


def escaped(text: str) -> str:
    """A user's text, with no control characters, and no dollar signs that start mathematics."""
    return "\n".join(map(inert, text.split("\n"))).replace("$", r"\$")


def bars(
    title: str,
    series: Mapping[str, Mapping[str, Estimate]],
    unit: str,
    note: str,
    percent: bool = False,
) -> "Figure":
    """A bar for each label of each series, with its interval and its value."""
    labels = list(dict.fromkeys(label for each in series.values() for label in each))
    upright = all(len(label) <= _SHORT_LABEL for label in labels)
    width = max(7, 0.34 * len(labels) * len(series) * upright)
    height = 3.8 if upright else 1.3 + len(labels) * (0.15 + 0.22 * len(series))
    figure, axes = new_plot(title, width, height, f"{note} Whiskers are 95% intervals.")
    across, along = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    thickness = 0.76 / len(series)
    for index, (name, values) in enumerate(series.items()):
        shift = thickness * (index - (len(series) - 1) / 2)
        places = [labels.index(label) + shift for label in values]
        style = {"label": escaped(name), "color": _COLOURS[index % len(_COLOURS)], "alpha": 0.72}
        _draw_bars(axes, upright, places, list(values.values()), thickness, percent, style)
    across.set_ticks(range(len(labels)), [escaped(label) for label in labels])
    across.set_inverted(not upright)
    along.set_label_text(unit)
    along.grid(alpha=0.3)
    axes.margins(*((0.02, 0.1) if upright else (0.14, 0.04)))
    if percent:
        along.set_major_formatter("{x:.0%}")
        (axes.set_ylim if upright else axes.set_xlim)(0)
    (axes.axhline if upright else axes.axvline)(0, color="black", linewidth=0.8)
    if len(series) > 1 and labels:
        axes.legend(frameon=False, ncols=2, loc="lower left", bbox_to_anchor=(0, 1), fontsize=9)
    return figure


def _draw_bars(
    axes: "Axes",
    upright: bool,
    places: list[float],
    values: list[Estimate],
    thickness: float,
    percent: bool,
    style: dict[str, Any],
) -> None:
    if not values:
        return
    means, margins = [each.mean for each in values], [each.margin for each in values]
    style = style | {"yerr" if upright else "xerr": margins, "error_kw": {"lw": 1, "capsize": 2}}
    drawn = (axes.bar if upright else axes.barh)(places, means, thickness, **style)
    axes.bar_label(drawn, fmt="{:.0%}" if percent else "{:+.2f}", padding=2, fontsize=7.5)


def heat_map(
    title: str, names: Sequence[str], cells: Mapping[tuple[str, str], Estimate], note: str
) -> "Figure":
    """Payoffs by row and column."""
    side = 2.0 + 0.65 * len(names)
    figure, axes = new_plot(title, side + 1.5, side, note)
    means = np.full((len(names), len(names)), np.nan)
    limit = max(1e-9, *(abs(cell.mean) for cell in cells.values()))
    for (agent, against), cell in cells.items():
        row, column = names.index(agent), names.index(against)
        means[row, column] = cell.mean
        colour = "white" if abs(cell.mean) > 0.6 * limit else "black"
        label = f"{cell.mean:+.2f}\n± {cell.margin:.2f}"
        axes.text(column, row, label, ha="center", va="center", color=colour, fontsize=9)
    image = axes.imshow(means, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto")
    labels = [escaped(name) for name in names]
    axes.set_xticks(range(len(names)), labels, rotation=30, ha="right")
    axes.set_yticks(range(len(names)), labels)
    axes.set(xlabel="against a table of", ylabel="agent")
    figure.colorbar(image, shrink=0.8, label="payoff per game")
    return figure
