"""Draws the study's plots and prints its tables: `python -m cardhall.train.big_small.figures`."""

import argparse
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from cardhall.agents.big_small.solver.fitted import SHIPPED
from cardhall.envs.big_small import QUICK_ROUNDS, Rules
from cardhall.envs.big_small import actions as ladder
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.tables import Table
from cardhall.train.big_small.study import WAYS, Rounds, opening_values, self_play
from cardhall.train.report.estimate import Estimate
from cardhall.train.report.plots import new_plot

if TYPE_CHECKING:
    from matplotlib.figure import Figure

__all__ = ["cards", "costs", "going_first", "mixes", "stakes"]

_LEADS = (-20, -10, -5, -1, 2, 6, 11, 21)  # where each band of the Bettor's lead starts
_FEWEST_GAMES = 10  # behind a cell of a plot, or a row of costs
_WIDEST_MARGIN = 10  # percentage points, of a cell that is shown
_MOST_CHIPS_SOLVED = 6


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/images"), metavar="DIR")
    parser.add_argument("--games", type=int, default=20_000, metavar="N")
    parser.add_argument("--seed", type=int, default=1, metavar="S")
    given = parser.parse_args(argv)
    if not given.out.is_dir():
        parser.error(f"there is no folder {given.out}")
    rounds, payoffs = self_play(given.games, given.seed)
    plots = {"first": going_first(), "cards": cards(rounds), "stakes": stakes(rounds)}
    for name, figure in plots.items():
        figure.savefig(given.out / f"big-small-{name}.png")
    for name, rules in SHIPPED.items():
        by_card = np.array(opening_values(rules))
        print(f"Going first, {name}: {by_card.mean():+.4f}; by dealer card {by_card.round(3)}")
    print("In self-play:", Estimate.of(payoffs, np.arange(len(payoffs))))
    print(mixes(rounds).markdown(), costs(rounds).markdown(), sep="\n\n")


def going_first(chips: Sequence[int] = range(1, 21)) -> "Figure":
    """The first Contester's value, for each number of starting `chips`."""
    note = (
        "Solved rather than played, so there is no sampling error. A fitted value is an estimate."
    )
    figure, axes = new_plot("What going first is worth", note=note)
    for label, switches, stacks in (
        ("full game (fitted)", {}, chips),
        ("quick mode (fitted)", {"rounds": QUICK_ROUNDS}, chips),
        (
            "3 dealer cards (exact)",
            {"dealer_cards": 3},
            [c for c in chips if c <= _MOST_CHIPS_SOLVED],
        ),
    ):
        worth = [np.mean(opening_values(Rules(**switches, chips=each))) for each in stacks]
        axes.plot(stacks, worth, "o-", markersize=4, label=label)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xlabel="starting chips", ylabel="first Contester's wins minus losses", xticks=chips)
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)
    return figure


def cards(rounds: Rounds) -> "Figure":
    """The probability of each card against each dealer card."""
    dealer_cards = np.unique(rounds.dealer)
    cells = [
        [_mean(rounds, column, rounds.dealer == dealer) for column in rounds.cards.T]
        for dealer in dealer_cards
    ]
    figure = _shaded("The Contester's card, over a whole game", 7, rounds, cells, "chance")
    axes = figure.axes[0]
    axes.set_yticks(range(len(cells)), map(str, dealer_cards))
    axes.set(xlabel="card played", ylabel="dealer card", xticks=range(len(cells[0])))
    return figure


def stakes(rounds: Rounds) -> "Figure":
    """The share of the stack that is staked, by round and by the Bettor's lead."""
    band = np.digitize(rounds.chips[:, 1] - rounds.chips[:, 0], _LEADS)
    numbers = np.unique(rounds.number)
    cells = [
        [_mean(rounds, rounds.staked, rows & (rounds.number == number)) for number in numbers]
        for rows in (~rounds.sure & (band == each) for each in range(len(_LEADS) + 1))
    ]
    figure = _shaded("The stake, when no side is sure", 9, rounds, cells, "mean share staked")
    axes, inner = figure.axes[0], [f"{low:+} to {high - 1:+}" for low, high in pairwise(_LEADS)]
    axes.set_yticks(range(len(cells)), [f"below {_LEADS[0]}", *inner, f"{_LEADS[-1]:+} or more"])
    axes.set_xticks(range(len(numbers)), map(str, numbers))
    axes.set(xlabel="round", ylabel="the Bettor's lead in chips")
    axes.invert_yaxis()
    return figure


def mixes(rounds: Rounds) -> Table:
    """Where the Contester's card lies, for each dealer card."""
    difference = np.arange(rounds.cards.shape[1]) - rounds.dealer[:, None]
    below, equal, above = ((rounds.cards * (np.sign(difference) == s)).sum(1) for s in (-1, 0, 1))
    gain, edge = (rounds.cards * difference.clip(0)).sum(axis=1), abs(above - below)
    columns = {"below": below, "equal": equal, "above": above, "Bettor's edge": edge}
    rows = [
        {"dealer card": str(card)}
        | {name: f"{each[rounds.dealer == card].mean():.0%}" for name, each in columns.items()}
        | {"chips gained": f"{gain[rounds.dealer == card].mean():.1f}"}
        for card in np.unique(rounds.dealer)
    ]
    return Table(rows, _source(rounds))


def costs(rounds: Rounds) -> Table:
    """What some common ways to play give up."""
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
    table = [
        {
            "way to play": way,
            "when": when,
            "share of rounds": f"{rows.mean():.1%}",
            "cost a use": f"{round(cost.mean, 4) + 0.0:.4f} ± {cost.margin:.4f}",
        }
        for way, when, rows in cases
        if (cost := _mean(rounds, rounds.costs[:, WAYS.index(way)], rows))
    ]
    note = f"{_source(rounds)} Costs are in wins minus losses, with 95% intervals."
    return Table(table, note, text_columns=2)


def _shaded(
    title: str, width: float, rounds: Rounds, cells: list[list[Estimate | None]], meaning: str
) -> "Figure":
    known = [[(c.mean, c.margin) if c else (np.nan, np.inf) for c in row] for row in cells]
    shares, margins = 100 * np.array(known).transpose(2, 0, 1)
    shown = margins <= _WIDEST_MARGIN
    shares[~shown] = np.nan
    note = f"{_source(rounds)} Every 95% interval is within ± {margins[shown].max(initial=0):.1f}."
    note += " Rarer cases are left blank." * (not shown.all())
    figure, axes = new_plot(title, width, 4.4, note)
    image = axes.imshow(shares, cmap="Blues", vmin=0, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        if not np.isnan(share):
            colour = "white" if share > 0.55 * np.nanmax(shares) else "black"
            axes.text(column, row, f"{share:.0f}", ha="center", va="center", color=colour)
    figure.colorbar(image, label=f"{meaning}, %")
    return figure


def _mean(rounds: Rounds, samples: Floats | Ints, rows: Bools) -> Estimate | None:
    """The rounds of one game are not independent, but games are."""
    games = rounds.game[rows]
    return Estimate.of(samples[rows], games) if len(np.unique(games)) >= _FEWEST_GAMES else None


def _source(rounds: Rounds) -> str:
    return f"From {rounds.games:,} games of self-play by the fitted values."


if __name__ == "__main__":
    main()
