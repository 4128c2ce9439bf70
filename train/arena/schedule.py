"""How long contests go on, the loop that plays them, and what is saved when they end or stop."""

import io
import math
import os
import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

import numpy as np

from cardhall.agents.agent import CannotPlayError
from cardhall.envs.core.players import AgentError
from cardhall.envs.core.seeds import checked_seed
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.files import user_path, write_atomically
from cardhall.support.progress import progress_bar
from cardhall.support.terminal import inert
from cardhall.train.arena.duplicate import Contest, Leg, LegStoppedError, Played, legs_of
from cardhall.train.arena.entrants import Entrant
from cardhall.train.arena.journal import Journal
from cardhall.train.arena.legs import batches, largest_batch, play_legs
from cardhall.train.arena.tally import Tally
from cardhall.train.arena.text_games import play_text_games
from cardhall.train.report.csv_text import write_csv
from cardhall.train.report.estimate import Estimate
from cardhall.train.workers.pool import Workers, using

DEFAULT_GAMES = 10_000
MOST_GAMES_FOR_A_PRECISION = 10_000_000
MAX_GAMES = 10**10
# A few deals can agree by chance, and would look more precise than they are.
_FEWEST_DEALS_FOR_A_PRECISION = 512
# With the luck gone, payoffs are skewed by costly mistakes, which a short match may not meet.
_FEWEST_DEALS_WITHOUT_LUCK = 100
_ROWS_AT_ONCE = 50_000
_MOST_SCORES_SO_FAR = 40


@dataclass
class Schedule:
    """Plays contests inside a `with` block. They share its workers, its files and its journal."""

    games: int | None = None  # for each pairing; with a precision, the most to play
    precision: float | None = None  # stop once the 95% interval reaches no further either way
    workers: int | Workers | None = None
    ray: str | None = None
    progress: bool = False
    record: str | os.PathLike[str] | None = None  # a file to append every game to
    deals: str | os.PathLike[str] | None = None  # a CSV file for a row on every game
    resume: bool = False
    reduce_variance: object = False

    def __post_init__(self) -> None:
        if self.games is not None:
            whole_number("games", self.games, 1, MAX_GAMES)
        precision = self.precision
        if precision is not None and not (isinstance(precision, Real) and precision > 0):
            raise InputError(f"precision must be a number above 0, not {brief(precision)}")
        if self.deals is not None:
            _check_deals_file(user_path(self.deals), self.record)
        self._journal = Journal(self.record, bool(self.resume))
        self._tallies: list[Tally] = []
        self._notes: set[str] = set()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._workers = self._stack.enter_context(using(self.workers, self.ray))
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._stack:
            can_resume = error is not None and self._journal.keep()
            has_games = any(tally.games_finished for tally in self._tallies)
            if error is not None and has_games:
                self._tell_score_so_far(error, can_resume)
            if self.deals is not None and has_games:
                self._write_deals(user_path(self.deals))
            if error is None and self._tallies:
                self._journal.discard()

    def play(
        self, title: str, contest: Contest, agents: Sequence[Any], margin: Callable[[Tally], float]
    ) -> Tally:
        """`margin` measures the interval that `precision` is about."""
        checked_seed(contest.seed)
        contest = replace(contest, recorded=self.record is not None, luck=self._luck(contest))
        entrants = self._admit(contest, agents)
        self._workers.start()  # before the file of records is made
        deals, largest = self._deals(contest.rules.players), largest_batch(entrants)
        if contest.luck is not None and deals < _FEWEST_DEALS_WITHOUT_LUCK:
            self._say_once(
                f"with fewer than {_FEWEST_DEALS_WITHOUT_LUCK * contest.rules.players} games, "
                "an interval with reduced variance may be too narrow"
            )
        tally = Tally(contest, batches(deals, largest))
        for played in self._journal.begin(self._options(contest, entrants, deals, largest)):
            tally.add(played)
        self._tallies.append(tally)
        if tally.games_finished and self.progress:
            print(f"{inert(title)}: resuming after {tally.games_finished:,} games", file=sys.stderr)
        try:
            with closing(self._rest(tally, entrants, deals, largest)) as legs:
                self._add_up(title, tally, legs, deals, margin)
        except CannotPlayError:
            raise
        except AgentError as error:
            raise AgentError(f"{error}. Seed {contest.seed} repeats this match.") from error
        return tally

    def _admit(self, contest: Contest, agents: Sequence[Any]) -> list[Entrant]:
        """Loads the agents. Refuses any that cannot play, and names any that learned otherwise."""
        with redirect_stdout(sys.stderr):
            entrants = [Entrant.of(contest.game, each) for each in agents]
        for each in entrants:
            each.require_able(contest.game, contest.rules)
        for each in entrants:
            if note := each.note_on_rules(contest.game, contest.rules):
                self._say_once(note)
        return entrants

    def _say_once(self, note: str) -> None:
        if note not in self._notes:
            self._notes.add(note)
            print("cardhall:", inert(note), file=sys.stderr)

    def _deals(self, players: int) -> int:
        """Whole deals, and at least the two that an interval needs."""
        default = DEFAULT_GAMES if self.precision is None else MOST_GAMES_FOR_A_PRECISION
        return max(-(-int(self.games or default) // players), 2)

    def _luck(self, contest: Contest) -> Any:
        if not self.reduce_variance:
            return None
        if contest.game.luck is None:
            raise InputError(
                f"variance cannot be reduced in {contest.game.name}; duplicate deals are all it has"
            )
        return resolve_name(contest.game.luck)(contest.rules, self.reduce_variance)

    def _options(self, contest: Contest, entrants: list[Entrant], *sizes: int) -> object:
        """All that must be the same for a match to resume. An agent's code may have been mended."""
        files = (each.saved for each in entrants if each.saved is not None)
        weights = [path / "agent.safetensors" if path.is_dir() else path for path in files]
        return (
            (contest.game.name, contest.rules, contest.pairings, int(contest.seed), contest.names),
            (sizes, self.precision, bool(self.reduce_variance)),
            [each.reads_text for each in entrants],
            [path.stat().st_mtime_ns for path in weights if path.exists()],
        )

    def _rest(
        self, tally: Tally, entrants: list[Entrant], deals: int, largest: int
    ) -> Generator[Played, None, None]:
        """Plays the legs that the tally lacks."""
        contest = tally.contest

        def lacking(parts: Any) -> Generator[Leg, None, None]:
            for leg in chain.from_iterable(legs_of(contest, part) for part in parts):
                if not tally.has(leg.deals.start, leg.pairing, leg.seat):
                    yield leg

        if not any(each.reads_text for each in entrants):
            games = deals * len(legs_of(contest, range(0))) - tally.games_finished
            legs = lacking(batches(deals, largest))
            yield from play_legs(contest, entrants, legs, games, self._workers)
            return
        for batch in batches(deals, largest):
            legs = lacking(range(deal, deal + 1) for deal in batch)
            yield from play_text_games(contest, entrants, legs, self._journal)

    def _add_up(
        self,
        title: str,
        tally: Tally,
        legs: Generator[Played, None, None],
        deals: int,
        margin: Callable[[Tally], float],
    ) -> None:
        all_games = deals * len(legs_of(tally.contest, range(0)))
        measured, near, note = 0, 0.0, ""
        with progress_bar(title, self.progress) as report:
            while True:
                if measured < tally.deals:
                    measured = tally.deals
                    reach = margin(tally) if measured > 1 else math.inf
                    near = self._nearness(measured, reach)
                    note = f"{measured * tally.contest.rules.players:,} games, ±{reach:.3f}"
                report(max(tally.games_finished / all_games, near), note)
                try:
                    if near >= 1 or (played := next(legs, None)) is None:
                        return
                except LegStoppedError as stopped:
                    self._journal.record(stopped.finished)
                    tally.add_unscored(stopped.finished)
                    for each in getattr(stopped, "__notes__", ()):  # a worker's traceback
                        stopped.error.add_note(each)
                    raise stopped.error from stopped.error.__cause__
                tally.add(played)
                self._journal.add(played)

    def _nearness(self, deals: int, reach: float) -> float:
        """Roughly the share of the games that the precision needs; 1 once it is reached."""
        if self.precision is None or deals < _FEWEST_DEALS_FOR_A_PRECISION:
            return 0.0
        return 1.0 if reach <= self.precision else (self.precision / reach) ** 2

    def _tell_score_so_far(self, error: BaseException, can_resume: bool) -> None:
        lines = list(islice(chain.from_iterable(map(_so_far, self._tallies)), _MOST_SCORES_SO_FAR))
        if can_resume:
            lines.append("The same match with --resume (in Python, resume=True) carries on.")
        if self.progress:
            print(*lines, sep="\n", file=sys.stderr)
        else:
            error.add_note("\n".join(lines))

    def _write_deals(self, path: Path) -> None:
        tables = [t.by_game(each) for t in self._tallies for each in range(len(t.contest.pairings))]
        blank = dict.fromkeys(
            name for each in tables for row in islice(each.rows(), 1) for name in row
        )
        rows = (blank | row for each in tables for row in each.rows())
        parts: list[str] = []
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            write_csv(text := io.StringIO(), some)
            parts.append(text.getvalue().partition("\n")[2] if parts else text.getvalue())
        write_atomically(path, "".join(parts).encode(errors="replace"))


def _so_far(tally: Tally) -> Generator[str, None, None]:
    for pairing in range(len(tally.contest.pairings)):
        games = tally.by_game(pairing)
        if not games.values:
            return
        finished = (
            np.ones_like(games.payoffs, np.bool_) if games.finished is None else games.finished
        )
        payoffs, (deals, _) = games.payoffs[finished], finished.nonzero()
        if len(payoffs):
            score = (
                Estimate.of(payoffs, deals) if deals[0] < deals[-1] else f"{payoffs.mean():+.2f}"
            )
            line = f"So far, {games.agent} against {games.against}: {score} a game"
            yield f"{inert(line)} over {len(payoffs):,} finished games."


def _check_deals_file(path: Path, record: str | os.PathLike[str] | None) -> None:
    """Before the games are played, so that a slip does not waste them."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(
            f"cannot write the deals to {path}: it must be a file in a writable folder"
        )
    if record is not None and path.resolve() == user_path(record).resolve():
        raise InputError(f"{path} cannot hold both the deals and the records")
