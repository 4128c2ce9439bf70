"""How long a contest goes on, and the loop that plays it."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real
from os import PathLike
from typing import Any

from cardhall.envs.errors import InputError, brief, whole_number
from cardhall.envs.players import AgentError
from cardhall.envs.records import Writer
from cardhall.envs.seeds import checked_seed
from cardhall.train.arena.duplicate import Contest
from cardhall.train.arena.tally import Tally
from cardhall.train.arena.workers import play_batches
from cardhall.train.progress import progress_bar

DEFAULT_GAMES = 10_000
MOST_GAMES_FOR_A_PRECISION = 10_000_000
MAX_GAMES, MAX_WORKERS = 10**10, 1024
# A few deals can agree by chance, and would look more precise than they are.
_FEWEST_DEALS_FOR_A_PRECISION = 512


@dataclass(frozen=True)
class Schedule:
    games: int | None  # for each pairing; with a precision, the most to play
    precision: float | None  # stop once the 95% interval reaches no further than this either way
    workers: int | None
    progress: bool
    record: str | PathLike[str] | None  # a file to append every game to

    def __post_init__(self) -> None:
        if self.games is not None:
            whole_number("games", self.games, 1, MAX_GAMES)
        if self.workers is not None:
            whole_number("workers", self.workers, 1, MAX_WORKERS)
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
        deals, total = self.deals(contest.rules.players), None
        writer = None if self.record is None else Writer(self.record)
        results = play_batches(
            replace(contest, recorded=bool(writer)), entrants, deals, self.workers
        )
        try:
            with progress_bar(title, self.progress) as report, closing(results):
                for tally, lines in results:
                    if writer:
                        writer.write_lines(lines)
                    total = tally if total is None else total + tally
                    reach, done = margin(total), total.deals / deals
                    if self.precision is not None and total.deals >= _FEWEST_DEALS_FOR_A_PRECISION:
                        if reach <= self.precision:
                            break
                        done = max(done, (self.precision / reach) ** 2)
                    report(done, f"{total.games:,} games, ±{reach:.3f}")
        except AgentError as error:
            raise AgentError(f"{error}. Seed {contest.seed} repeats this match.") from error
        assert total is not None
        return total
