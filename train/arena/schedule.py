"""How long a contest goes on, and the loop that plays it."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from typing import Any

from cardhall.envs.core.players import AgentError
from cardhall.envs.core.seeds import checked_seed
from cardhall.envs.records import Writer
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.progress import Report, progress_bar
from cardhall.train.arena.duplicate import Contest, Played, tally_of
from cardhall.train.arena.entrants import Entrant
from cardhall.train.arena.legs import play_legs
from cardhall.train.arena.tally import Tally
from cardhall.train.workers.pool import Workers, using

DEFAULT_GAMES = 10_000
MOST_GAMES_FOR_A_PRECISION = 10_000_000
MAX_GAMES = 10**10
# A few deals can agree by chance, and would look more precise than they are.
_FEWEST_DEALS_FOR_A_PRECISION = 512


@dataclass(frozen=True)
class Schedule:
    games: int | None  # for each pairing; with a precision, the most to play
    precision: float | None  # stop once the 95% interval reaches no further than this either way
    workers: int | Workers | None
    ray: str | None
    progress: bool
    record: str | PathLike[str] | None  # a file to append every game to

    def __post_init__(self) -> None:
        if self.games is not None:
            whole_number("games", self.games, 1, MAX_GAMES)
        precision = self.precision
        if precision is not None and not (isinstance(precision, Real) and precision > 0):
            raise InputError(f"precision must be a number above 0, not {brief(precision)}")

    def deals(self, players: int) -> int:
        """Whole deals, and at least the two that an interval needs."""
        default = DEFAULT_GAMES if self.precision is None else MOST_GAMES_FOR_A_PRECISION
        return max(-(-int(self.games or default) // players), 2)

    def play(
        self,
        title: str,
        contest: Contest,
        entrants: Sequence[Any],
        margin: Callable[[Tally], float],
    ) -> Tally:
        """`margin` measures the interval that `precision` is about."""
        checked_seed(contest.seed)
        loaded = [Entrant.of(contest.game, each) for each in entrants]
        with using(self.workers, self.ray) as workers:
            workers.start()  # before the file of records is made
            writer = None if self.record is None else Writer(self.record)
            contest = replace(contest, recorded=bool(writer))
            legs = play_legs(contest, loaded, self.deals(contest.rules.players), workers)
            try:
                with progress_bar(title, self.progress) as report, closing(legs):
                    return self._add_up(contest, legs, margin, writer, report)
            except AgentError as error:
                raise AgentError(f"{error}. Seed {contest.seed} repeats this match.") from error

    def _add_up(
        self,
        contest: Contest,
        legs: Iterator[Played],
        margin: Callable[[Tally], float],
        writer: Writer | None,
        report: Report,
    ) -> Tally:
        """Only whole batches count, so that every deal that does was played from all seats."""
        legs_a_batch = len(contest.pairings) * contest.rules.players
        all_games = self.deals(contest.rules.players) * legs_a_batch
        total: Tally | None = None
        batch, games, near, note = [], 0, 0.0, ""
        for played in legs:
            batch.append(played)
            games += len(played.statistics["payoff"])
            if len(batch) == legs_a_batch:
                if writer:
                    writer.write_lines(line for leg in batch for line in leg.lines)
                tally, batch = tally_of(contest, batch), []
                total = tally if total is None else total + tally
                reach = margin(total) if total.deals > 1 else math.inf
                near, note = self._nearness(total, reach), f"{total.games:,} games, ±{reach:.3f}"
                if near >= 1:
                    break
            report(max(games / all_games, near), note)
        assert total is not None
        return total

    def _nearness(self, total: Tally, reach: float) -> float:
        """Roughly the share of the games that the precision needs; 1 once it is reached."""
        if self.precision is None or total.deals < _FEWEST_DEALS_FOR_A_PRECISION:
            return 0.0
        return 1.0 if reach <= self.precision else (self.precision / reach) ** 2
