"""What a review returns, as text, a notebook's tables, plain data and a plot."""

from collections import Counter
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Self

from cardhall.agents.mistakes import Mistake
from cardhall.support.tables import Bundle, Table, Tabular
from cardhall.support.terminal import encodable
from cardhall.train.report import plots
from cardhall.train.report.estimate import Estimate

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
_LOST = "points lost per game"
_ESTIMATE = "This is the champion's estimate, on what each seat knew, and no score."
_NO_MISTAKE = "No move was clearly a mistake."
_COLUMNS = ("lost", "lost_low", "lost_high")
_MOST_PLOTTED = 8  # players, as there are no more colours


@dataclass(frozen=True)
class KindLoss:
    """What one way of departing from the champion's move costs."""

    kind: str
    lost: Estimate  # per game
    moves: float  # per game

    def as_dict(self) -> Row:
        return {"kind": self.kind, **_lost_fields(self.lost), "moves": self.moves}


@dataclass(frozen=True)
class Review(Tabular):
    """Where one player's points went, by the champion's estimate."""

    player: str
    game: str
    games: int  # a record counts once for each seat that the player had
    lost: Estimate  # in payoff per game
    kinds: list[KindLoss]  # costliest first; they add up to `lost`
    worst: list[Mistake]  # costliest first
    decisions: list[Row] = field(repr=False)  # plain rows, one for each move that it chose
    choices: int  # how many such moves there are
    skipped: int  # those that a fallback or the room made in its place
    unfinished: int  # games

    def __str__(self) -> str:
        blocks = [
            f"record {each.record}, move {each.number}: {each}\n"
            f"  hand   {each.hand}\n  table  {each.table}"
            for each in self.worst
        ]
        worst = "\n".join(["The costliest moves:", *blocks]) if blocks else _NO_MISTAKE
        return f"{self.table()}\n\n{encodable(worst)}"

    def table(self) -> Table:
        """The points lost by kind."""
        whole = KindLoss("in all", self.lost, sum(each.moves for each in self.kinds))
        kind = f"{self.player}, by kind"
        rows = [
            {kind: each.kind, _LOST: _unsigned(each.lost), "moves per game": f"{each.moves:.2f}"}
            for each in (*self.kinds, whole)
        ]
        return Table(rows, f"{self._basis()}\n{_ESTIMATE}")

    def worst_table(self) -> Table:
        rows = [
            {"record": str(each.record), "move": str(each.number), "kind": each.kind}
            | {"hand": each.hand, "table": each.table}
            | {"played": each.played.text, "better": each.better.text}
            | {"lost": f"{each.lost:.2f} ± {each.margin:.2f}"}
            for each in self.worst
        ]
        return Table(rows, "The costliest moves." if rows else _NO_MISTAKE, text_columns=7)

    def as_dict(self) -> Row:
        return {
            "player": self.player,
            "game": self.game,
            "games": self.games,
            **_lost_fields(self.lost),
            "choices": self.choices,
            "skipped": self.skipped,
            "unfinished": self.unfinished,
            "kinds": [each.as_dict() for each in self.kinds],
            "worst": [
                {"record": each.record, "number": each.number, "seat": each.seat}
                | {"played": each.played.text, "better": each.better.text}
                | {"lost": each.lost, "margin": each.margin, "kind": each.kind}
                | {"hand": each.hand, "table": each.table}
                for each in self.worst
            ],
        }

    def plot(self) -> "Figure":
        """The points lost by kind, beside the position of the costliest move."""
        title = f"{self.player} loses {_unsigned(self.lost)} points per game"
        figure = _bars(title, {self.player: self}, f"{self._basis()} {_ESTIMATE}")
        if self.worst:
            from cardhall.envs.render.picture import draw_picture

            figure.set_size_inches(12, max(figure.get_figheight(), 4.8))
            grid = figure.add_gridspec(1, 2, width_ratios=(4, 5))
            figure.axes[0].set_subplotspec(grid[0])
            axes = figure.add_subplot(grid[1], title="The costliest move")
            axes.imshow(draw_picture(self.worst[0].scene()))
            axes.set_axis_off()
        return figure

    def _basis(self) -> str:
        games = f"{self.games:,} game{'s' * (self.games != 1)}"
        text = f"From {self.choices:,} choices in {games} of {self.game}"
        text += f", {self.unfinished:,} unfinished" * bool(self.unfinished)
        text += f"; {self.skipped:,} more were made in the player's place" * bool(self.skipped)
        return f"{text}." + " Intervals cover only the champion's doubt." * (self.lost.deals == 1)

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        html = f"{self.table().html()}<br>{self.worst_table().html()}"
        return {"text/plain": str(self), "text/html": html}


class Reviews(Tabular, dict[str, Review]):
    """Each player's `Review` by name, the fewest points lost first.

    A player of both games has two, named as in "Ann (big2)".
    """

    @classmethod
    def of(cls, reviews: list[Review]) -> Self:
        times = Counter(each.player for each in reviews)
        return cls(
            (each.player + f" ({each.game})" * (times[each.player] > 1), each)
            for each in sorted(reviews, key=lambda each: (each.game, each.lost.mean))
        )

    @property
    def decisions(self) -> list[Row]:
        """Every player's rows."""
        return [row for each in self.values() for row in each.decisions]

    def as_row(self) -> Row:
        """The points lost for a row of CSV. With several players, the keys begin with a name."""
        return {
            f"{name}: " * (len(self) > 1) + column: value
            for name, each in self.items()
            for column, value in zip(_COLUMNS, _lost_fields(each.lost).values(), strict=True)
        }

    def __str__(self) -> str:
        return "\n\n".join(map(str, [*[self.table()] * (len(self) > 1), *self.values()]))

    def table(self) -> Table:
        rows = [
            {"player": name, "costliest kind": each.kinds[0].kind if each.kinds else ""}
            | {"games": f"{each.games:,}", _LOST: _unsigned(each.lost)}
            for name, each in self.items()
        ]
        return Table(rows, _ESTIMATE, text_columns=2)

    def plot(self) -> "Figure":
        """The points lost by kind, for up to eight players: those with the most games."""
        if len(self) == 1:
            return next(iter(self.values())).plot()
        shown = sorted(self.items(), key=lambda item: -item[1].games)[:_MOST_PLOTTED]
        return _bars("Where the points went", dict(shown), _ESTIMATE)


def _bars(title: str, reviews: dict[str, Review], note: str) -> "Figure":
    series = {
        name: {each.kind: each.lost for each in review.kinds} or {"in all": review.lost}
        for name, review in reviews.items()
    }
    return plots.bars(title, series, _LOST, note)


def _lost_fields(lost: Estimate) -> Row:
    low, high = lost.interval
    return {"lost": lost.mean, "low": low, "high": high}


def _unsigned(lost: Estimate) -> str:
    """A plus sign would make a loss look like a gain."""
    return str(lost).removeprefix("+")
