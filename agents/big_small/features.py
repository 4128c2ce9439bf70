"""What a Big Small network reads: the observation, the card count, and what each move risks."""

from dataclasses import replace

import numpy as np

from cardhall.agents import features
from cardhall.agents.big_small.cards import Split
from cardhall.agents.features import one_hot, side_by_side
from cardhall.envs.big_small import Engine, View, fields, side_of, stake_of
from cardhall.envs.big_small.actions import to_moves
from cardhall.envs.big_small.observation import CHIP_SCALE
from cardhall.envs.big_small.rules import FIRST_BET
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.registry import Game


class Features(features.Features):
    hidden_size = FIRST_BET
    stochastic = True  # a Contester whose card can be foreseen loses

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.state_size, self.move_size = fields.size + 9, 27

    def of_observations(
        self, observations: Floats, rows: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        states, dealer_card, chips, theirs = _positions(observations)
        lead = chips[:, 0] - chips[:, 1]
        stack, is_bet = chips[rows, 0], actions >= FIRST_BET
        moves = to_moves(stack, actions)
        stake, big = stake_of(moves) * is_bet, side_of(moves) == 1
        share = stake / np.maximum(stack, 1)
        wins = np.where(big, theirs[rows, 2], theirs[rows, 0]) * is_bet
        loses = np.where(big, theirs[rows, 0], theirs[rows, 2]) * is_bet
        above = (moves - dealer_card[rows]) * ~is_bet
        return states, side_by_side(
            one_hot(moves, FIRST_BET),
            np.maximum(above, 0) / 4,
            above > 0,
            above < 0,
            (above == 0) & ~is_bet,
            is_bet & big,
            is_bet & ~big,
            share,
            share * np.where(big, 1, -1),
            is_bet & (stake == 0),
            stake == stack,
            wins - loses,
            (wins - loses) * share,
            (loses == 0) * share,
            np.tanh((lead[rows] + stake + np.maximum(above, 0)) / 4),
            np.tanh((lead[rows] - stake) / 4),
            np.log1p(stack - stake) / 4,
        )

    def states(self, view: View) -> Floats:
        return _positions(replace(self._encoding, rules=view.rules).observe(view))[0]

    def secrets(self, engine: Engine, games: Ints) -> Ints:
        """The opponent's face-down card."""
        return engine.view(games, 1 - engine.seat[games], history=False).face_down

    def hidden(self, view: View, secrets: Ints) -> Floats:
        return side_by_side(one_hot(secrets, FIRST_BET))


def _positions(observations: Floats) -> tuple[Floats, Ints, Ints, Floats]:
    """Their features, and for those of moves: the dealer's card, stacks and other's shares."""
    seen = fields(observations)
    dealer_card = seen.dealer_card.argmax(axis=1) + 1
    chips = np.rint(np.exp2(seen.chips.astype(np.float64) * CHIP_SCALE) - 1).astype(np.int64)
    own, theirs = (_shares(hand, dealer_card) for hand in (seen.hand, seen.opponent_hand))
    lead = np.tanh((chips[:, 0] - chips[:, 1]) / 8)
    states = side_by_side(observations, own, theirs, theirs[:, 0] == 0, theirs[:, 2] == 0, lead)
    return states, dealer_card, chips, theirs


def _shares(hands: Floats, dealer_cards: Ints) -> Floats:
    """(games, 3): the share of each hand that is below, equal to and above the dealer's card."""
    split = Split.of(bits.pack(hands), dealer_cards)
    counts = bits.count(np.column_stack((split.below, split.equal, split.above)))
    shares: Floats = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return shares
