"""The champion with look-ahead: it plays out its likeliest moves, and may change its mind."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from cardhall.agents.big2.candidates import CANDIDATES, Beliefs, Prior, likeliest
from cardhall.agents.big2.champion import champion_v1, champion_v2
from cardhall.agents.big2.guessing import Guesses, guess_hands
from cardhall.agents.big2.lookahead import payoffs_after
from cardhall.agents.big2.planning import SHORT_HAND, planned_payoffs
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import View
from cardhall.envs.core.arrays import Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError, whole_number

__all__ = ["Search", "SearchV2"]

_STAGES = 3
_MOST_PLAY_OUTS = 2**18
_PLAY_OUTS_AT_ONCE = 2**14
_ROUNDS_BEFORE_CRITIC = 2


@dataclass(frozen=True)
class Search:
    """`play_outs` is the most for one move. A clear choice takes fewer, or none."""

    play_outs: int = 1536
    network: NetworkPolicy = field(default_factory=champion_v1, repr=False)
    games_at_once: ClassVar[int] = 64  # so that the arena shares a match among its workers
    _prior: ClassVar[Prior] = Prior(worth=0.15, doubt=1.5)

    def __post_init__(self) -> None:
        whole_number("play_outs", self.play_outs, CANDIDATES * _STAGES, _MOST_PLAY_OUTS)
        if not (isinstance(self.network, NetworkPolicy) and self.network.shape.guess):
            raise InputError("search needs a network from self-play, with a guess")

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        step = max(_PLAY_OUTS_AT_ONCE * _STAGES // self.play_outs, 1)
        parts = (view[start : start + step] for start in range(0, len(view), step))
        return np.concatenate([self._choose(part, rng) for part in parts])

    def _choose(self, view: View, rng: np.random.Generator) -> Ints:
        return self._in_stages(view, _STAGES, rng)

    def _in_stages(self, view: View, stages: int, rng: np.random.Generator) -> Ints:
        moves, log_probs = likeliest(*self.network.scored_options(view))
        beliefs = Beliefs(log_probs, self._prior)
        guesses = self.play_outs // (stages * CANDIDATES)
        for _ in range(stages):
            open_moves = beliefs.open_moves()
            if not len(games := where_true(open_moves.sum(axis=1) > 1)):
                break
            tried, part = open_moves[games], view[games]
            guessed = guess_hands(self.network, part, guesses, rng)
            chosen = LegalMoves.from_rows(tried.nonzero()[0], moves[games][tried], len(games))
            beliefs.update(games, tried, self._payoffs(part, chosen, guessed), guessed.weights)
        best: Ints = moves[np.arange(len(view)), beliefs.worth.argmax(axis=1)]
        return best

    def _payoffs(self, view: View, moves: LegalMoves, guessed: Guesses) -> Floats:
        # To the very end: the critic has seen only the champion's moves, and misjudges others.
        return payoffs_after(self.network, view, moves, guessed.hands)


@dataclass(frozen=True)
class SearchV2(Search):
    """As `Search`, but it plans its own last moves, and asks the critic until the endgame."""

    play_outs: int = 864
    network: NetworkPolicy = field(default_factory=champion_v2, repr=False)
    # Fitted to what its choices gain at a table that plays otherwise than the network expects.
    _prior: ClassVar[Prior] = Prior(worth=0.1, doubt=0.65)

    def _choose(self, view: View, rng: np.random.Generator) -> Ints:
        """A plan needs many deals that look alike, so an endgame gets them all in one stage."""
        moves = np.zeros(len(view), np.int64)
        is_endgame = view.cards_left[:, 0] <= SHORT_HAND + 1
        for chosen, stages in ((is_endgame, 1), (~is_endgame, _STAGES)):
            if len(games := where_true(chosen)):
                moves[games] = self._in_stages(view[games], stages, rng)
        return moves

    def _payoffs(self, view: View, moves: LegalMoves, guessed: Guesses) -> Floats:
        turns = _ROUNDS_BEFORE_CRITIC * view.rules.players
        return planned_payoffs(self.network, view, moves, guessed, self._prior, turns)
