"""The critic's targets and every move's advantage, from the values of the positions that follow.

The critic also values the positions after some of the moves that were not played, in the same deal.
So likely moves are compared directly, and the luck of which one was drawn drops out of the returns.
With no such alternatives, this is generalized advantage estimation.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import bounds_checked

END = -1  # follows a game's last decision
_LEAST_GRADIENT = 0.4  # even a decision with no advantage may be kept, for its entropy


@dataclass(frozen=True, eq=False)
class Decisions:
    """In the order of play. Values are by absolute seat."""

    seats: Ints  # (decisions,)
    following: Ints  # (decisions,) the next one in its game, or `END`
    values: Floats  # (decisions, seats)
    rewards: Floats  # (decisions, seats) at the end of its game
    counts: Ints  # (decisions,) of options
    played: Ints  # (decisions,) places among all options
    probabilities: Floats  # (options,)
    alternatives: Ints  # (tried,) places among all options
    alternative_values: Floats  # (tried, seats)


class Targets(NamedTuple):
    returns: Floats  # (decisions, seats)
    advantages: Floats  # (options,) normalized, and times the option's probability
    outcomes: Floats  # (options,) the mover's value after it, if it was played or tried


def targets(decisions: Decisions, gae_lambda: float, alternatives: float) -> Targets:
    """An option was tried with `alternatives` times its probability, unless it was played."""
    values, probabilities, played = decisions.values, decisions.probabilities, decisions.played
    rows = np.arange(len(values))
    owners, starts = rows.repeat(decisions.counts), decisions.counts.cumsum() - decisions.counts
    is_last = decisions.following[:, None] == END
    outcomes = np.zeros((len(owners), values.shape[1]), np.float32)
    outcomes[played] = np.where(is_last, decisions.rewards, values[decisions.following])
    outcomes[decisions.alternatives] = decisions.alternative_values
    gains, valued = np.zeros_like(outcomes), np.append(played, decisions.alternatives)
    gains[valued] = outcomes[valued] - values[owners[valued]]
    own_gains = gains[played, decisions.seats]

    # An option's probability over that of its being played or tried, so that sums are unbiased.
    boosts = alternatives / np.maximum(alternatives * probabilities, 1)
    gains /= 1 + ((1 - probabilities) * boosts)[:, None]
    errors = _discounted_sums(np.add.reduceat(gains, starts), decisions.following, gae_lambda)
    later_errors = errors[decisions.following, decisions.seats]

    movers = np.arange(len(owners)), decisions.seats[owners]
    advantages = gains[movers]
    # Only the played move has later errors. Beside alternatives, they are most of the noise.
    advantages[played] += gae_lambda * later_errors / (2 if alternatives else 1)
    advantages -= probabilities * np.add.reduceat(advantages, starts)[owners]
    # Batch by batch, so that rules with small payoffs get as clear a signal as the others.
    spread = (own_gains + gae_lambda * later_errors).std() if len(rows) > 1 else 1
    return Targets(values + errors[:END], advantages / np.float32(spread + 1e-8), outcomes[movers])


def keep_probabilities(advantages: Floats, counts: Ints, share: float) -> Floats:
    """In proportion to the size of each decision's gradient, and `share` on average or less.

    Weighting a kept decision by the inverse leaves the gradient unbiased.
    """
    if share == 1:
        return np.ones(len(counts), np.float32)
    sizes = np.add.reduceat(abs(advantages), counts.cumsum() - counts)
    priorities = sizes / (sizes.mean() + 1e-9) + _LEAST_GRADIENT
    probabilities: Floats = np.minimum(share * priorities / priorities.mean(), 1)
    return probabilities


@bounds_checked
def _discounted_sums(errors: Floats, following: Ints, discount: float) -> Floats:
    """To the end of each game, and then a row of zeros for `END`."""
    sums = np.zeros((len(errors) + 1, errors.shape[1]), np.float32)
    for row in range(len(errors) - 1, -1, -1):
        for seat in range(errors.shape[1]):
            sums[row, seat] = errors[row, seat] + discount * sums[following[row], seat]
    return sums
