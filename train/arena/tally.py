"""Adds up a match's games as they come in, and makes scores of them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cardhall.agents.mixes import require_followed
from cardhall.envs.core.arrays import Floats
from cardhall.train.arena.duplicate import Match, TaskResult
from cardhall.train.arena.results import Deals, Score
from cardhall.train.report.estimate import Estimate

_WHOSE = ("", "opponent_")
_KEPT_BY_GAME = {
    "payoff",
    "payoff_less_luck",
    *(whose + name for whose in _WHOSE for name in ("asked", "fallbacks")),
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
        self._batches = batches
        self._sums: dict[str, Sums] = {}
        self._kept: dict[str, list[Any]] = defaultdict(list)  # (pairings, deals, seats) by batch
        self._evidence: dict[int, Floats] = {}  # by agent
        self._open_batch()

    def has(self, deal: int, pairing: int, seat: int) -> bool:
        place = deal - self.deals
        return place < 0 or (place < len(self._batch) and self._finished[pairing, place, seat])

    def add(self, result: TaskResult) -> None:
        """Games of the open batch, in any order."""
        self._test_mixes(result)
        self.add_unscored(result)
        if self._finished.all():
            for name, totals in self._totals.items():
                batch = Sums.of(totals)
                self._sums[name] = self._sums[name] + batch if self.deals else batch
            for name, values in self._by_game.items():
                self._kept[name].append(_compact(values))
            self.deals += len(self._batch)
            self._open_batch()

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
        for whose in _WHOSE:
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
                "payoff": [*parts.get("payoff", []), _compact(self._by_game["payoff"][pairing])]
            }
        values = {name: np.concatenate(each) for name, each in parts.items()}
        return Deals(scored, against, self.match.seed, values, None if finished.all() else finished)

    def _estimate(self, statistic: str, weights: Floats) -> Estimate:
        own, seats = self._sums[statistic], self.match.rules.players
        total = float(weights @ own.sums)
        squares = float(weights @ own.products @ weights)
        variance = max(squares - total * total / own.deals, 0) / (own.deals - 1)
        return Estimate(
            total / (own.deals * seats), (variance / own.deals) ** 0.5 / seats, own.deals
        )

    def _with_fallback_rate(
        self, details: dict[str, Estimate], whose: str, pairings: Sequence[int]
    ) -> dict[str, Estimate]:
        """A side that was never asked has no text agent, and its counts are left out."""
        counts = [whose + name for name in ("asked", "retries", "timeouts", "fallbacks")]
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
        return details | {f"{whose}fallback_rate": Estimate(float(rate), float(stderr), self.deals)}

    def _test_mixes(self, result: TaskResult) -> None:
        if result.evidence is not None:
            seated = self.match.seated(result.pairing, result.seat)
            for agent, evidence in zip(seated, result.evidence, strict=True):
                self._evidence[agent] = self._evidence.get(agent, 0) + evidence
                require_followed(self.match.names[agent], self._evidence[agent])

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
