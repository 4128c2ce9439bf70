"""Sets the moves that were played beside the champion's, and says what each lost."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cardhall.agents.advice import Advice
from cardhall.agents.assessment import advisor_of, require_view_of
from cardhall.envs.core.arrays import Ints, join_rows, where_true, whole_numbers
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.view import View
from cardhall.envs.records import Record, read
from cardhall.envs.records.format import OneRecord
from cardhall.envs.records.replaying import Playback
from cardhall.support.errors import InputError, whole_number

FIRST_GUESSES = 16
SECOND_GUESSES = 128
_LEAST_MISTAKE = 0.05  # of the game's reward scale: one point of Big2


@dataclass(frozen=True)
class Mistake:
    """A recorded move, beside the champion's clearly better one."""

    number: int  # of the move in its record, from 1
    seat: int
    played: Advice
    better: Advice
    kind: str = ""

    @property
    def lost(self) -> float:
        return self.better.value - self.played.value


@dataclass(frozen=True)
class Verdict:
    """On a move that the champion would not have made."""

    played: Advice
    better: Advice  # the champion's move, which may turn out to be no better
    margin: float  # how far the 95% interval of the loss reaches either way
    kind: str
    least_mistake: float

    @property
    def lost(self) -> float:
        return self.better.value - self.played.value

    @property
    def is_mistake(self) -> bool:
        return self.lost >= self.least_mistake and self.lost > self.margin

    @property
    def may_be_mistake(self) -> bool:
        return self.lost > 0 and self.lost + self.margin >= self.least_mistake


@dataclass(frozen=True)
class Decision:
    """A recorded move that its player chose from several."""

    number: int
    seat: int
    played: str
    verdict: Verdict | None  # None if the champion might have made the same move

    def row(self) -> dict[str, Any]:
        verdict = self.verdict
        return {
            "number": self.number,
            "seat": self.seat,
            "played": self.played,
            "better": verdict.better.text if verdict else self.played,
            "lost": verdict.lost if verdict else 0.0,
            "margin": verdict.margin if verdict else 0.0,
            "kind": verdict.kind if verdict else None,
            "mistake": verdict is not None and verdict.is_mistake,
        }


def judge(game: Game, view: View, played: Ints, closely: bool = False) -> list[Verdict | None]:
    """A close look takes more guesses, and new ones: the first look's luck does not carry over."""
    advisor, verdicts = advisor_of(game), list[Verdict | None]([None] * len(view))
    if not len(view):
        return verdicts
    seeds = np.full(len(view), int(closely))
    pairs = advisor.compare(view, played, SECOND_GUESSES if closely else FIRST_GUESSES, seeds)
    rows, moves = where_true(pairs.moves.counts > 0), pairs.moves.moves
    columns = (
        each.tolist() for each in (moves, pairs.probabilities, pairs.values, pairs.margins())
    )
    advice = [
        Advice(move, view.move_text(move), *rest) for move, *rest in zip(*columns, strict=True)
    ]
    margins = pairs.margins(np.arange(len(moves)) ^ 1)[::2].tolist()
    kinds = advisor.kinds(view[rows], moves[::2], moves[1::2])
    least = _LEAST_MISTAKE * game.encoding(view.rules).reward_scale
    for row, *rest in zip(rows.tolist(), advice[::2], advice[1::2], margins, kinds, strict=True):
        verdicts[row] = Verdict(*rest, least_mistake=least)
    return verdicts


def points_lost(game: str | Game, view: View, moves: Sequence[int] | Ints) -> list[float]:
    """For a move in each game of a view: the value of the champion's move, less its own."""
    game = find_game(game)
    require_view_of(game, view)
    played, legal = whole_numbers("moves", moves, len(view)), view.legal
    if np.count_nonzero(legal.moves == played[legal.rows]) < len(view):
        raise InputError("each game needs a legal move of the seat that is to move")
    return [each.lost if each else 0.0 for each in judge(game, view, played)]


def decisions_in(
    playback: Playback, seats: Sequence[Collection[int]], closely: bool = False
) -> list[list[Decision]]:
    """For each record, the decisions of its `seats`. `closely` gives mistakes a second look."""
    found: list[list[Decision]] = [[] for _ in playback.records]
    played_for = [set(record.played_for) for record in playback.records]
    places, views, played = [], [], []
    for turn, (rows, view, moves) in enumerate(playback.turns()):
        movers = zip(rows.tolist(), view.seat.tolist(), strict=True)
        is_own = [seat in seats[row] and turn not in played_for[row] for row, seat in movers]
        chosen = np.array(is_own) & (view.legal.counts > 1)
        places += [(row, turn + 1) for row in rows[chosen].tolist()]
        views.append(view[chosen])
        played.append(moves[chosen])
    if not places:
        return found
    view, moves = join_rows(views), np.concatenate(played)
    verdicts = judge(playback.game, view, moves)
    if closely:
        again = where_true(np.array([bool(each and each.may_be_mistake) for each in verdicts]))
        second = judge(playback.game, view[again], moves[again], closely=True)
        for index, verdict in zip(again.tolist(), second, strict=True):
            verdicts[index] = verdict
    for index, (row, number) in enumerate(places):
        text = view.move_text(int(moves[index]))
        found[row].append(Decision(number, int(view.seat[index]), text, verdicts[index]))
    return found


def review_game(record: OneRecord, seat: int | None = None) -> list[dict[str, Any]]:
    """A plain row for each move that was chosen from several, by one seat or by any.

    The keys are `number`, `seat`, `played`, `better`, `lost`, `margin`, `kind` and `mistake`.
    """
    return [each.row() for each in _decisions_of(record, seat)]


def review(record: OneRecord, seat: int | None = None) -> Iterator[Mistake]:
    """The moves where the champion's was clearly better, on what that seat knew."""
    for each in _decisions_of(record, seat):
        if (verdict := each.verdict) and verdict.is_mistake:
            yield Mistake(each.number, each.seat, verdict.played, verdict.better, verdict.kind)


def _decisions_of(given: OneRecord, seat: int | None) -> list[Decision]:
    record: Record
    (record,) = read(given)
    players = record.rules.players
    seats = range(players) if seat is None else [whole_number("seat", seat, 0, players - 1)]
    return decisions_in(Playback([record]), [seats], closely=True)[0]
