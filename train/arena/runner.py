"""How long matches go on, the loop that plays them, and what is saved when they end or stop."""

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
from cardhall.envs.records.format import recording_of
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.files import user_path, write_atomically
from cardhall.support.progress import progress_bar
from cardhall.support.terminal import inert
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.duplicate import (
    Match,
    MatchTask,
    TaskResult,
    TaskStoppedError,
    batches,
    largest_batch,
    play_tasks,
    tasks_of,
)
from cardhall.train.arena.journal import Journal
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
class MatchRunner:
    """Plays matches inside a `with` block. They share its workers, its files and its journal."""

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
        self, title: str, match: Match, given: Sequence[Any], margin: Callable[[Tally], float]
    ) -> Tally:
        """`margin` measures the interval that `precision` is about."""
        checked_seed(match.seed)
        match = replace(match, recorded=self.record is not None, luck=self._luck(match))
        agents = self._load_agents(match, given)
        if match.recorded:
            recording_of(match.game)  # fails before any game is played
        self._workers.start()  # before the file of records is made
        deals, largest = self._deals(match.rules.players), largest_batch(agents)
        if match.luck is not None and deals < _FEWEST_DEALS_WITHOUT_LUCK:
            self._say_once(
                f"with fewer than {_FEWEST_DEALS_WITHOUT_LUCK * match.rules.players} games, "
                "an interval with reduced variance may be too narrow"
            )
        tally = Tally(match, batches(deals, largest))
        for result in self._journal.begin(self._options(match, agents, deals, largest)):
            tally.add(result)
        self._tallies.append(tally)
        if tally.games_finished and self.progress:
            print(f"{inert(title)}: resuming after {tally.games_finished:,} games", file=sys.stderr)
        try:
            with closing(self._play_remaining(tally, agents, deals, largest)) as tasks:
                self._add_up(title, tally, tasks, deals, margin)
        except CannotPlayError:
            raise
        except AgentError as error:
            raise AgentError(f"{error}. Seed {match.seed} repeats this match.") from error
        return tally

    def _load_agents(self, match: Match, given: Sequence[Any]) -> list[ArenaAgent]:
        """Loads the agents. Refuses any that cannot play, and names any that learned otherwise."""
        with redirect_stdout(sys.stderr):
            agents = [ArenaAgent.of(match.game, each) for each in given]
        for each in agents:
            each.require_playable(match.game, match.rules)
        for each in agents:
            if note := each.note_on_rules(match.game, match.rules):
                self._say_once(note)
        return agents

    def _say_once(self, note: str) -> None:
        if note not in self._notes:
            self._notes.add(note)
            print("cardhall:", inert(note), file=sys.stderr)

    def _deals(self, players: int) -> int:
        """Whole deals, and at least the two that an interval needs."""
        default = DEFAULT_GAMES if self.precision is None else MOST_GAMES_FOR_A_PRECISION
        return max(-(-int(self.games or default) // players), 2)

    def _luck(self, match: Match) -> Any:
        if not self.reduce_variance:
            return None
        if match.game.luck is None:
            raise InputError(
                f"variance cannot be reduced in {match.game.name}; duplicate deals are all it has"
            )
        return resolve_name(match.game.luck)(match.rules, self.reduce_variance)

    def _options(self, match: Match, agents: list[ArenaAgent], *sizes: int) -> object:
        """All that must be the same for a match to resume. An agent's code may have been mended."""
        files = (each.saved for each in agents if each.saved is not None)
        weights = [path / "agent.safetensors" if path.is_dir() else path for path in files]
        return (
            (match.game.name, match.rules, match.pairings, int(match.seed), match.names),
            (sizes, self.precision, bool(self.reduce_variance)),
            [each.reads_text for each in agents],
            [path.stat().st_mtime_ns for path in weights if path.exists()],
        )

    def _play_remaining(
        self, tally: Tally, agents: list[ArenaAgent], deals: int, largest: int
    ) -> Generator[TaskResult, None, None]:
        """Plays the tasks that the tally lacks."""
        match = tally.match

        def lacking(parts: Any) -> Generator[MatchTask, None, None]:
            for task in chain.from_iterable(tasks_of(match, part) for part in parts):
                if not tally.has(task.deals.start, task.pairing, task.seat):
                    yield task

        if not any(each.reads_text for each in agents):
            games = deals * len(tasks_of(match, range(0))) - tally.games_finished
            tasks = lacking(batches(deals, largest))
            yield from play_tasks(match, agents, tasks, games, self._workers)
            return
        for batch in batches(deals, largest):
            tasks = lacking(range(deal, deal + 1) for deal in batch)
            yield from play_text_games(match, agents, tasks, self._journal)

    def _add_up(
        self,
        title: str,
        tally: Tally,
        tasks: Generator[TaskResult, None, None],
        deals: int,
        margin: Callable[[Tally], float],
    ) -> None:
        all_games = deals * len(tasks_of(tally.match, range(0)))
        measured, share, note = 0, 0.0, ""
        with progress_bar(title, self.progress) as report:
            while True:
                if measured < tally.deals:
                    measured = tally.deals
                    half_width = margin(tally) if measured > 1 else math.inf
                    share = self._share_of_precision(measured, half_width)
                    note = f"{measured * tally.match.rules.players:,} games, ±{half_width:.3f}"
                report(max(tally.games_finished / all_games, share), note)
                try:
                    if share >= 1 or (result := next(tasks, None)) is None:
                        return
                except TaskStoppedError as stopped:
                    self._journal.record(stopped.finished)
                    tally.add_unscored(stopped.finished)
                    for each in getattr(stopped, "__notes__", ()):  # a worker's traceback
                        stopped.error.add_note(each)
                    raise stopped.error from stopped.error.__cause__
                tally.add(result)
                self._journal.add(result)

    def _share_of_precision(self, deals: int, half_width: float) -> float:
        """Roughly the share of the games that the precision needs; 1 once it is reached."""
        if self.precision is None or deals < _FEWEST_DEALS_FOR_A_PRECISION:
            return 0.0
        return 1.0 if half_width <= self.precision else (self.precision / half_width) ** 2

    def _tell_score_so_far(self, error: BaseException, can_resume: bool) -> None:
        lines = list(islice(chain.from_iterable(map(_so_far, self._tallies)), _MOST_SCORES_SO_FAR))
        if can_resume:
            lines.append("The same match with --resume (in Python, resume=True) carries on.")
        if self.progress:
            print(*lines, sep="\n", file=sys.stderr)
        else:
            error.add_note("\n".join(lines))

    def _write_deals(self, path: Path) -> None:
        by_pairing = [
            t.by_game(each) for t in self._tallies for each in range(len(t.match.pairings))
        ]
        blank = dict.fromkeys(
            name for each in by_pairing for row in islice(each.rows(), 1) for name in row
        )
        rows = (blank | row for each in by_pairing for row in each.rows())
        parts: list[str] = []
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            write_csv(text := io.StringIO(), some)
            parts.append(text.getvalue().partition("\n")[2] if parts else text.getvalue())
        write_atomically(path, "".join(parts).encode(errors="replace"))


def _so_far(tally: Tally) -> Generator[str, None, None]:
    for pairing in range(len(tally.match.pairings)):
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
    """Before the games are played, so that a typo does not waste them."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(
            f"cannot write the deals to {path}: it must be a file in a writable folder"
        )
    if record is not None and path.resolve() == user_path(record).resolve():
        raise InputError(f"{path} cannot hold both the deals and the records")
