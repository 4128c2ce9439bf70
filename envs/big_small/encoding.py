"""Big Small for learning libraries: the observation, the two action spaces and the rewards."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cardhall.envs import bits, encoding, engine
from cardhall.envs.arrays import Floats, Ints
from cardhall.envs.big_small import ladder
from cardhall.envs.big_small.moves import BIG, FIRST_BET, bet, refusal, stake_of
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS, Rules
from cardhall.envs.big_small.view import CARD, View
from cardhall.envs.errors import one_of
from cardhall.envs.layout import Field, Layout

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
_BITS = bits.BitString([11, 11, 9, 9, 9, 11, 11, 18, 1, 1 + 5])
_NUMBERS = fields.slices["chips"].start
_BLOCK = 2048  # games at a time, so that the temporaries stay in the cache


@dataclass(frozen=True)
class Encoding(encoding.Encoding[View]):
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
        return ladder.to_moves(view.chips[:, 0], actions) if self.stakes == "ladder" else actions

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
        games = len(view)
        # In the first round this reads the round before it in memory, which the factor cancels.
        places = 3 * (view.rules.rounds * np.arange(games) + view.round - 1) + CARD
        last_card = (1 << view.history.take(places)) * (view.round > 0)
        masks = np.empty((10, games), np.int64)
        masks[5] = 1 << view.face_down  # NumPy shifts to 0 by NO_CARD
        masks[0], masks[1] = view.hands[:, 0] ^ masks[5], view.hands[:, 1] if self.tracker else 0
        masks[2:4], masks[4] = view.dealer_left.T >> 1, 1 << view.dealer_card - 1
        masks[6], masks[7] = last_card, (1 << view.rounds_left) - 1
        masks[8], masks[9] = view.contesting, view.to_move
        chips = view.chips.T.astype(np.float32, order="C")
        numbers = np.empty((5, games), np.float32)
        numbers[:2], numbers[2:4] = np.log2(chips + 1) / CHIP_SCALE, np.minimum(chips, 64) / 64
        numbers[4] = (chips[0] - chips[1]) / (chips[0] + chips[1])
        for start in range(0, games, _BLOCK):
            block = slice(start, start + _BLOCK)
            _BITS.write(masks[:, block], out[block])
            out[block, _NUMBERS:] = numbers[:, block].T

    def _write_mask(self, view: View, out: NDArray[np.int8]) -> None:
        if self.stakes == "exact":
            super()._write_mask(view, out)
            return
        stacks = (1 << MAX_CARDS) + np.minimum(view.chips[:, 0], ladder.ALL_IN)
        rows = np.where(view.contesting, view.hands[:, 0], stacks) * view.to_move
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
