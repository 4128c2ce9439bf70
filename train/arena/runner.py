"""How long matches go on, the loop that plays them, and what is saved when they end or stop."""

import math
import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Real
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from cardhall.agents.agent import CannotPlayError
from cardhall.agents.foreign.asking import AskedPolicy, require_seconds
from cardhall.agents.loading import newest_versions, pinned
from cardhall.envs.core.players import AgentError
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import checked_seed
from cardhall.envs.records.format import recording_of
from cardhall.support.errors import InputError, WriteError, brief, whole_number
from cardhall.support.files import user_path
from cardhall.support.progress import progress_bar
from cardhall.support.terminal import inert
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.answers import SIDES
from cardhall.train.arena.deals_file import check_deals_file, write_deals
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
from cardhall.train.arena.identity import describe
from cardhall.train.arena.journal import Journal, Withdrawal
from cardhall.train.arena.results import fallback_note
from cardhall.train.arena.tally import Tally
from cardhall.train.arena.text_games import play_text_games
from cardhall.train.arena.watch import Watch
from cardhall.train.report.estimate import Estimate
from cardhall.train.workers.pool import Workers, using

DEFAULT_GAMES = 10_000
MOST_GAMES_FOR_A_PRECISION = 10_000_000
MAX_GAMES = 10**10
# A few deals can agree by chance, and would look more precise than they are.
_FEWEST_DEALS_FOR_A_PRECISION = 512
# With the luck gone, payoffs are skewed by costly mistakes, which a short match may not meet.
_FEWEST_DEALS_WITHOUT_LUCK = 100
_MOST_SCORES_SO_FAR = 40
_FEWEST_FALLBACKS, _LARGEST_FALLBACK_SHARE = 20, 0.75  # that withdraw an entrant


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
    timeout: float | None = None  # for each move of a tournament's entrants in Python

    def __post_init__(self) -> None:
        if self.timeout is not None:
            require_seconds("timeout", self.timeout)
        if self.games is not None:
            whole_number("games", self.games, 1, MAX_GAMES)
        precision = self.precision
        if precision is not None and not (isinstance(precision, Real) and precision > 0):
            raise InputError(f"precision must be a number above 0, not {brief(precision)}")
        if self.deals is not None:
            check_deals_file(user_path(self.deals), self.record)
        self._journal = Journal(self.record, bool(self.resume))
        self._tallies: list[Tally] = []
        self._notes: set[str] = set()
        self._versions: dict[str, int] = {}  # what names meant when the first match began
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.callback(self._journal.release)
        self._workers = self._stack.enter_context(using(self.workers, self.ray))
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._stack:
            try:
                if self.deals is not None and self._has_games():
                    games = [each.by_game(i) for each in self._tallies for i in each.pairings]
                    write_deals(user_path(self.deals), games)
            except WriteError as unwritten:
                if error is None:
                    self._stop(unwritten)
                    raise
                self._say_once(str(unwritten))
            if error is not None:
                self._stop(error)
            elif self._tallies:
                self._journal.discard()

    def load(self, game: Game, rules: Any, given: Sequence[Any]) -> list[ArenaAgent]:
        """Loads agents. Refuses any that cannot play, and names any that learned otherwise."""
        with redirect_stdout(sys.stderr):
            agents = [ArenaAgent.of(game, each) for each in given]
        for each in agents:
            each.require_playable(game, rules)
        for each in agents:
            if note := each.note_on_rules(game, rules):
                self._say_once(note)
        return agents

    def play(
        self,
        title: str,
        match: Match,
        agents: list[ArenaAgent],
        margin: Callable[[Tally], float],
        is_tournament: bool = False,
    ) -> Tally:
        """`margin` measures the interval that `precision` is about."""
        checked_seed(match.seed)
        match = replace(
            match,
            recorded=self.record is not None,
            has_fallbacks=any(isinstance(each.agent.policy, AskedPolicy) for each in agents),
            luck=self._luck(match),
        )
        if match.recorded:
            recording_of(match.game)  # fails before any game is played
        watched = self._watched(match, agents) if is_tournament else {}
        self._workers.start()  # before the file of records is made
        deals, largest = self._deals(match.rules.players), largest_batch(agents)
        if match.luck is not None and deals < _FEWEST_DEALS_WITHOUT_LUCK:
            self._say_once(
                f"with fewer than {_FEWEST_DEALS_WITHOUT_LUCK * match.rules.players} games, "
                "an interval with reduced variance may be too narrow"
            )
        tally = Tally(match, batches(deals, largest))
        if not self._tallies:
            self._versions = newest_versions(match.game)
            if self.resume:
                first = describe(match, agents, deals, largest, self.precision)
                self._versions |= self._journal.versions_before(first)
        agents = [self._pinned(match.game, each) for each in agents]
        description = describe(match, agents, deals, largest, self.precision)
        for event in self._journal.begin(description, self._versions):
            tally.withdraw(*event) if isinstance(event, Withdrawal) else tally.add(event)
        self._tallies.append(tally)
        if tally.games_finished and self.progress:
            print(f"{inert(title)}: resuming after {tally.games_finished:,} games", file=sys.stderr)
        while True:
            try:
                with (
                    self._watch(tally, watched) as watch,
                    closing(self._play_remaining(tally, agents, deals, largest, watch)) as tasks,
                ):
                    counted = _until_one_keeps_failing(tally, tasks) if is_tournament else tasks
                    self._add_up(title, tally, counted, deals, margin)
                self._tell_of_fallbacks(tally)
                return tally
            except CannotPlayError:
                raise
            except AgentError as error:
                if not (is_tournament and self._withdraw(tally, error)):
                    raise AgentError(f"{error}. Seed {match.seed} repeats this match.") from error

    def _pinned(self, game: Game, agent: ArenaAgent) -> ArenaAgent:
        """An upgrade between a stop and a resume must not change who plays."""
        meant = pinned(game, agent.label, self._versions) if agent.is_built_in else agent.label
        if meant in (agent.label, agent.exact_name):
            return agent
        self._say_once(f"{agent.label} stays {meant}, which it was when this match began")
        return agent.with_version(game, meant)

    def _watched(self, match: Match, agents: list[ArenaAgent]) -> dict[int, str]:
        """The entrants that could kill this process or hang it, if they can all play in another."""
        own = {index: each for index, each in enumerate(agents) if each.is_own_python}
        if self._workers.are_local and all(each.fresh_copy for each in own.values()):
            return {index: match.names[index] for index in own}
        if own and self.timeout is not None:
            raise InputError(
                "an entrant in Python can have a clock only without Ray, and if it can be pickled"
            )
        return {}

    @contextmanager
    def _watch(self, tally: Tally, names: dict[int, str]) -> Iterator[Watch | None]:
        """Once its folder is gone, tasks that were under way are not tried again."""
        if not names.keys() - tally.withdrawn.keys():
            yield None
            return
        with TemporaryDirectory(prefix="cardhall-", ignore_cleanup_errors=True) as folder:
            yield Watch(Path(folder), names, self.timeout)

    def _withdraw(self, tally: Tally, error: AgentError) -> bool:
        """Takes out the agent that `error` names first, if two others are left to play."""
        names = tally.match.names
        places = {str(error).find(f"agent {name!r} "): index for index, name in enumerate(names)}
        places.pop(-1, None)
        if not places or len(names) - len(tally.withdrawn) <= 2:
            return False
        agent = places[min(places)]
        withdrawal = Withdrawal(agent, str(error).replace(f"agent {names[agent]!r}", "it", 1))
        tally.withdraw(*withdrawal)
        self._journal.add_withdrawal(withdrawal)
        self._say_once(f"{names[agent]} is withdrawn: {withdrawal.reason}")
        return True

    def _tell_of_fallbacks(self, tally: Tally) -> None:
        """For callers that keep only a score's mean, as a learning curve does."""
        if not self.progress and any(each["fallbacks"] for each in tally.counts.values()):
            self._say_once("a fallback made some moves of this match; its scores say how many")

    def _has_games(self) -> bool:
        return any(tally.games_finished for tally in self._tallies)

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
        if own := getattr(self.reduce_variance, "luck", None):  # a response prices its own games
            return own
        if match.game.luck is None:
            raise InputError(
                f"variance cannot be reduced in {match.game.name}; duplicate deals are all it has"
            )
        return resolve_name(match.game.luck)(match.rules, self.reduce_variance)

    def _play_remaining(
        self, tally: Tally, agents: list[ArenaAgent], deals: int, largest: int, watch: Watch | None
    ) -> Generator[TaskResult, None, None]:
        """Plays the tasks that the tally lacks."""
        match = tally.match

        def lacking(parts: Iterable[range]) -> Iterator[MatchTask]:
            tasks = chain.from_iterable(tasks_of(match, part) for part in parts)
            return (task for task in tasks if not tally.has_begun(task))

        def has_text(pairing: int) -> bool:
            return any(agents[index].reads_text for index in match.pairings[pairing])

        if not any(each.reads_text for each in agents):
            games = deals * len(tasks_of(match, range(0))) - tally.games_finished
            tasks = lacking(batches(deals, largest))
            yield from play_tasks(match, agents, tasks, games, self._workers, watch)
            return
        for batch in batches(deals, largest):
            tasks = (task for task in lacking([batch]) if not has_text(task.pairing))
            yield from play_tasks(
                match, agents, tasks, 0, self._workers if watch else Workers(1), watch
            )
            tasks = lacking(range(deal, deal + 1) for deal in batch)
            yield from play_text_games(match, agents, tasks, self._journal)

    def _add_up(
        self,
        title: str,
        tally: Tally,
        tasks: Iterator[TaskResult],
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
                report(max(tally.games_finished / all_games, tally.deals / deals, share), note)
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

    def _stop(self, error: BaseException) -> None:
        """Keeps the journal, and tells the score so far."""
        can_resume = self._journal.keep()
        if not self._has_games():
            return
        lines = list(islice(chain.from_iterable(map(_so_far, self._tallies)), _MOST_SCORES_SO_FAR))
        if can_resume:
            lines.append("The same match with --resume (in Python, resume=True) carries on.")
        if self.progress:
            print(*lines, sep="\n", file=sys.stderr)
        else:
            error.add_note("\n".join(lines))


def _until_one_keeps_failing(tally: Tally, tasks: Iterator[TaskResult]) -> Iterator[TaskResult]:
    """An entrant whose fallback makes nearly all its moves has no rating of its own."""
    while True:
        for agent, counts in tally.counts.items():
            asked, fallbacks = counts["asked"], counts["fallbacks"]
            is_failing = fallbacks >= max(_FEWEST_FALLBACKS, _LARGEST_FALLBACK_SHARE * asked)
            if is_failing and agent not in tally.withdrawn:
                raise AgentError(
                    f"agent {tally.match.names[agent]!r} gave no legal move on {fallbacks:,} of "
                    f"{asked:,} turns, so a fallback was playing in its place"
                )
        if (result := next(tasks, None)) is None:
            return
        yield result


def _so_far(tally: Tally) -> Generator[str, None, None]:
    for pairing in tally.pairings:
        games = tally.by_game(pairing)
        if not games.values:
            return
        finished = (
            np.ones_like(games.payoffs, np.bool_) if games.finished is None else games.finished
        )
        payoffs, (deals, _) = games.payoffs[finished], finished.nonzero()
        if len(payoffs):
            score = f"{payoffs.mean():+.2f}"
            if deals[0] < deals[-1] and (estimate := Estimate.of(payoffs, deals)).stderr:
                score = str(estimate)
            line = f"So far, {games.agent} against {games.against}: {score} per game"
            line += f" over {len(payoffs):,} finished games"
            for side, name in zip(SIDES, (games.agent, games.against), strict=True):
                if tally.match.has_fallbacks and (made := games.values[f"{side}fallbacks"].sum()):
                    line += f"; {fallback_note(name, made / games.values[f'{side}asked'].sum())}"
            yield f"{inert(line)}."
