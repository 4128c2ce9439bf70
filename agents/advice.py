"""What the champion makes of every legal move."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

import numpy as np

from cardhall.agents.catalog import catalog_of
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.envs.records import Record, read
from cardhall.envs.records.replaying import Playback
from cardhall.support.errors import InputError, whole_number
from cardhall.support.tables import Table, Tabular

# For a view whose rows are guesses at one position: each legal move's probability and value.
Advisor = Callable[[Any], tuple[Floats, Floats]]
_MISTAKE = 0.15  # of the game's reward scale: 3 points of Big2


@dataclass(frozen=True)
class Advice:
    """One legal move, and what the champion makes of it."""

    move: int
    text: str
    probability: float  # that the champion's policy gives it
    value: float  # the payoff to expect after it, if the champion plays on in every seat


class Ranking(Tabular, list[Advice]):
    """Every legal move, best first."""

    def table(self, top: int = 12) -> Table:
        shown = self[: whole_number("top", top, 1, 10**9)]
        rows = [
            {"move": a.text, "probability": f"{a.probability:.1%}", "value": f"{a.value:+.2f}"}
            for a in shown
        ]
        note = "A value is the payoff to expect, if the champion plays on in every seat."
        more = f"The best {len(shown):,} of {len(self):,} moves. " * (len(shown) < len(self))
        return Table(rows, more + note)


@dataclass(frozen=True)
class Mistake:
    """A recorded move, beside the champion's much better one."""

    number: int  # of the move in its record, from 1
    seat: int
    played: Advice
    better: Advice


def advise(game: str | Game, view: View) -> Ranking:
    """Every legal move of one game, best first. The same view always gets the same advice.

    If the view has several rows, they are guesses at one position, and the advice is their mean.
    """
    source = catalog_of(game).advisor
    if source is None:
        raise InputError(f"{find_game(game).name} has no champion to give advice")
    if not len(view) or not view.to_move.all():
        raise InputError(
            "the game is over or it is another seat's turn, so there is no move to make"
        )
    moves = view.legal[0]
    if not np.array_equal(view.legal.moves, np.tile(moves, len(view))):
        raise InputError("advice is about one position, but these games have different moves")
    advisor: Advisor = resolve_name(source)
    rows = zip(moves.tolist(), *(each.tolist() for each in advisor(view)), strict=True)
    advice = [Advice(move, view.move_text(move), chance, value) for move, chance, value in rows]
    return Ranking(sorted(advice, key=lambda each: (-round(each.probability, 4), -each.value)))


def review(record: Record | Mapping[str, Any], seat: int | None = None) -> Iterator[Mistake]:
    """The moves where the champion's would have done much better, on what that seat knew."""
    (record,) = read(record)
    threshold = _MISTAKE * record.game.encoding(record.rules).reward_scale
    for number, (_, view, moves) in enumerate(Playback([record]).turns(), 1):
        if view.legal.counts[0] > 1 and seat in (None, view.seat[0]):
            advice = advise(record.game, view)
            played = next(each for each in advice if each.move == moves[0])
            if advice[0].value - played.value >= threshold:
                yield Mistake(number, int(view.seat[0]), played, advice[0])
