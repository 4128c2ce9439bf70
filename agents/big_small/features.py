"""What a Big Small network reads: the observation, the card count, and what each move risks."""

from collections.abc import Callable
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from cardhall.agents import features
from cardhall.agents.big_small.cards import Split
from cardhall.agents.big_small.solver.outlook import outlooks
from cardhall.agents.features import Columns, Inputs, one_hot, side_by_side
from cardhall.envs.big_small import Engine, View, fields, side_of, stake_of
from cardhall.envs.big_small.actions import to_moves
from cardhall.envs.big_small.observation import CHIP_SCALE
from cardhall.envs.big_small.rules import FIRST_BET
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints, where_true
from cardhall.envs.core.registry import Game

_OUTLOOKS = 12  # the first of the solver's
# A position's value climbs in steps at these leads, and at these doublings of the other's stack.
_LEADS, _DOUBLINGS = np.arange(-6, 7, 3, dtype=np.float32), np.arange(-2, 3, dtype=np.float32)
_MIX_SIZE = 10
_FIRST_VERSION = Columns(*map(np.arange, (fields.size + 9, 0, 27, FIRST_BET)))


class Features(features.Features):
    version = 2
    older_versions = MappingProxyType({1: _FIRST_VERSION})
    hidden_size = FIRST_BET + 4 + _OUTLOOKS
    mix_size = _MIX_SIZE
    stochastic = True  # a Contester whose card can be foreseen loses

    def __init__(self, game: Game) -> None:
        super().__init__(game)
        self.state_size = fields.size + 21 + 2 * _OUTLOOKS + _MIX_SIZE
        self.move_size = 39 + _OUTLOOKS

    def of_observations(
        self, observations: Floats, rows: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        seen = _Positions(observations)
        return seen.states, seen.moves(rows, actions)

    def states(self, view: View) -> Floats:
        return _Positions(replace(self._encoding, rules=view.rules).observe(view)).states

    def mixes(self, view: View, log_probs: Callable[[Inputs], Floats]) -> Floats:
        """A flag, the chance of each side, and moments of the share staked, with BIG positive."""
        other = view.across()
        inputs = self.of_view(other)
        actions, rows = inputs.options.moves, inputs.options.rows
        is_card, stack = actions < FIRST_BET, other.chips[rows, 0]
        side = np.sign(actions - other.dealer_card[rows])
        share = stake_of(to_moves(stack, actions)) / stack * ~is_card
        signed = share * (2 * side_of(actions) - 1)
        by_move = side_by_side(
            np.ones(len(rows)),
            2 * one_hot(side + 1, 3) * is_card[:, None],
            4 * side * is_card,
            2 * share,
            5 * signed,
            2 * share * share,
            5 * share * signed,
            3 * (share == 1) * signed,
        )
        by_move *= np.exp(log_probs(inputs))[:, None]
        return np.add.reduceat(by_move, inputs.options.offsets[:-1])

    def secrets(self, engine: Engine, games: Ints) -> Ints:
        """The opponent's face-down card."""
        return engine.view(games, 1 - engine.seat[games], history=False).face_down

    def hidden(self, view: View, secrets: Ints) -> Floats:
        is_played, above = secrets >= 0, secrets - view.dealer_card
        rest = view.hands[:, 1] & ~(is_played << np.maximum(secrets, 0))
        contests = (view.rules.rounds - view.round - 1) // 2
        return side_by_side(
            one_hot(secrets, FIRST_BET),
            np.maximum(above, 0) / 4,
            one_hot(np.sign(above) + 1, 3) * is_played[:, None],
            _outlooks(rest, view.dealer_left[:, 1], contests * is_played),
        )


class _Positions:
    def __init__(self, observations: Floats) -> None:
        seen = fields(observations)
        self._dealer_card = seen.dealer_card.argmax(axis=1) + 1
        logarithms = seen.chips.astype(np.float64) * CHIP_SCALE
        self._chips = np.rint(np.exp2(logarithms) - 1).astype(np.int64)
        self._hand, other_hand = bits.pack(seen.hand), bits.pack(seen.opponent_hand)
        self._deck, other_deck = bits.pack(seen.dealer_left).T << 1
        self._own_counts = self._counts(self._hand)
        self._their_shares = theirs = _shares(self._counts(other_hand))
        self._rounds_left = left = np.count_nonzero(seen.rounds_left, axis=1)

        # As the round began, when the Contester's deck still held the dealer's card.
        contests, turned = seen.contesting[:, 0] != 0, 1 << self._dealer_card
        self._outlook = _outlooks(
            self._hand, self._deck | turned * contests, (left + contests) // 2
        )
        other = _outlooks(other_hand, other_deck | turned * ~contests, (left + ~contests) // 2)
        chips, other_chips = self._chips.T
        self.states = side_by_side(
            observations,
            _shares(self._own_counts),
            theirs,
            theirs[:, 0] == 0,
            theirs[:, 2] == 0,
            np.tanh((chips - other_chips) / 8),
            _steps((chips - other_chips) / 2, _LEADS / 2),
            _ratio_steps(chips, other_chips),
            1 / np.maximum(self._chips, 1),
            self._outlook,
            other,
            np.zeros((len(left), _MIX_SIZE)),
        )

    def moves(self, rows: Ints, actions: Ints) -> Floats:
        (stack, other_stack), is_bet = self._chips[rows].T, actions >= FIRST_BET
        moves = to_moves(stack, actions)
        stake, big = stake_of(moves) * is_bet, side_of(moves) == 1
        share, theirs = stake / np.maximum(stack, 1), self._their_shares[rows]
        wins = np.where(big, theirs[:, 2], theirs[:, 0]) * is_bet
        loses = np.where(big, theirs[:, 0], theirs[:, 2]) * is_bet
        above = (moves - self._dealer_card[rows]) * ~is_bet
        at_best, at_worst = stack + stake + np.maximum(above, 0), stack - stake
        on_its_side = np.maximum(self._own_counts[rows, np.sign(above) + 1], 1)
        return side_by_side(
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
            np.tanh((at_best - other_stack) / 4),
            np.tanh((at_worst - other_stack) / 4),
            np.log1p(at_worst) / 4,
            np.log(on_its_side) / 2,
            (on_its_side == 1) & (above != 0),
            _ratio_steps(at_best, other_stack),
            _ratio_steps(at_worst, other_stack),
            self._outlook_changes(rows, actions),
        )

    def _outlook_changes(self, rows: Ints, actions: Ints) -> Floats:
        """By the playing of each card. A bet changes nothing."""
        changes = np.zeros((len(rows), _OUTLOOKS), np.float32)
        cards = where_true(actions < FIRST_BET)
        own = rows[cards]
        rest, contests = self._hand[own] & ~(1 << actions[cards]), (self._rounds_left[own] - 1) // 2
        changes[cards] = _outlooks(rest, self._deck[own], contests) - self._outlook[own]
        return changes

    def _counts(self, hands: Ints) -> Ints:
        """(games, 3): the cards of each hand below, equal to and above the dealer's card."""
        split = Split.of(hands, self._dealer_card)
        return bits.count(np.column_stack((split.below, split.equal, split.above)))


def _shares(counts: Ints) -> Floats:
    shares: Floats = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return shares


def _outlooks(hands: Ints, decks: Ints, contests: Ints) -> Floats:
    """Zeros if no contest is left, or if the tracker is off and so the hand is empty."""
    found = np.zeros((len(hands), _OUTLOOKS), np.float32)
    fewest = np.minimum(bits.count(hands), bits.count(decks))
    rows = where_true((contests > 0) & (contests <= fewest))
    found[rows] = outlooks(hands[rows], decks[rows], contests[rows])[:, :_OUTLOOKS] / 2
    return found


def _ratio_steps(chips: Ints, other_chips: Ints) -> Floats:
    return _steps(2 * np.log2((chips + 0.5) / (other_chips + 0.5)), 2 * _DOUBLINGS)


def _steps(values: Floats, places: Floats) -> Floats:
    steps: Floats = np.tanh(values.astype(np.float32) - places[:, None]).T / 2
    return steps
