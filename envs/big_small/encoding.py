"""Big Small for learning libraries: the observation, the two action spaces and the rewards."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big_small import ladder
from cardhall.envs.big_small.moves import BIG, FIRST_BET, bet, refusal, stake_of
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS, Rules
from cardhall.envs.big_small.view import View
from cardhall.envs.core import bits, encoding, engine
from cardhall.envs.core.arrays import Floats, Ints, choose
from cardhall.envs.core.layout import Field, Layout
from cardhall.support.errors import one_of

CHIP_SCALE = 21  # no stack under any rules reaches 2**21

fields = Layout(
    Field("hand", (11,), "The observer's cards, less any that lies face down."),
    Field("opponent_hand", (11,), "The cards that the opponent has not shown: the tracker."),
    Field("dealer_left", (2, 9), "By seat, the dealer cards still to be turned."),
    Field("dealer_card", (9,), "This round's dealer card."),
    Field("face_down", (11,), "The observer's own face-down card."),
    Field("last_card", (11,), "The card that was shown in the round before."),
    Field("rounds_left", (18,), "A 1 for each round left, this one included, from the left."),
    Field("contesting", (1,), "Whether the observer is the Contester."),
    Field("to_move", (1,), "Whether it is the observer's turn."),
    Field("chips", (2,), f"By seat, log2(1 + chips) / {CHIP_SCALE}."),
    Field("small_chips", (2,), "By seat, min(chips, 64) / 64."),
    Field("lead", (1,), "The observer's lead as a share of all chips.", low=-1.0),
)
_BITS = bits.BitString([11, 11, 9, 9, 9, 11, 11, 18, 7])  # two flags, and room for five numbers
_BIT = np.append(1 << np.arange(MAX_CARDS), 0)  # NO_CARD indexes the last


@dataclass(frozen=True)
class Encoding(encoding.Encoding[View]):
    """The observation, the action ids and the rewards. Its fields are options of the envs."""

    rules: Rules = Rules()  # noqa: RUF009 (frozen)
    stakes: str = "ladder"  # or "exact": one id per side and whole stake
    tracker: bool = True
    reward: str = "win"  # or "chips": the final difference in chips

    layout = fields

    def __post_init__(self) -> None:
        one_of("stakes", self.stakes, ["ladder", "exact"])
        one_of("tracker", self.tracker, [True, False])
        one_of("reward", self.reward, ["win", "chips"])

    @property
    def action_count(self) -> int:
        if self.stakes == "ladder":
            return ladder.ACTION_COUNT
        return bet(BIG, self.rules.highest_stake) + 1

    @property
    def worst_reward(self) -> float:
        return -1.0 if self.reward == "win" else -float(self.rules.highest_stack)

    def action_spaces(self) -> list[Self]:
        return [replace(self, stakes=space) for space in ("ladder", "exact")]

    def to_actions(self, view: View, moves: Ints) -> Ints:
        return ladder.to_actions(view.chips[:, 0], moves) if self.stakes == "ladder" else moves

    def to_moves(self, view: View, actions: Ints) -> Ints:
        return ladder.to_moves(view.chips.T[0], actions) if self.stakes == "ladder" else actions

    def rewards(self, outcome: engine.Outcome) -> Floats:
        if self.reward == "win":
            return super().rewards(outcome)
        chips = outcome.details["chips"]
        return (chips - chips[:, ::-1]).astype(np.float32)

    def state(self, engine: Any) -> Floats:
        """Both seats' observations, then the dealer cards to come, one-hot by seat and place."""
        decks = engine.decks()[..., None] == np.arange(1, MAX_DEALER_CARDS + 1)
        return np.hstack((super().state(engine), decks.reshape(len(decks), -1)))

    def _write(self, view: View, out: Floats) -> None:
        (hand, their_hand), (deck, their_deck) = view.hands.T, view.dealer_left.T
        face_down = _BIT[view.face_down]
        cards = [hand ^ face_down, their_hand if self.tracker else 0, deck >> 1, their_deck >> 1]
        cards += [_BIT[view.dealer_card] >> 1, face_down, _BIT[view.last_card]]
        flags = 2 * view.to_move + view.contesting
        chips = view.chips.T.astype(np.float32)
        lead = (chips[0] - chips[1]) / (chips[0] + chips[1])
        numbers = (np.log2(chips + 1) / CHIP_SCALE, np.minimum(chips, 64) / 64, lead[None])
        _BITS.write([*cards, (1 << view.rounds_left) - 1, flags], out, np.concatenate(numbers))

    def _write_mask(self, view: View, out: NDArray[np.int8]) -> None:
        if self.stakes == "exact":
            super()._write_mask(view, out)
            return
        chips = view.chips.T[0]
        stacks = (1 << MAX_CARDS) + choose(chips < ladder.ALL_IN, chips, ladder.ALL_IN)
        rows = choose(view.to_move, choose(view.contesting, view.hands.T[0], stacks), 0)
        _ladder_masks().take(rows, 0, out, "wrap")

    def _why_no_move(self, view: View, action: int) -> str:
        chips = int(view.chips[0, 0])
        if stake_of(action) == chips and not view.contesting[0]:
            return f"all-in is always the top rung, action {action + 2 * (ladder.ALL_IN - chips)}"
        return refusal(chips, bool(view.contesting[0]), action)

    def _why_no_action(self, view: View, move: int) -> str:
        chips = int(view.chips[0, 0])
        if stake_of(move) > chips:
            return refusal(chips, bool(view.contesting[0]), move)
        nearest = self.to_moves(view, self.to_actions(view, np.array([move])))[0]
        return (
            f"with {chips} chips the ladder has no stake of {stake_of(move)}; "
            f"the nearest is {stake_of(nearest)}, and stakes='exact' has them all"
        )


@cache
def _ladder_masks() -> NDArray[np.int8]:
    """The mask for every hand, and after those for every stack up to the top rung."""
    hands, actions = np.arange(1 << MAX_CARDS), np.arange(ladder.ACTION_COUNT)
    rungs, stacks = stake_of(actions), np.arange(ladder.ALL_IN + 1)[:, None]
    bets = (actions >= FIRST_BET) & ((rungs < stacks) | (rungs == ladder.ALL_IN))
    return np.vstack((hands[:, None] >> actions & 1, bets)).astype(np.int8)
