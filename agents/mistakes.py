"""Sets the moves that were played beside the champion's, and says what each lost."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from cardhall.agents.advice import Advice
from cardhall.agents.assessment import advisor_of
from cardhall.envs.adapters.rendering import scene_of
from cardhall.envs.core.arrays import Ints, join_rows, where_true
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.envs.records import Record, read, restore
from cardhall.envs.records.format import OneRecord
from cardhall.envs.records.replaying import Playback
from cardhall.envs.render.scene import Scene
from cardhall.support.errors import InputError, whole_number

_LEAST_MISTAKE = 0.05  # of the game's reward scale: one point of Big2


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
        return _loss(self.played, self.better)

    @property
    def is_mistake(self) -> bool:
        return self.lost >= self.least_mistake and self.lost > self.margin

    @property
    def may_be_mistake(self) -> bool:
        return self.lost > 0 and self.lost + self.margin >= self.least_mistake


@dataclass(frozen=True)
class Decision:
    """A recorded turn with more than one legal move."""

    number: int
    seat: int
    played: str
    verdict: Verdict | None = None  # None if the champion might have made the same move
    played_for: bool = False  # by a fallback or the room, so it is not judged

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


@dataclass(frozen=True)
class Mistake:
    """A recorded move, beside the champion's clearly better one. A notebook draws its position."""

    number: int  # of the move in its record, from 1
    seat: int
    played: Advice
    better: Advice
    margin: float = 0.0  # how far the 95% interval of `lost` reaches either way
    kind: str = ""
    hand: str = ""
    table: str = ""  # with what else is public and matters most
    record: int = 1  # its number in the file, from 1
    _source: Record | None = field(default=None, repr=False, compare=False)

    @classmethod
    def of(cls, verdict: Verdict, source: Record, number: int, record: int = 1) -> Self:
        view = restore(source, number - 1).view()
        loss = verdict.played, verdict.better, verdict.margin, verdict.kind
        hand, table = advisor_of(source.game).position(view)
        return cls(number, int(view.seat[0]), *loss, hand, table, record, source)

    @property
    def lost(self) -> float:
        return _loss(self.played, self.better)

    def __str__(self) -> str:
        moves = f"{self.played.text}? Better was {self.better.text}"
        return f"{moves}, by {self.lost:.2f} ± {self.margin:.2f} ({self.kind})"

    def scene(self) -> Scene:
        """The table as the player saw it."""
        if self._source is None:
            raise InputError("only a mistake from a review has a position")
        game, rules = self._source.game, self._source.rules
        engine = restore(self._source, self.number - 1)
        scene = scene_of(game)(engine, game.encoding(rules), self.seat, False)
        return replace(scene, caption=str(self)).with_names(self._source.names)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        return self.scene()._repr_mimebundle_()


def _loss(played: Advice, better: Advice) -> float:
    return round(better.value - played.value, 9)


def judge(game: Game, view: View, played: Ints, closely: bool = False) -> list[Verdict | None]:
    """For each row of the view; None where the champion might have made the same move."""
    advisor, verdicts = advisor_of(game), list[Verdict | None]([None] * len(view))
    if not len(view):
        return verdicts
    pairs = advisor.compare(view, played, closely)
    rows, moves = where_true(pairs.moves.counts > 0), pairs.moves.moves
    columns = (moves, pairs.probabilities, pairs.values, pairs.margins())
    listed = zip(*(each.tolist() for each in columns), strict=True)
    advice = [Advice(move, view.move_text(move), *rest) for move, *rest in listed]
    margins = pairs.margins(np.arange(len(moves)) ^ 1)[::2].tolist()
    kinds = advisor.kinds(view[rows], moves[::2], moves[1::2])
    least = _LEAST_MISTAKE * game.encoding(view.rules).reward_scale
    for pair, row in enumerate(rows.tolist()):
        own, better = advice[2 * pair : 2 * pair + 2]
        verdicts[row] = Verdict(own, better, margins[pair], kinds[pair], least)
    return verdicts


def looked_at_closely(record: Record, decision: Decision) -> Decision:
    verdict = decision.verdict
    if not (verdict and verdict.may_be_mistake and advisor_of(record.game).is_sampled):
        return decision
    view = restore(record, decision.number - 1).view()
    (second,) = judge(record.game, view, np.array([verdict.played.move]), closely=True)
    return replace(decision, verdict=second)


def decisions_in(playback: Playback, seats: Sequence[Collection[int]]) -> list[list[Decision]]:
    """For each record, the decisions of its `seats`, at a first look."""
    advisor_of(playback.game)  # a game with no champion is refused even if nothing is judged
    found: list[list[Decision]] = [[] for _ in playback.records]
    played_for = [set(record.played_for) for record in playback.records]
    places, views, played = [], [], []
    for turn, (rows, view, moves) in enumerate(playback.turns()):
        judged = []
        for index in where_true(view.legal.counts > 1).tolist():
            row, seat = int(rows[index]), int(view.seat[index])
            if seat in seats[row]:
                text, is_own = view.move_text(int(moves[index])), turn not in played_for[row]
                if is_own:
                    judged.append(index)
                    places.append((row, len(found[row])))
                found[row].append(Decision(turn + 1, seat, text, played_for=not is_own))
        if judged:
            views.append(view[np.array(judged)])
            played.append(moves[judged])
    verdicts = judge(playback.game, join_rows(views), np.concatenate(played)) if views else []
    for (row, place), verdict in zip(places, verdicts, strict=True):
        found[row][place] = replace(found[row][place], verdict=verdict)
    return found


def review_game(record: OneRecord, seat: int | None = None) -> list[dict[str, Any]]:
    """A plain row for each move that was chosen from several, by one seat or by any.

    The keys are `number`, `seat`, `played`, `better`, `lost`, `margin`, `kind` and `mistake`.
    Each move that may be a mistake has had the close look.
    """
    return [each.row() for each in _decisions_of(_only(record), seat)]


def review(record: OneRecord, seat: int | None = None) -> Iterator[Mistake]:
    """The moves where the champion's was clearly better, on what that seat knew."""
    source = _only(record)
    for each in _decisions_of(source, seat):
        if each.verdict and each.verdict.is_mistake:
            yield Mistake.of(each.verdict, source, each.number)


def _only(record: OneRecord) -> Record:
    if len(found := list(islice(read(record), 2))) != 1:
        raise InputError("expected one record; `arena.review` takes any number")
    return found[0]


def _decisions_of(record: Record, seat: int | None) -> list[Decision]:
    players = record.rules.players
    seats = range(players) if seat is None else [whole_number("seat", seat, 0, players - 1)]
    (decisions,) = decisions_in(Playback([record]), [seats])
    return [looked_at_closely(record, each) for each in decisions if not each.played_for]
