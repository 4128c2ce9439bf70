"""What self-play learns from, and which decisions are worth the cost of learning from."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled

_Array = TypeVar("_Array")  # NumPy's from a worker, which need not load torch; or tensors
Halves = NDArray[np.int16]  # the bits of bfloat16 numbers, which NumPy lacks
# Even a decision with no surprise in it, or no doubt, keeps some chance.
_LEAST_SURPRISE, _LEAST_DOUBT = 0.25, 0.2
# Look-ahead rests on the critic, which learns from every decision alike. So this share of the
# decisions is then kept without regard to the policy's gradient.
_EVEN_SHARE = 0.35


@dataclass(eq=False)
class Experience(Generic[_Array]):
    """Decisions that had more than one option. The features are in bfloat16, or its `Halves`."""

    states: _Array  # (decisions, features)
    hidden: _Array  # (decisions, features)
    decoys: _Array  # (decisions, features or 0) `hidden` for other cards that fit the view
    counts: _Array  # (decisions,) of options
    moves: _Array  # (all their options, features)
    chosen: _Array  # (decisions,) among their own options
    log_probs: _Array  # (decisions,)
    opponents: _Array  # (decisions,) who else played: 0 itself, 1 a past self, then the baselines
    returns: _Array  # (decisions, seats) starting with the mover's
    advantages: _Array  # (decisions,)
    # The policy learns from these two. With no look-ahead they are the advantages, and zeros.
    surprises: _Array  # (decisions,) what the played move came to, beyond its worth
    worths: _Array  # (all their options,) see `worths_of`
    weights: _Array  # (decisions,) how many decisions each one stands for


def bfloat16_rows(features: Floats, rows: Ints) -> Halves:
    """Half the bytes to send."""
    taken: Halves = _top_halves(np.ascontiguousarray(features).view(np.int32), rows)
    return taken


@compiled
def _top_halves(floats: NDArray[np.int32], rows: Ints) -> Halves:
    """The top half of a float32 is its bfloat16."""
    halves = np.empty((len(rows), floats.shape[1]), np.int16)
    for place in range(len(rows)):
        source, target = floats[rows[place]], halves[place]
        for column in range(len(source)):
            target[column] = source[column] + 0x8000 >> 16
    return halves


def chances_to_keep(
    surprises: Floats, log_probs: Floats, share: float, pulls: Floats | None = None
) -> Floats:
    """In proportion to the size of each decision's gradient, and `share` on average or less.

    With look-ahead, `pulls` is the part of that size that comes from the worths. Weighting a kept
    decision by the inverse leaves the gradient unbiased.
    """
    if share == 1:
        return np.ones_like(surprises)
    pulls, even = (np.zeros_like(surprises), 0) if pulls is None else (pulls, _EVEN_SHARE)
    unit = (abs(surprises) + pulls).mean() + 1e-9
    doubts = 1 - np.exp(log_probs) + _LEAST_DOUBT
    priorities = (abs(surprises) / unit + _LEAST_SURPRISE) * doubts + pulls / (2 * unit)
    chances: Floats = np.minimum(share * priorities / priorities.mean(), 1)
    return chances + even * (share - chances)
