"""Reviews recorded games in batches, and adds up each player's points lost."""

import heapq
import os
import time
from array import array
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, overload

import numpy as np

from cardhall.agents.loading import without_version
from cardhall.agents.mistakes import Decision, Mistake, decisions_in, looked_at_closely
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.records import Record, read
from cardhall.envs.records.format import Records
from cardhall.envs.records.replaying import Playback, for_each
from cardhall.support.errors import InputError, brief, unknown, whole_number
from cardhall.support.files import user_path
from cardhall.support.json_lines import read_objects
from cardhall.support.progress import progress_bar
from cardhall.train.arena.reviews import KindLoss, Review, Reviews
from cardhall.train.report.estimate import Estimate
from cardhall.train.workers.pool import Workers, using

TOP = 5
_MOST_LISTED = 1000
_CANDIDATES_PER_LISTED = 3  # a first look overrates the moves that it ranks highest
_RECORDS_AT_ONCE = 64
_SECONDS_BEFORE_WORKERS = 3.0
_NAMES_OFFERED = 40
_NORMAL_MARGIN = 1.96

Numbered = tuple[int, Record]
IsWanted = Callable[[str], bool]  # by a player's name


@overload
def review(records: Records, player: None = None, **options: Any) -> Reviews: ...
@overload
def review(records: Records, player: str, **options: Any) -> Review: ...
def review(  # type: ignore[misc]
    records: Records,
    player: str | None = None,
    *,
    game: str | Game | None = None,
    top: int = TOP,
    workers: int | Workers | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Review | Reviews:
    """Where `player`'s points went, by the champion's estimate; or every player's, by name.

    `records` is a file, or records as dicts. `game` keeps only that game's. `top` is how many of
    the costliest moves to list. `workers` and `ray` are as in `evaluate`.
    """
    with using(workers, ray) as pool:
        reviews = review_players(records, player, Reviewer(pool, top, progress), game)
    if player is None:
        return reviews
    if len(reviews) > 1:
        raise InputError(f"{brief(player)} could be {' or '.join(reviews)}; give its name and game")
    return next(iter(reviews.values()))


def review_players(
    records: Records, player: str | None, reviewer: "Reviewer", game: str | Game | None = None
) -> Reviews:
    """Never of nobody."""
    game_name, names = None if game is None else find_game(game).name, set[str]()

    def numbered() -> Iterator[Numbered]:
        for number, record in enumerate(read(records), 1):
            if game_name in (None, record.game.name):
                names.update(_names_in(record) if len(names) < _NAMES_OFFERED else ())
                yield number, record

    found = reviewer.run(numbered(), count_records(records), partial(_is_called, player))
    if not names:
        raise InputError(f"there are no records {f'of {game_name} ' * bool(game_name)}to review")
    if not found:
        raise unknown("player", player, sorted(names))
    return Reviews.of([each for each in found if each.player == player] or found)


def count_records(records: Records) -> int | None:
    """None if they can be read only once."""
    if isinstance(records, str | os.PathLike):
        is_file = os.fspath(records) != "-" and os.path.isfile(user_path(records))  # noqa: PTH113
        return sum(1 for _ in read_objects(os.fspath(records))) if is_file else None
    return len(records) if isinstance(records, Sized) else None


def _names_in(record: Record) -> list[str]:
    given = dict(enumerate(record.names))
    return [given.get(seat) or f"seat {seat}" for seat in range(record.rules.players)]


def _is_called(player: str | None, name: str) -> bool:
    """In any case. `champion` finds any version, as a record may be older than today's."""
    if player is None:
        return True
    asked, known = (str(each).strip().casefold() for each in (player, name))
    return asked in (known, without_version(known))


class _Reviewed(NamedTuple):
    """One record's part."""

    seats: list[int]
    decisions: list[Decision]
    finished: bool


class Reviewer(NamedTuple):
    workers: Workers
    top: int = TOP
    progress: bool = False
    keeps_rows: bool = True

    def run(self, records: Iterable[Numbered], count: int | None, wanted: IsWanted) -> list[Review]:
        top = whole_number("top", self.top, 1, _MOST_LISTED)
        accounts: dict[tuple[str, Game], _Account] = defaultdict(
            partial(_Account, top, self.keeps_rows)
        )
        with progress_bar("review", self.progress) as report:
            for done, ((number, record), part) in enumerate(self._reviewed(records, wanted), 1):
                names = _names_in(record)
                for seat in part.seats:
                    accounts[names[seat], record.game].add(number, record, part, seat)
                report(done / count if count else 0.0, f"{done:,} games")
            return [account.review(*key) for key, account in accounts.items()]

    def _reviewed(
        self, records: Iterable[Numbered], wanted: IsWanted
    ) -> Iterator[tuple[Numbered, _Reviewed]]:
        """The batches never depend on the workers, and neither do the numbers."""
        remaining, waiting = iter(records), deque[Numbered]()

        def batches(seconds: float) -> Iterator[list[Record]]:
            stop = time.monotonic() + seconds
            while time.monotonic() < stop and (batch := list(islice(remaining, _RECORDS_AT_ONCE))):
                waiting.extend(batch)
                yield [record for _, record in batch]

        here = _SECONDS_BEFORE_WORKERS if self.workers.optional else 0.0
        for workers, seconds in ((Workers(1), here), (self.workers, np.inf)):
            tasks = batches(seconds)
            if first := next(tasks, None):  # or no worker need start
                for parts in workers.map(partial(_review_batch, wanted), chain([first], tasks)):
                    yield from ((waiting.popleft(), part) for part in parts)


def _review_batch(wanted: IsWanted, records: list[Record]) -> list[_Reviewed]:
    def work(playback: Playback) -> list[_Reviewed]:
        seats = [
            [seat for seat, name in enumerate(_names_in(record)) if wanted(name)]
            for record in playback.records
        ]
        decisions = decisions_in(playback, seats)
        return list(map(_Reviewed, seats, decisions, playback.engine.done.tolist()))

    return [part for _, part in for_each(records, work)]


class _Account:
    """One player's losses so far. Beside the rows, it keeps a few numbers a game."""

    def __init__(self, top: int, keeps_rows: bool) -> None:
        self._top, self._keeps_rows = top, keeps_rows
        self._rows: list[dict[str, Any]] = []
        self._deals = array("Q")  # by game
        # By kind: each move's game, loss and margin.
        self._losses: dict[str, array[float]] = defaultdict(lambda: array("d"))
        self._candidates: list[tuple[float, int, int, Decision, Record]] = []  # a heap
        self._choices = self._skipped = self._unfinished = 0

    def add(self, number: int, record: Record, part: _Reviewed, seat: int) -> None:
        own = [each for each in part.decisions if each.seat == seat]
        judged = [each for each in own if not each.played_for]
        self._choices += len(judged)
        self._skipped += len(own) - len(judged)
        self._unfinished += not part.finished
        if self._keeps_rows:
            head = {"player": _names_in(record)[seat], "record": number}
            self._rows += [head | each.row() for each in judged]
        for each in judged:
            if verdict := each.verdict:
                self._losses[verdict.kind].extend((len(self._deals), verdict.lost, verdict.margin))
            if verdict and verdict.may_be_mistake:
                is_full = len(self._candidates) == _CANDIDATES_PER_LISTED * self._top
                push = heapq.heappushpop if is_full else heapq.heappush
                push(self._candidates, (verdict.lost, -number, -each.number, each, record))
        deal = ("record", number) if record.deal is None else ("deal", str(record.deal))
        self._deals.append(derive_seed(0, *map(ascii, deal)))

    def review(self, player: str, game: Game) -> Review:
        games = len(self._deals)
        losses = {kind: np.reshape(each, (-1, 3)) for kind, each in self._losses.items()}
        kinds = [KindLoss(kind, self._estimate(e), len(e) / games) for kind, e in losses.items()]
        return Review(
            player=player,
            game=game.name,
            games=games,
            lost=self._estimate(np.vstack([np.zeros((0, 3)), *losses.values()])),
            kinds=sorted(kinds, key=lambda each: -each.lost.mean),
            worst=sorted(self._mistakes(), key=lambda each: -each.lost)[: self._top],
            decisions=self._rows,
            choices=self._choices,
            skipped=self._skipped,
            unfinished=self._unfinished,
        )

    def _estimate(self, losses: Floats) -> Estimate:
        games, lost, margins = losses.T
        deals = np.array(self._deals).view(np.int64)
        by_game = np.bincount(games.astype(np.int64), lost, len(deals))
        if (deals != deals[0]).any():
            return Estimate.of(by_game, deals)
        noise = float(np.linalg.norm(margins)) / _NORMAL_MARGIN / len(deals)
        return Estimate(float(by_game.mean()), noise, deals=1, degrees_of_freedom=np.inf)

    def _mistakes(self) -> Iterator[Mistake]:
        for _, minus_number, _, decision, record in sorted(self._candidates, reverse=True):
            verdict = looked_at_closely(record, decision).verdict
            if verdict and verdict.is_mistake:
                yield Mistake.of(verdict, record, decision.number, -minus_number)
