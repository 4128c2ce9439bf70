"""Draws the study's plots and prints its tables: `python -m cardhall.train.big_small.figures`."""

import argparse
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cardhall.agents.big_small.solver.fitted import SHIPPED, shipped_values
from cardhall.envs.arrays import Bools, Floats, Ints
from cardhall.envs.big_small import Rules, ladder
from cardhall.train.big_small.study import WAYS, Rounds, opening_values, self_play
from cardhall.train.markdown import markdown_table
from cardhall.train.plots import BLUE, new_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEADS = (-20, -10, -5, -1, 2, 6, 11, 21)  # where each band of the Bettor's lead starts
_FEWEST_ROUNDS = 10  # in a cell of the plot of stakes


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"), metavar="DIR")
    parser.add_argument("--games", type=int, default=20_000, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    given = parser.parse_args(argv)
    values = shipped_values(Rules())
    assert values is not None
    rounds, payoffs = self_play(values, given.games, given.seed)
    plots = {"first": going_first(), "cards": cards(rounds), "stakes": stakes(rounds)}
    for name, figure in plots.items():
        figure.savefig(given.out / f"big-small-{name}.png")
    for name, rules in SHIPPED.items():
        by_card = np.array(opening_values(rules))
        print(f"Going first, {name}: {by_card.mean():+.4f}; by dealer card {by_card.round(3)}")
    print("In self-play:", _with_margin(payoffs, np.arange(len(payoffs))))
    print(markdown_table(_mix_rows(rounds)), markdown_table(_cost_rows(rounds)), sep="\n\n")


def going_first() -> "Figure":
    figure, axes = new_plot("What going first is worth")
    chips = range(1, 21)
    for label, switches, stacks in (
        ("full game (fitted)", {}, chips),
        ("quick mode (fitted)", {"rounds": 10}, chips),
        ("3 dealer cards (exact)", {"dealer_cards": 3}, range(1, 7)),
    ):
        worth = [np.mean(opening_values(Rules(**switches, chips=each))) for each in stacks]
        axes.plot(stacks, worth, "o-", markersize=4, label=label)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="starting chips", ylabel="first Contester's wins minus losses", xticks=chips)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure


def cards(rounds: Rounds) -> "Figure":
    figure, axes = new_plot("The Contester's card, over a whole game", height=4.6)
    dealer_cards = range(1, 10)
    chances = np.array([rounds.cards[rounds.dealer == each].mean(axis=0) for each in dealer_cards])
    _shade(figure, chances, "chance")
    axes.set_yticks(range(9), map(str, dealer_cards))
    axes.set(xlabel="card played", ylabel="dealer card", xticks=range(11))
    return figure


def stakes(rounds: Rounds) -> "Figure":
    figure, axes = new_plot("The stake, when no side is sure", 9, 4.2)
    band = np.digitize(rounds.chips[:, 1] - rounds.chips[:, 0], _LEADS)
    cells = band[~rounds.sure], rounds.number[~rounds.sure] - 1
    totals, counts = np.zeros((2, len(_LEADS) + 1, rounds.number.max()))
    np.add.at(totals, cells, rounds.staked[~rounds.sure])
    np.add.at(counts, cells, 1)
    _shade(figure, totals / np.where(counts < _FEWEST_ROUNDS, np.nan, counts), "mean share staked")
    inner = [f"{low:+} to {high - 1:+}" for low, high in pairwise(_LEADS)]
    axes.set_yticks(range(len(totals)), [f"below {_LEADS[0]}", *inner, f"{_LEADS[-1]:+} or more"])
    axes.set_xticks(range(totals.shape[1]), map(str, range(1, totals.shape[1] + 1)))
    axes.set(xlabel="round", ylabel="the Bettor's lead in chips")
    axes.invert_yaxis()
    return figure


def _shade(figure: "Figure", shares: Floats, meaning: str) -> None:
    axes = figure.axes[0]
    image = axes.imshow(100 * shares, cmap="Blues", vmin=0, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        if not np.isnan(share):
            colour = "white" if share > 0.55 * np.nanmax(shares) else BLUE
            axes.text(column, row, f"{100 * share:.0f}", ha="center", va="center", color=colour)
    figure.colorbar(image, label=f"{meaning}, %")


def _mix_rows(rounds: Rounds) -> list[dict[str, str]]:
    difference = np.arange(rounds.cards.shape[1]) - rounds.dealer[:, None]
    below, equal, above = ((rounds.cards * (np.sign(difference) == s)).sum(1) for s in (-1, 0, 1))
    gain, edge = (rounds.cards * difference.clip(0)).sum(axis=1), abs(above - below)
    columns = {"below": below, "equal": equal, "above": above, "Bettor's edge": edge}
    return [
        {"dealer card": str(card)}
        | {name: f"{each[rounds.dealer == card].mean():.0%}" for name, each in columns.items()}
        | {"chips gained": f"{gain[rounds.dealer == card].mean():.1f}"}
        for card in np.unique(rounds.dealer)
    ]


def _cost_rows(rounds: Rounds) -> list[dict[str, str]]:
    always, lead = np.ones_like(rounds.sure), rounds.chips[:, 1] - rounds.chips[:, 0]
    early, late = ~rounds.sure & (rounds.number <= 14), ~rounds.sure & (rounds.number > 14)
    long_stack = rounds.chips[:, 1] > ladder.ALL_IN
    cases: list[tuple[str, str, Bools]] = [
        ("all in on the sure side", "a side is sure", rounds.sure),
        ("no stake", "a side is sure", rounds.sure),
        ("no stake", "no side is sure, rounds 1-14", early),
        ("kelly's stake", "no side is sure, rounds 1-14", early),
        ("all in on a coin flip", "no side is sure, rounds 1-14", early),
        ("no stake", "no side is sure, ahead, rounds 15-18", late & (lead > 0)),
        ("no stake", "no side is sure, behind, rounds 15-18", late & (lead < 0)),
        ("all in on a coin flip", "no side is sure, ahead, rounds 15-18", late & (lead > 0)),
        ("all in on a coin flip", "no side is sure, behind, rounds 15-18", late & (lead < 0)),
        ("counter's card", "always", always),
        ("bluffer's card", "always", always),
        ("equal card", "held, and a side is sure", rounds.has_equal & rounds.sure),
        ("equal card", "held, and no side is sure", rounds.has_equal & ~rounds.sure),
        ("nearest rung", f"over {ladder.ALL_IN} chips", long_stack),
        ("best mix of rungs", f"over {ladder.ALL_IN} chips", long_stack),
    ]
    return [
        {
            "way to play": way,
            "when": when,
            "share of rounds": f"{rows.mean():.1%}",
            "cost a use": _with_margin(rounds.costs[rows, WAYS.index(way)], rounds.game[rows]),
        }
        for way, when, rows in cases
    ]


def _with_margin(samples: Floats | Ints, games: Ints) -> str:
    """A mean and its 95% interval. The rounds of one game are not independent, but games are."""
    mean = samples.mean()
    margin = 1.96 * np.linalg.norm(np.bincount(games, samples - mean)) / len(samples)
    return f"{round(mean, 4) + 0.0:.4f} ± {margin:.4f}"


if __name__ == "__main__":
    main()
