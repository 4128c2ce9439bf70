"""The champion with look-ahead: it plays out its likeliest moves, and may change its mind."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cardhall.agents.big2.candidates import CANDIDATES, Beliefs, Prior, likeliest
from cardhall.agents.big2.champion import champion_v1, champion_v2
from cardhall.agents.big2.guessing import Guesses, guess_hands
from cardhall.agents.big2.lookahead import knows_values, payoffs_after
from cardhall.agents.big2.planning import planned_payoffs
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import View
from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError, whole_number

__all__ = ["Search", "SearchV2"]

_STAGES = 3
_MOST_PLAY_OUTS = 2**18
_PLAY_OUTS_AT_ONCE = 2**14
_ROUNDS_BEFORE_CRITIC = 2
_GUESSES_IN_A_GLANCE = 24
# From a regression of what whole play-outs find, on the log chances and on such a glance.
_WEIGHT_OF_A_GLANCE, _AFTER_A_GLANCE = 0.68, Prior(worth=0.07, doubt=0.9)


@dataclass(frozen=True)
class Search:
    """`play_outs` is the most for one move. A clear choice takes fewer, or none."""

    play_outs: int = 1536
    network: NetworkPolicy = field(default_factory=champion_v1, repr=False)
    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers
    _prior: ClassVar[Prior] = Prior(worth=0.15, doubt=1.5)
    _least_work: ClassVar[int] = 0  # in play-outs: what a move takes whatever the budget

    def __post_init__(self) -> None:
        whole_number("play_outs", self.play_outs, CANDIDATES * _STAGES, _MOST_PLAY_OUTS)
        if not (isinstance(self.network, NetworkPolicy) and self.network.shape.guess):
            raise InputError("search needs a network from self-play, with a guess")

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        step = max(_PLAY_OUTS_AT_ONCE * _STAGES // max(self.play_outs, self._least_work), 1)
        parts = (view[start : start + step] for start in range(0, len(view), step))
        return np.concatenate([self._choose(part, rng) for part in parts])

    def _choose(self, view: View, rng: np.random.Generator) -> Ints:
        moves, log_chances = likeliest(*self.network.scored_options(view))
        beliefs = self._first_beliefs(view, moves, log_chances, rng)
        guesses = self.play_outs // (_STAGES * CANDIDATES)
        for _ in range(_STAGES):
            open_moves = beliefs.open_moves()
            if not len(games := where_true(open_moves.sum(axis=1) > 1)):
                break
            tried, part = open_moves[games], view[games]
            guessed = guess_hands(self.network, part, guesses, rng)
            chosen = _flagged(moves[games], tried)
            beliefs.update(games, tried, self._payoffs(part, chosen, guessed), guessed.weights)
        best: Ints = moves[np.arange(len(view)), beliefs.worth.argmax(axis=1)]
        return best

    def _first_beliefs(
        self, view: View, moves: Ints, log_chances: Floats, rng: np.random.Generator
    ) -> Beliefs:
        return Beliefs(log_chances, self._prior)

    def _payoffs(self, view: View, moves: LegalMoves, guessed: Guesses) -> Floats:
        # To the very end: the critic has seen only the champion's moves, and misjudges others.
        return payoffs_after(self.network, view, moves, guessed.hands)


@dataclass(frozen=True)
class SearchV2(Search):
    """As `Search`, but it plans its own last moves, and asks the critic until the endgame."""

    play_outs: int = 864
    network: NetworkPolicy = field(default_factory=champion_v2, repr=False)
    _prior: ClassVar[Prior] = Prior(worth=0.27, doubt=1.2)
    _least_work: ClassVar[int] = _GUESSES_IN_A_GLANCE * CANDIDATES * _STAGES

    def _first_beliefs(
        self, view: View, moves: Ints, log_chances: Floats, rng: np.random.Generator
    ) -> Beliefs:
        """A glance at each move, which tells far more than its chance does, and costs little."""
        real = np.isfinite(log_chances) & np.isfinite(log_chances[:, 1:2])  # if there are two
        games = where_true(real[:, 0])
        if not len(games) or not knows_values(self.network, view.rules):
            return Beliefs(log_chances, self._prior)
        part, tried = view[games], _flagged(moves[games], real[games])
        guessed = guess_hands(self.network, part, _GUESSES_IN_A_GLANCE, rng)
        payoffs = payoffs_after(self.network, part, tried, guessed.hands, turns=0, endgames=False)
        glanced = np.zeros(moves.shape)
        glanced[real] = np.vecdot(payoffs, guessed.weights[tried.rows])
        return Beliefs(log_chances, _AFTER_A_GLANCE, _WEIGHT_OF_A_GLANCE * glanced)

    def _payoffs(self, view: View, moves: LegalMoves, guessed: Guesses) -> Floats:
        turns = _ROUNDS_BEFORE_CRITIC * view.rules.players
        return planned_payoffs(self.network, view, moves, guessed, self._prior, turns)


def _flagged(moves: Ints, flags: Bools) -> LegalMoves:
    return LegalMoves.from_rows(flags.nonzero()[0], moves[flags], len(moves))
