"""A mean with its 95% interval."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints

UNBOUNDED = (-math.inf, math.inf)
# So many deals that all come to exactly 0 are equal agents' games, which cancel.
_DEALS_THAT_CANCEL = 512
_ROUNDING = 1e-7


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
    bounds: tuple[float, float] = field(default=UNBOUNDED, repr=False)  # of what it can be
    reach: float = field(default=0, repr=False)  # how far a deal unlike all so far might lie

    @classmethod
    def of(cls, samples: Floats | Ints | Bools, deals: Ints) -> Self:
        """The mean of samples from at least two deals. Those of one deal may hang together."""
        mean = samples.mean()
        distinct, deal = np.unique(deals, return_inverse=True)
        squares = np.square(np.bincount(deal, samples - mean)).sum()
        stderr = np.sqrt(squares * len(distinct) / (len(distinct) - 1)) / len(samples)
        estimate = cls(float(mean), float(stderr), len(distinct))
        return estimate.of_a_rate() if samples.dtype == np.bool_ else estimate

    def of_a_rate(self) -> Self:
        return replace(self, bounds=(0, 1), reach=1)

    @property
    def margin(self) -> float:
        """How far Student's 95% interval reaches either way.

        Deals that all agree show no spread, though another kind may have been missed. The share of
        that kind is then bounded as in the rule of three.
        """
        from scipy.special import stdtrit

        cancels = not self.mean and self.deals >= _DEALS_THAT_CANCEL and self.bounds != (0, 1)
        if self.reach and self.stderr < _ROUNDING and not cancels:
            return float(self.reach * (1 - 0.025 ** (1 / self.deals)))
        return float(stdtrit(self.degrees_of_freedom or self.deals - 1, 0.975)) * self.stderr

    @property
    def interval(self) -> tuple[float, float]:
        """It stays within what is possible, such as 0 to 1 for a rate."""
        low, high = self.bounds
        return float(max(self.mean - self.margin, low)), float(min(self.mean + self.margin, high))

    def __str__(self) -> str:
        if self._is_cut_short:
            return "{:+.2f} ({:+.2f} to {:+.2f})".format(self.mean, *self.interval)
        return with_margin(self.mean, self.margin)

    def as_percent(self) -> str:
        if self._is_cut_short:
            return "{:.1%} ({:.1%} to {:.1%})".format(self.mean, *self.interval)
        decimals = 2 if 0 < self.margin < 0.001 else 1
        return f"{self.mean:.{decimals}%} ± {self.margin:.{decimals}%}"

    @property
    def _is_cut_short(self) -> bool:
        """Whether a margin either way would plainly go past the bounds."""
        low, high = self.interval
        return 2 * self.margin - (high - low) > 0.005

    def as_dict(self) -> dict[str, Any]:
        low, high = self.interval
        return {"mean": self.mean, "stderr": self.stderr, "low": low, "high": high}
