"""The moves that a search tries, and what it believes them to be worth."""

from typing import NamedTuple

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.legal import LegalMoves

CANDIDATES = 6
_LEAST_CHANCE = 1e-5  # much of the gain lies in moves that the champion has all but ruled out
_LEAST_ERROR = 0.15  # of one stage, as its guesses may all miss a rare disaster
_SETTLED = 1.25  # standard errors behind the best


class Prior(NamedTuple):
    """What a network's chances say of a move before any play-out, in bets."""

    worth: float  # of each unit of its log chance
    doubt: float  # as a standard deviation

    def is_overruled(self, log_odds: Floats, gain: Floats, noise: Floats) -> Bools:
        """Whether a less likely move is the better one, given its mean `gain` and its variance."""
        believed = self.worth * log_odds / (2 * self.doubt**2)
        better: Bools = believed + gain / (noise + _LEAST_ERROR**2) > 0
        return better


def likeliest(options: LegalMoves, log_probs: Floats) -> tuple[Ints, Floats]:
    """(games, candidates) moves, the likeliest first, and their log chances or minus infinity."""
    order = np.lexsort((-log_probs, options.rows))
    places = options.offsets[:-1, None] + np.arange(CANDIDATES)
    picks = order.take(places, mode="clip")
    real = (places < options.offsets[1:, None]) & (log_probs[picks] >= np.log(_LEAST_CHANCE))
    real[:, 0] = True
    return options.moves[picks], np.where(real, log_probs[picks], -np.inf)


class Beliefs:
    """What each candidate is worth beside the others: a normal belief that play-outs sharpen."""

    def __init__(self, log_probs: Floats, prior: Prior) -> None:
        self.worth = prior.worth * log_probs.astype(np.float64)
        self._variance = np.full(self.worth.shape, prior.doubt**2)

    def open_moves(self) -> Bools:
        best = self.worth.argmax(axis=1)[:, None]
        worth, variance = (np.take_along_axis(x, best, 1) for x in (self.worth, self._variance))
        still: Bools = worth - self.worth <= _SETTLED * np.sqrt(variance + self._variance)
        return still

    def update(self, games: Ints, tried: Bools, payoffs: Floats, weights: Floats) -> None:
        """`payoffs` has a row for each flag of `tried`, and `weights` one for each of `games`."""
        counts = tried.sum(axis=1, keepdims=True)
        outcomes = np.zeros((*tried.shape, weights.shape[1]))
        outcomes[tried] = payoffs
        outcomes -= (outcomes.sum(axis=1) / counts)[:, None]  # the luck of each guess cancels
        means = np.vecdot(outcomes, weights[:, None])
        noise = np.vecdot((outcomes - means[:, :, None]) ** 2, weights[:, None] ** 2)
        noise = noise * counts / (counts - 1) + _LEAST_ERROR**2
        worth, variance = self.worth[games], self._variance[games]
        surprise, precision = np.where(tried, means - worth, 0), tried / (variance + noise)
        # Only differences were measured, so what all the surprises share says nothing.
        surprise -= np.average(surprise, axis=1, weights=precision, keepdims=True)
        self.worth[games] = worth + variance * precision * surprise
        self._variance[games] = variance * (1 - variance * precision)
