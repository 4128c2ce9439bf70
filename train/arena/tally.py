"""Running sums over deals, from which any mean and its interval follow in constant memory."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cardhall.envs.core.arrays import Floats
from cardhall.train.report.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Tally:
    """A deal's games share its luck, so the deal, not the game, is the independent sample.

    All pairings play the same deals. Keeping the products between them gives a difference or a
    rating its true interval. Values are whole totals over a deal's games, so the sums are exact.
    """

    statistics: tuple[str, ...]
    games_per_deal: int
    deals: int
    sums: Floats  # (statistics, pairings)
    products: Floats  # (statistics, pairings, pairings)

    @classmethod
    def of(cls, totals: dict[str, Floats], games_per_deal: int) -> Self:
        """From each statistic's (pairings, deals) totals."""
        values = np.stack(list(totals.values()), dtype=np.float64)
        products = values @ values.transpose(0, 2, 1)
        return cls(tuple(totals), games_per_deal, values.shape[2], values.sum(axis=2), products)

    def __add__(self, other: "Tally") -> "Tally":
        sums, products = self.sums + other.sums, self.products + other.products
        return Tally(self.statistics, self.games_per_deal, self.deals + other.deals, sums, products)

    @property
    def games(self) -> int:
        """For each pairing."""
        return self.deals * self.games_per_deal

    def estimate(self, statistic: str, weights: Floats) -> Estimate:
        """A weighted sum of the pairings' means a game."""
        index = self.statistics.index(statistic)
        total = float(weights @ self.sums[index])
        squares = float(weights @ self.products[index] @ weights)
        variance = max(squares - total * total / self.deals, 0) / (self.deals - 1)
        stderr = (variance / self.deals) ** 0.5 / self.games_per_deal
        return Estimate(total / self.games, stderr, self.deals)
