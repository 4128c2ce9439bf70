"""Big Small for learning libraries: the observation, the two action spaces and the rewards."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from cardhall.envs.big_small import actions as ladder
from cardhall.envs.big_small.kernel import LOOPS, OPTIONS
from cardhall.envs.big_small.observation import CHIP_SCALE, fields, fields_with_history
from cardhall.envs.big_small.rules import (
    BIG,
    MAX_DEALER_CARDS,
    NO_CARD,
    Rules,
    bet,
    refusal,
    side_of,
    stake_of,
)
from cardhall.envs.big_small.view import CARD, View
from cardhall.envs.core import engine
from cardhall.envs.core.arrays import Floats, Ints, Records, as_int64
from cardhall.envs.core.compiled_game import CompiledEncoding


@dataclass(frozen=True)
class Encoding(CompiledEncoding[View]):
    """The observation, the action ids and the rewards. Its fields are options of the envs."""

    rules: Rules = Rules()  # noqa: RUF009 (frozen)
    stakes: Literal["ladder", "exact"] = "ladder"  # "exact" has an id per side and whole stake
    tracker: bool = True
    reward: Literal["win", "chips"] = "win"  # "chips" is the final difference in chips
    history: bool = False  # whether the observation ends with all past moves, in order

    loops = LOOPS
    layout = fields
    _layout_with_history = fields_with_history
    _position_size = fields.size

    @cached_property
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
        moves = as_int64("moves", moves)
        return ladder.to_actions(view.chips[:, 0], moves) if self.stakes == "ladder" else moves

    def to_moves(self, view: View, actions: Ints) -> Ints:
        actions = as_int64("actions", actions)
        if self.stakes == "exact":
            return actions
        moves: Ints = ladder.to_moves(view.chips[:, 0], actions)
        return moves

    def rewards(self, outcome: engine.Outcome) -> Floats:
        if self.reward == "win":
            return super().rewards(outcome)
        chips = outcome.details["chips"]
        return (chips - chips[:, ::-1]).astype(np.float32)

    def state(self, engine: Any) -> Floats:
        """Both seats' observations, then the dealer cards to come, one-hot by seat and place."""
        decks = engine.decks()[..., None] == np.arange(1, MAX_DEALER_CARDS + 1)
        return np.hstack((super().state(engine), decks.reshape(len(decks), -1)))

    @cached_property
    def _options(self) -> Records:
        return np.array([(self.stakes == "exact", self.tracker, self.reward == "win")], OPTIONS)

    def _write_history(self, view: View, out: Floats) -> None:
        """The roles alternate, so `contesting` tells who had which."""
        past = fields_with_history(out)
        rows, rounds = np.nonzero(view.history[..., CARD] != NO_CARD)
        dealer_cards, cards, bets = view.history[rows, rounds].T
        past.history_dealer_cards[rows, rounds, dealer_cards - 1] = 1
        past.history_cards[rows, rounds, cards] = 1
        past.history_calls[rows, rounds, side_of(bets)] = 1
        past.history_stakes[rows, rounds] = np.log2(1 + stake_of(bets)) / CHIP_SCALE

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
