"""A mean with its 95% interval."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints


def with_margin(mean: float, margin: float) -> str:
    decimals = 2 if margin >= 0.05 else 3
    return f"{mean:+.{decimals}f} ± {margin:.{decimals}f}"


@dataclass(frozen=True)
class Estimate:
    """A mean, with its standard error over deals."""

    mean: float
    stderr: float
    deals: int
    # Where that is not one less than the deals, as in a mean over a few training runs.
    degrees_of_freedom: float | None = field(default=None, repr=False)

    @classmethod
    def of(cls, samples: Floats | Ints | Bools, deals: Ints) -> Self:
        """The mean of samples from at least two deals. Those of one deal may hang together."""
        mean = samples.mean()
        distinct, deal = np.unique(deals, return_inverse=True)
        squares = np.square(np.bincount(deal, samples - mean)).sum()
        stderr = np.sqrt(squares * len(distinct) / (len(distinct) - 1)) / len(samples)
        return cls(float(mean), float(stderr), len(distinct))

    @property
    def margin(self) -> float:
        """How far Student's 95% interval reaches either way."""
        from scipy.special import stdtrit

        return float(stdtrit(self.degrees_of_freedom or self.deals - 1, 0.975)) * self.stderr

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    def __str__(self) -> str:
        return with_margin(self.mean, self.margin)

    def as_percent(self) -> str:
        decimals = 2 if 0 < self.margin < 0.001 else 1
        return f"{self.mean:.{decimals}%} ± {self.margin:.{decimals}%}"

    def as_dict(self) -> dict[str, Any]:
        low, high = self.interval
        return {"mean": self.mean, "stderr": self.stderr, "low": low, "high": high}
