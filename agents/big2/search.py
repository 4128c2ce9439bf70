"""The champion with look-ahead: it plays out its likeliest moves, and may change its mind."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cardhall.agents.big2.champion import champion_v1
from cardhall.agents.big2.guessing import guess_hands
from cardhall.agents.big2.lookahead import payoffs_after
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import View
from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError, whole_number

__all__ = ["Search"]

_CANDIDATES, _STAGES = 6, 3
_LEAST_CHANCE = 1e-5  # much of the gain lies in moves that the champion has all but ruled out
# Before any play-out, a move is believed to be worth this much for each unit of its log chance,
# give or take the doubt. Both are in bets.
_WORTH_OF_LOG_CHANCE, _DOUBT = 0.15, 1.5
_LEAST_ERROR = 0.15  # of one stage, as its guesses may all miss a rare disaster
_SETTLED = 1.25  # standard errors behind the best
_MOST_PLAY_OUTS, _PLAY_OUTS_AT_ONCE = 2**18, 2**14


@dataclass(frozen=True)
class Search:
    """`play_outs` is the most for one move. A clear choice takes fewer, or none."""

    play_outs: int = 1536
    network: NetworkPolicy = field(default_factory=champion_v1, repr=False)
    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers

    def __post_init__(self) -> None:
        whole_number("play_outs", self.play_outs, _CANDIDATES * _STAGES, _MOST_PLAY_OUTS)
        if not (isinstance(self.network, NetworkPolicy) and self.network.shape.guess):
            raise InputError("search needs a network from self-play, with a guess")

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        step = max(_PLAY_OUTS_AT_ONCE * _STAGES // self.play_outs, 1)
        parts = (view[start : start + step] for start in range(0, len(view), step))
        return np.concatenate([self._choose(part, rng) for part in parts])

    def _choose(self, view: View, rng: np.random.Generator) -> Ints:
        moves, log_chances = _likeliest(*self.network.scored_options(view))
        beliefs, guesses = _Beliefs(log_chances), self.play_outs // (_STAGES * _CANDIDATES)
        for _ in range(_STAGES):
            open_moves = beliefs.open_moves()
            if not len(games := where_true(open_moves.sum(axis=1) > 1)):
                break
            tried, part = open_moves[games], view[games]
            guessed = guess_hands(self.network, part, guesses, rng)
            chosen = LegalMoves.from_rows(tried.nonzero()[0], moves[games][tried], len(games))
            # To the very end: the critic has seen only the champion's moves, and misjudges others.
            payoffs = payoffs_after(self.network, part, chosen, guessed.hands)
            beliefs.update(games, tried, payoffs, guessed.weights)
        best: Ints = moves[np.arange(len(view)), beliefs.worth.argmax(axis=1)]
        return best


def _likeliest(options: LegalMoves, log_chances: Floats) -> tuple[Ints, Floats]:
    """(games, candidates) moves, the likeliest first, and their log chances or minus infinity."""
    order = np.lexsort((-log_chances, options.rows))
    places = options.offsets[:-1, None] + np.arange(_CANDIDATES)
    picks = order.take(places, mode="clip")
    real = (places < options.offsets[1:, None]) & (log_chances[picks] >= np.log(_LEAST_CHANCE))
    real[:, 0] = True
    return options.moves[picks], np.where(real, log_chances[picks], -np.inf)


class _Beliefs:
    """What each candidate is worth beside the others: a normal belief that play-outs sharpen."""

    def __init__(self, log_chances: Floats) -> None:
        self.worth = _WORTH_OF_LOG_CHANCE * log_chances.astype(np.float64)
        self._variance = np.full(self.worth.shape, _DOUBT**2)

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
        # Only differences were measured, so what all the surprises share is no news.
        surprise -= np.average(surprise, axis=1, weights=precision, keepdims=True)
        self.worth[games] = worth + variance * precision * surprise
        self._variance[games] = variance * (1 - variance * precision)
