"""Big2 for learning libraries: the observation, the two action spaces and the rewards."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big2 import compact
from cardhall.envs.big2.notation import cards_text
from cardhall.envs.big2.rules import DECK_SIZE, HAND_SIZE, MAX_PLAYERS, Rules
from cardhall.envs.big2.sets import MOVE_COUNT, all_sets
from cardhall.envs.big2.turns import Round
from cardhall.envs.big2.view import View
from cardhall.envs.core import bits, encoding, engine
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.layout import Field, Layout
from cardhall.support.errors import one_of

fields = Layout(
    Field("hand", (52,), "The observer's cards."),
    Field("table", (52,), "The set to beat; all zero on a lead."),
    Field("unseen", (52,), "Cards neither in the hand nor played, the undealt ones included."),
    Field("played", (4, 52), "By seat, the cards that it has played."),
    Field("cards_left", (4, 13), "By seat, a 1 for each card that it holds, from the left."),
    Field("seated", (4,), "Which seats are in the game."),
    Field("mover", (4,), "Who is to move; after the game, the winner."),
    Field("owner", (4,), "Who played the set on the table; all zero on a lead."),
    Field("passed", (4,), "Whose latest turn in this round was a pass."),
    Field(
        "table_kind",
        (8,),
        "Single, pair, triple, straight, flush, full house, quadro, straight flush.",
    ),
)
# The five small fields at the end share one mask.
_BITS = bits.BitString([DECK_SIZE] * 7 + [HAND_SIZE] * MAX_PLAYERS + [24])
_TALLY = (1 << np.arange(HAND_SIZE + 1)) - 1
_KIND_FLAGS = (1 << np.arange(9) >> 1) << 16


@dataclass(frozen=True)
class Encoding(encoding.Encoding[View]):
    """The observation, the action ids and the rewards. Its fields are options of the envs."""

    rules: Rules = Rules()  # noqa: RUF009 (frozen)
    actions: str = "compact"  # or "full": one id per set
    reward: str = "payoff"  # or "win"

    layout = fields

    def __post_init__(self) -> None:
        one_of("actions", self.actions, ["compact", "full"])
        one_of("reward", self.reward, ["payoff", "win"])

    @property
    def action_count(self) -> int:
        return compact.ACTION_COUNT if self.actions == "compact" else MOVE_COUNT

    @property
    def worst_reward(self) -> float:
        return -1.0 if self.reward == "win" else -float(self.rules.worst_loss)

    @property
    def reward_scale(self) -> float:
        return 1 if self.reward == "win" else 20  # the same at every table, so one critic suits all

    def action_spaces(self) -> list[Self]:
        return [replace(self, actions=space) for space in ("compact", "full")]

    def to_actions(self, view: View, moves: Ints) -> Ints:
        return compact.to_actions(view.hand, moves) if self.actions == "compact" else moves

    def to_moves(self, view: View, actions: Ints) -> Ints:
        return compact.to_moves(view.hand, actions) if self.actions == "compact" else actions

    def rewards(self, outcome: engine.Outcome) -> Floats:
        if self.reward == "payoff":
            return super().rewards(outcome)
        won = outcome.winner[:, None] == np.arange(self.rules.players)
        return np.where(won, 1, -1 / (self.rules.players - 1)).astype(np.float32)

    def state(self, engine: Any) -> Floats:
        """Seat 0's observation, then every seat's hand."""
        hands = np.pad(engine.hands(), ((0, 0), (0, MAX_PLAYERS - self.rules.players)))
        cards = bits.unpack(hands, DECK_SIZE).reshape(len(hands), -1)
        return np.hstack((self.observe(engine.view(seats=0)), cards))

    def _write(self, view: View, out: Floats) -> None:
        sets, players = all_sets(), view.rules.players
        cards = [view.hand, sets.cards[view.table], view.unseen]
        empty_seats = [0] * (MAX_PLAYERS - players)
        flags = _round_flags(players)[view._round] | _KIND_FLAGS[sets.kind[view.table]]
        by_seat = [*view.played.T, *empty_seats, *_TALLY[view.cards_left].T, *empty_seats]
        _BITS.write([*cards, *by_seat, flags], out)

    def _write_mask(self, view: View, out: NDArray[np.int8]) -> None:
        actions = view.legal.moves
        if self.actions == "compact":
            hands = view.hand.repeat(view.legal.counts) if view.hand.ndim else view.hand
            actions = compact.to_actions(hands, actions)
        self._mark(view.legal, actions, out)

    def _why_no_move(self, view: View, action: int) -> str:
        cards = int(compact.chosen_cards(view.hand, np.array([action]))[0])
        if cards.bit_count() < 5:
            return f"action {action} picks a card beyond the {view.cards_left[0, 0]} in the hand"
        return f"action {action} picks {cards_text(cards)}, which is no set"

    def _why_no_action(self, view: View, move: int) -> str:
        return f"the hand does not hold {cards_text(all_sets().cards[move] & ~view.hand[0])}"


@cache
def _round_flags(players: int) -> Ints:
    """By round code: the fields seated, mover, owner and passed, four bits each."""
    seated = (1 << players) - 1
    return np.array(
        [
            seated | 1 << seat << 4 | (seat != owner) << owner << 8 | passed << 12
            for seat, owner, passed in map(Round.decode, range(256))
        ]
    )
