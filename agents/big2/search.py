"""The champion with look-ahead: it plays out its likeliest moves, and may change its mind."""

from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.agents.big2.advisor import critic_of
from cardhall.agents.big2.champion import champion_v1, champion_v2, champion_v3
from cardhall.agents.big2.guessing import draw_deals, guess_deals
from cardhall.agents.big2.replaying import replayed
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.play_outs import Guesses, price_moves
from cardhall.envs.big2 import View
from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError, one_of, whole_number

__all__ = ["Search", "SearchV2", "SearchV3"]

_CANDIDATES = 6
_LEAST_PROBABILITY = 1e-5  # much of the gain lies in moves that the champion has all but ruled out
_SHARES = 3  # into which the play-outs of one choice are divided
_LEAST_ERROR = 0.15  # of one stage, as its guesses may all miss a rare disaster
_RULED_OUT = 1.25  # standard errors behind the best
_TURNS_A_SEAT_BEFORE_REPLAYS = 2  # so few moves tell little, and full hands are slow to score
_REPLAYED_DRAWS_PER_GUESS = 18
_MOST_PLAY_OUTS = 2**18
_PLAY_OUTS_AT_ONCE = 2**14


class Prior(NamedTuple):
    """A normal prior on a move's value, in bets, from the network's probability of the move."""

    slope: float  # its mean is this times the log-probability
    std: float


class Stage(NamedTuple):
    """One batch of guessed deals, in which all the remaining candidates are played out."""

    shares: int = 1
    replays: bool = False  # whether the guesses are weighed by replaying the others' turns
    # Its means are doubted by this share of the variance among guesses, however many there are.
    doubt: float = 0


_PLAIN = (Stage(),) * _SHARES
# The first stage only weeds out, as a replay may well overturn what plain guesses show.
_REPLAYING = Stage(doubt=0.4), Stage(shares=_SHARES - 1, replays=True)


@dataclass(frozen=True)
class Search:
    """`search-v1`, which plays every guessed deal to the end.

    `play_outs` is the most for one move. A clear choice takes fewer, or none. With `replays` it
    reads the hidden hands better, by asking the network about each of the others' past turns.
    """

    play_outs: int = 1536
    network: NetworkPolicy = field(default_factory=champion_v1, repr=False)
    replays: bool = False
    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers
    _prior: ClassVar[Prior] = Prior(slope=0.15, std=1.5)
    _rounds_before_critic: ClassVar[int | None] = None
    _margin: ClassVar[float] = 0  # by which another move must beat the network's own

    def __post_init__(self) -> None:
        whole_number("play_outs", self.play_outs, _CANDIDATES * _SHARES, _MOST_PLAY_OUTS)
        one_of("replays", self.replays, [True, False])
        if not (isinstance(self.network, NetworkPolicy) and self.network.shape.guess):
            raise InputError("search needs a network from self-play, with a guess")

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        moves = np.zeros(len(view), np.int64)
        step = max(_PLAY_OUTS_AT_ONCE * _SHARES // self.play_outs, 1)
        replays = self.replays & (view.turns // view.rules.players >= _TURNS_A_SEAT_BEFORE_REPLAYS)
        for stages, games in ((_PLAIN, where_true(~replays)), (_REPLAYING, where_true(replays))):
            for start in range(0, len(games), step):
                part = games[start : start + step]
                moves[part] = self._choose(view[part], stages, rng)
        return moves

    def _choose(self, view: View, stages: tuple[Stage, ...], rng: np.random.Generator) -> Ints:
        candidates, log_probs = _likeliest(*self.network.scored_options(view))
        posterior = Posterior(log_probs, self._prior, self._margin)
        player, rounds = Agent(self.network, seed=0), self._rounds_before_critic
        critic = None if rounds is None else critic_of(self.network, view.rules, rounds)
        for stage in stages:
            contenders = posterior.contenders()
            if not len(games := where_true(contenders.sum(axis=1) > 1)):
                break
            tried = contenders[games]
            moves = LegalMoves.from_rows(tried.nonzero()[0], candidates[games][tried], len(games))
            guesses = self._guesses(view[games], stage, rng)
            prices = price_moves(guesses, moves, player, critic)
            # A replay may leave all the weight on a few deals, whose spread understates the error.
            doubt = stage.doubt + stage.replays * guesses.effective_counts[:, None] ** -2
            posterior.update(games, tried, prices.payoffs, guesses.weights, doubt)
        best: Ints = candidates[np.arange(len(view)), posterior.scores.argmax(axis=1)]
        return best

    def _guesses(self, view: View, stage: Stage, rng: np.random.Generator) -> Guesses:
        count = self.play_outs // (_SHARES * _CANDIDATES) * stage.shares
        seeds = rng.integers(2**64, size=len(view), dtype=np.uint64)
        if not stage.replays:
            return guess_deals(self.network, view, count, seeds)
        draws = draw_deals(self.network, view, count * _REPLAYED_DRAWS_PER_GUESS, seeds)
        return replayed(self.network, draws, rng).thinned(count)


@dataclass(frozen=True)
class SearchV2(Search):
    """`search-v2`: the same with `champion-v2`, whose critic cuts play-outs short."""

    play_outs: int = 864
    network: NetworkPolicy = field(default_factory=champion_v2, repr=False)
    # Fitted to what its choices gain at a table that plays otherwise than the network expects.
    _prior: ClassVar[Prior] = Prior(slope=0.1, std=0.65)
    _rounds_before_critic: ClassVar[int | None] = 2


@dataclass(frozen=True)
class SearchV3(Search):
    """`search-v3`: with `champion-v3`, which also replays the others' turns to read their hands."""

    play_outs: int = 432
    network: NetworkPolicy = field(default_factory=champion_v3, repr=False)
    replays: bool = True
    _prior: ClassVar[Prior] = Prior(slope=0.25, std=1.3)
    _rounds_before_critic: ClassVar[int | None] = 1
    _margin: ClassVar[float] = 0.3  # smaller leads are mostly errors of the guesses or the critic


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

    def __init__(self, log_probs: Floats, prior: Prior, margin: float = 0) -> None:
        self.mean = prior.slope * log_probs.astype(np.float64)  # (games, candidates)
        self.variance = np.full(self.mean.shape, prior.std**2)
        self._head_start = margin * (np.arange(self.mean.shape[1]) == 0)

    @property
    def scores(self) -> Floats:
        """The means, with the margin added for the network's own move."""
        scores: Floats = self.mean + self._head_start
        return scores

    def contenders(self) -> Bools:
        """Flags the candidates that may still be the best."""
        scores = self.scores
        best = scores.argmax(axis=1)[:, None]
        score, variance = (np.take_along_axis(each, best, 1) for each in (scores, self.variance))
        is_close: Bools = score - scores <= _RULED_OUT * np.sqrt(variance + self.variance)
        return is_close

    def update(
        self, games: Ints, tried: Bools, payoffs: Floats, weights: Floats, doubt: Floats | float = 0
    ) -> None:
        """`payoffs` has a row for each flag of `tried`, and `weights` one for each of `games`."""
        counts = tried.sum(axis=1, keepdims=True)
        centred = np.zeros((*tried.shape, weights.shape[1]))
        centred[tried] = payoffs
        centred -= (centred.sum(axis=1) / counts)[:, None]  # the luck of each guess cancels
        measured = np.vecdot(centred, weights[:, None])
        noise = np.vecdot((centred - measured[:, :, None]) ** 2, weights[:, None] ** 2)
        noise += doubt * centred.var(axis=2)
        noise = noise * counts / (counts - 1) + _LEAST_ERROR**2
        mean, variance = self.mean[games], self.variance[games]
        residuals = np.where(tried, measured - mean, 0)
        precision = tried / (variance + noise)
        # Only differences were measured, so what all the residuals share says nothing.
        residuals -= np.average(residuals, axis=1, weights=precision, keepdims=True)
        self.mean[games] = mean + variance * precision * residuals
        self.variance[games] = variance * (1 - variance * precision)
