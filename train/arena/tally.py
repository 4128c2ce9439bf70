"""Adds up a match's games as they come in, and makes scores of them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cardhall.agents.foreign.asking import COUNTS
from cardhall.agents.mixes import require_followed
from cardhall.envs.core.arrays import Floats
from cardhall.train.arena.answers import SIDES
from cardhall.train.arena.duplicate import Match, MatchTask, TaskResult
from cardhall.train.arena.results import Deals, Score
from cardhall.train.report.estimate import UNBOUNDED, Estimate

_KEPT_BY_GAME = {
    "payoff",
    "payoff_less_luck",
    *(whose + name for whose in SIDES for name in ("asked", "fallbacks")),
}


@dataclass(frozen=True, eq=False)
class Sums:
    """A deal's games share its luck, so the deal, not the game, is the independent sample.

    All pairings play the same deals. Keeping the products between them gives a difference or a
    rating its true interval. The values are totals over a deal's games.
    """

    deals: int
    sums: Floats  # (pairings,)
    products: Floats  # (pairings, pairings)

    @classmethod
    def of(cls, totals: Floats) -> Self:
        """From (pairings, deals)."""
        return cls(totals.shape[1], totals.sum(axis=1), totals @ totals.T)

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.deals + other.deals, self.sums + other.sums, self.products + other.products
        )


class Tally:
    """Only whole batches count in a score, so that each of its deals was played from all seats."""

    def __init__(self, match: Match, batches: Iterator[range]) -> None:
        self.match = match
        self.deals = 0  # in whole batches
        self.games_finished = 0  # of all pairings, with those of the open batch
        self.withdrawn: dict[int, str] = {}  # the reason, by agent
        self.pairings = list(range(len(match.pairings)))  # those of no withdrawn agent
        self.counts: dict[int, Counter[str]] = defaultdict(Counter)  # in a tournament, by agent
        self._batches = batches
        self._sums: dict[str, Sums] = {}
        self._kept: dict[str, list[Any]] = defaultdict(list)  # (pairings, deals, seats) by batch
        self._evidence: dict[int, Floats] = {}  # by agent
        self._open_batch()

    def has_begun(self, task: MatchTask) -> bool:
        """Whether any of its games is finished, or needs no playing."""
        start, stop = task.deals.start - self.deals, task.deals.stop - self.deals
        if start < 0 or task.pairing not in self.pairings:
            return True
        return bool(self._finished[task.pairing, start:stop, task.seat].any())

    def add(self, result: TaskResult) -> None:
        """Games of the open batch, in any order."""
        self._test_mixes(result)
        self.add_unscored(result)
        self._close_batch_if_whole()

    def withdraw(self, agent: int, reason: str) -> None:
        """None of its games counts any longer, for it or against it."""
        self.withdrawn[agent] = reason
        self.pairings = [each for each in self.pairings if agent not in self.match.pairings[each]]
        self._close_batch_if_whole()

    def add_unscored(self, result: TaskResult) -> None:
        """For games that show only in `by_game`: those of a task that stopped."""
        places = result.deals - self.deals
        statistics = result.statistics | {
            "square": np.square(result.statistics["payoff"], dtype=float)
        }
        for name, values in statistics.items():
            self._totals[name][result.pairing, places] += values
            if name in _KEPT_BY_GAME:
                self._by_game[name][result.pairing, places, result.seat] = values
        self._finished[result.pairing, places, result.seat] = True
        self.games_finished += len(places)
        scored, opponent = self.match.pairings[result.pairing][:2]
        for side, agent in zip(SIDES, (scored, opponent), strict=True):
            for name in ("asked", "fallbacks") if self.match.has_fallbacks else ():
                self.counts[agent][name] += int(result.statistics[side + name].sum())

    def payoff(self, weights: Floats) -> Estimate:
        """A weighted sum of the pairings' mean payoffs, less their luck where that is known."""
        return self._estimate("payoff" if self.match.luck is None else "payoff_less_luck", weights)

    def score(self, pairings: Sequence[int], agent: str, against: str) -> Score:
        """The mean of these pairings, with intervals that cover the deals alone."""
        weights = np.isin(range(len(self.match.pairings)), pairings) / len(pairings)
        details = {name: self._estimate(name, weights) for name in self._sums}
        raw, wins, square = details.pop("payoff"), details.pop("win"), details.pop("square")
        payoff = details.pop("payoff_less_luck", raw)
        details |= {"raw_payoff": raw} if payoff is not raw else {}
        for whose in SIDES:
            details = self._with_fallback_rate(details, whose, pairings)
        games = self.deals * self.match.rules.players
        deals = self.by_game(pairings[0]) if len(pairings) == 1 else None
        return Score(agent, against, games, payoff, wins, details, square.mean - raw.mean**2, deals)

    def by_game(self, pairing: int) -> Deals:
        """With the finished games of the open batch, if it has any."""
        scored, *others = (self.match.names[each] for each in self.match.pairings[pairing])
        against = ",".join(others if len(set(others)) > 1 else others[:1])
        finished = np.ones((self.deals, self.match.rules.players), np.bool_)
        parts = {name: [batch[pairing] for batch in kept] for name, kept in self._kept.items()}
        if self._finished.any():
            finished = np.concatenate([finished, self._finished[pairing]])
            parts = {
                name: [*parts.get(name, []), _compact(values[pairing])]
                for name, values in self._by_game.items()
                if name != "payoff_less_luck"  # a task that stopped has none
            }
        values = {name: np.concatenate(each) for name, each in parts.items()}
        return Deals(scored, against, self.match.seed, values, None if finished.all() else finished)

    def _estimate(self, statistic: str, weights: Floats) -> Estimate:
        own, seats = self._sums[statistic], self.match.rules.players
        total = float(weights @ own.sums)
        squares = float(weights @ own.products @ weights)
        variance = max(squares - total * total / own.deals, 0) / (own.deals - 1)
        stderr = (variance / own.deals) ** 0.5 / seats
        estimate = Estimate(total / (own.deals * seats), stderr, own.deals)
        if statistic == "win" or statistic.endswith("_rate"):
            return estimate.of_a_rate()
        if statistic.removeprefix(SIDES[1]) in COUNTS:
            return estimate
        if not statistic.startswith("payoff"):
            return replace(estimate, reach=max(abs(estimate.mean), 1))
        square = float(abs(weights) @ self._sums["square"].sums) / (own.deals * seats)
        is_a_mean = statistic == "payoff" and (weights >= 0).all()
        bounds = self._payoff_bounds() if is_a_mean else estimate.bounds
        return replace(estimate, reach=2 * max(square**0.5, 1), bounds=bounds)

    def _payoff_bounds(self) -> tuple[float, float]:
        """A game of the user's own may scale its rewards, and then they say nothing of payoffs."""
        worst = self.match.game.encoding(self.match.rules).worst_reward
        is_known = bool(self.match.game.benchmarks)
        return (worst, -worst * (self.match.rules.players - 1)) if is_known else UNBOUNDED

    def _with_fallback_rate(
        self, details: dict[str, Estimate], whose: str, pairings: Sequence[int]
    ) -> dict[str, Estimate]:
        """A side that was never asked has no fallback, and its counts are left out."""
        counts = [whose + name for name in COUNTS]
        if counts[0] not in details:
            return details
        if not details[counts[0]].mean:
            return {name: each for name, each in details.items() if name not in counts}
        asked, fallbacks = (
            np.concatenate(self._kept[name], axis=1)[list(pairings)].sum(axis=(0, 2))
            for name in (counts[0], counts[-1])
        )
        rate = fallbacks.sum() / asked.sum()
        stderr = (fallbacks - rate * asked).std(ddof=1) / asked.mean() / self.deals**0.5
        estimate = Estimate(float(rate), float(stderr), self.deals).of_a_rate()
        return details | {f"{whose}fallback_rate": estimate}

    def _test_mixes(self, result: TaskResult) -> None:
        if result.evidence is not None:
            seated = self.match.seated(result.pairing, result.seat)
            for agent, evidence in zip(seated, result.evidence, strict=True):
                self._evidence[agent] = self._evidence.get(agent, 0) + evidence
                require_followed(self.match.names[agent], self._evidence[agent])

    def _close_batch_if_whole(self) -> None:
        if self._batch and self._finished[self.pairings].all():
            for name, totals in self._totals.items():
                batch = Sums.of(totals)
                self._sums[name] = self._sums[name] + batch if self.deals else batch
            for name, values in self._by_game.items():
                self._kept[name].append(_compact(values))
            self.deals += len(self._batch)
            self._open_batch()

    def _open_batch(self) -> None:
        self._batch = next(self._batches, range(0))
        shape = len(self.match.pairings), len(self._batch), self.match.rules.players
        self._finished = np.zeros(shape, np.bool_)
        self._totals: dict[str, Floats] = defaultdict(lambda: np.zeros(shape[:2]))
        self._by_game: dict[str, Floats] = defaultdict(lambda: np.zeros(shape))


def _compact(values: Floats) -> Any:
    """Two bytes a game where that loses nothing, as a long match has many millions."""
    small = values.clip(-(2**15), 2**15 - 1).astype(np.int16)
    return small if np.array_equal(small, values) else values
