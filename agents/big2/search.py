"""The champion with look-ahead: it plays out its likeliest moves, and may change its mind."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.agents.big2.advisor import critic_of
from cardhall.agents.big2.champion import champion_v1, champion_v2
from cardhall.agents.big2.guessing import guess_deals
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.play_outs import price_moves
from cardhall.envs.big2 import View
from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError, whole_number

__all__ = ["Search", "SearchV2"]

_CANDIDATES = 6
_LEAST_PROBABILITY = 1e-5  # much of the gain lies in moves that the champion has all but ruled out
_STAGES = 3
_LEAST_ERROR = 0.15  # of one stage, as its guesses may all miss a rare disaster
_RULED_OUT = 1.25  # standard errors behind the best
_MOST_PLAY_OUTS = 2**18
_PLAY_OUTS_AT_ONCE = 2**14


class Prior(NamedTuple):
    """A normal prior on a move's value, in bets, from the network's probability of the move."""

    slope: float  # its mean is this times the log-probability
    std: float


@dataclass(frozen=True)
class Search:
    """`search-v1`, which plays every guessed deal to the end.

    `play_outs` is the most for one move. A clear choice takes fewer, or none.
    """

    play_outs: int = 1536
    network: NetworkPolicy = field(default_factory=champion_v1, repr=False)
    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers
    _prior: ClassVar[Prior] = Prior(slope=0.15, std=1.5)
    _asks_critic: ClassVar[bool] = False

    def __post_init__(self) -> None:
        whole_number("play_outs", self.play_outs, _CANDIDATES * _STAGES, _MOST_PLAY_OUTS)
        if not (isinstance(self.network, NetworkPolicy) and self.network.shape.guess):
            raise InputError("search needs a network from self-play, with a guess")

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        step = max(_PLAY_OUTS_AT_ONCE * _STAGES // self.play_outs, 1)
        parts = (view[start : start + step] for start in range(0, len(view), step))
        return np.concatenate([self._choose(part, rng) for part in parts])

    def _choose(self, view: View, rng: np.random.Generator) -> Ints:
        candidates, log_probs = _likeliest(*self.network.scored_options(view))
        posterior = Posterior(log_probs, self._prior)
        player = Agent(self.network, seed=0)
        critic = critic_of(self.network, view.rules, rounds=2) if self._asks_critic else None
        count = self.play_outs // (_STAGES * _CANDIDATES)
        for _ in range(_STAGES):
            contenders = posterior.contenders()
            if not len(games := where_true(contenders.sum(axis=1) > 1)):
                break
            tried = contenders[games]
            moves = LegalMoves.from_rows(tried.nonzero()[0], candidates[games][tried], len(games))
            seeds = rng.integers(2**64, size=len(games), dtype=np.uint64)
            guesses = guess_deals(self.network, view[games], count, seeds)
            prices = price_moves(guesses, moves, player, critic)
            posterior.update(games, tried, prices.payoffs, guesses.weights)
        best: Ints = candidates[np.arange(len(view)), posterior.mean.argmax(axis=1)]
        return best


@dataclass(frozen=True)
class SearchV2(Search):
    """`search-v2`: the same with `champion-v2`, whose critic cuts play-outs short."""

    play_outs: int = 864
    network: NetworkPolicy = field(default_factory=champion_v2, repr=False)
    # Fitted to what its choices gain at a table that plays otherwise than the network expects.
    _prior: ClassVar[Prior] = Prior(slope=0.1, std=0.65)
    _asks_critic: ClassVar[bool] = True


def _likeliest(options: LegalMoves, log_probs: Floats) -> tuple[Ints, Floats]:
    """(games, candidates) moves, likeliest first, and their log-probabilities; -inf pads a row."""
    order = np.lexsort((-log_probs, options.rows))
    places = options.offsets[:-1, None] + np.arange(_CANDIDATES)
    picks = order.take(places, mode="clip")
    kept = (places < options.offsets[1:, None]) & (log_probs[picks] >= np.log(_LEAST_PROBABILITY))
    kept[:, 0] = True
    return options.moves[picks], np.where(kept, log_probs[picks], -np.inf)


class Posterior:
    """A normal distribution for each candidate's value, relative to the others of its game."""

    def __init__(self, log_probs: Floats, prior: Prior) -> None:
        self.mean = prior.slope * log_probs.astype(np.float64)  # (games, candidates)
        self.variance = np.full(self.mean.shape, prior.std**2)

    def contenders(self) -> Bools:
        """Flags the candidates that may still be the best."""
        best = self.mean.argmax(axis=1)[:, None]
        mean, variance = (np.take_along_axis(each, best, 1) for each in (self.mean, self.variance))
        is_close: Bools = mean - self.mean <= _RULED_OUT * np.sqrt(variance + self.variance)
        return is_close

    def update(self, games: Ints, tried: Bools, payoffs: Floats, weights: Floats) -> None:
        """`payoffs` has a row for each flag of `tried`, and `weights` one for each of `games`."""
        counts = tried.sum(axis=1, keepdims=True)
        centred = np.zeros((*tried.shape, weights.shape[1]))
        centred[tried] = payoffs
        centred -= (centred.sum(axis=1) / counts)[:, None]  # the luck of each guess cancels
        measured = np.vecdot(centred, weights[:, None])
        noise = np.vecdot((centred - measured[:, :, None]) ** 2, weights[:, None] ** 2)
        noise = noise * counts / (counts - 1) + _LEAST_ERROR**2
        mean, variance = self.mean[games], self.variance[games]
        residuals = np.where(tried, measured - mean, 0)
        precision = tried / (variance + noise)
        # Only differences were measured, so what all the residuals share says nothing.
        residuals -= np.average(residuals, axis=1, weights=precision, keepdims=True)
        self.mean[games] = mean + variance * precision * residuals
        self.variance[games] = variance * (1 - variance * precision)
