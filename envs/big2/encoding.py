"""Big2 for learning libraries: the observation, the two action spaces and the rewards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big2 import actions as compact
from cardhall.envs.big2.cards import DECK_SIZE, MAX_PLAYERS
from cardhall.envs.big2.kernel import LOOPS, OPTIONS, rule_book, win_reward
from cardhall.envs.big2.notation import cards_text
from cardhall.envs.big2.observation import fields, fields_with_history
from cardhall.envs.big2.sets import PASS, all_sets
from cardhall.envs.big2.state import MOST_FOUND
from cardhall.envs.big2.switches import Rules
from cardhall.envs.big2.view import START_OWNER, START_TABLE, View
from cardhall.envs.core import bits, engine
from cardhall.envs.core.arrays import Floats, Ints, Records, as_int64
from cardhall.envs.core.compiled_game import CompiledEncoding
from cardhall.support.errors import InputError


@dataclass(frozen=True)
class Encoding(CompiledEncoding[View]):
    """The observation, the action ids and the rewards. Its fields are options of the envs."""

    rules: Rules = Rules()  # noqa: RUF009 (frozen)
    actions: Literal["compact", "full"] = "compact"  # "full" has one id per set
    reward: Literal["payoff", "win"] = "payoff"
    history: bool = False  # whether the observation ends with all past moves, in order

    loops = LOOPS
    layout = fields
    _layout_with_history = fields_with_history
    _position_size = fields.size

    @cached_property
    def action_count(self) -> int:
        if self.actions == "full":
            return len(all_sets(self.rules).cards)
        return compact.action_count(self.rules)

    @property
    def most_legal_actions(self) -> int:
        return min(self.action_count, MOST_FOUND)

    @property
    def worst_reward(self) -> float:
        return -1.0 if self.reward == "win" else -float(self.rules.worst_loss)

    @property
    def reward_scale(self) -> float:
        return 1 if self.reward == "win" else 20  # the same at every table, so one critic suits all

    def action_spaces(self) -> list[Self]:
        return [replace(self, actions=space) for space in ("compact", "full")]

    def to_actions(self, view: View, moves: Ints) -> Ints:
        return moves if self.actions == "full" else _translated(compact.to_actions, view, moves)

    def to_moves(self, view: View, actions: Ints) -> Ints:
        return actions if self.actions == "full" else _translated(compact.to_moves, view, actions)

    def rewards(self, outcome: engine.Outcome) -> Floats:
        if self.reward == "payoff":
            return super().rewards(outcome)
        won = outcome.winner[:, None] == np.arange(self.rules.players)
        return np.asarray(win_reward(won, self.rules.players), np.float32)

    def state(self, engine: Any) -> Floats:
        """Seat 0's observation, then every seat's hand."""
        hands = np.pad(engine.hands(), ((0, 0), (0, MAX_PLAYERS - self.rules.players)))
        cards = bits.unpack(hands, DECK_SIZE).reshape(len(hands), -1)
        return np.hstack((self.observe(engine.view(seats=0)), cards))

    @cached_property
    def _options(self) -> Records:
        return np.array([(self.actions == "full", self.reward == "win")], OPTIONS)

    def _write_history(self, view: View, out: Floats) -> None:
        """A chosen position's table counts as the first set."""
        past = fields_with_history(out)
        view.require_history()
        first_owner = (view.notes[:, START_OWNER] - view.seat) % view.rules.players
        moves = np.column_stack((view.notes[:, START_TABLE], view.history))
        seats = np.column_stack((first_owner, view.history_seats))
        places = np.cumsum(moves > PASS, axis=1) - 1  # of each set, and of the set before each pass
        rows, turns = np.nonzero(moves > PASS)
        cards = all_sets(view.rules).cards[moves[rows, turns]]
        past.history_cards[rows, places[rows, turns]] = bits.unpack(cards, DECK_SIZE)
        past.history_seats[rows, places[rows, turns], seats[rows, turns]] = 1
        latest_set = np.maximum.accumulate((moves > PASS) * np.arange(moves.shape[1]), axis=1)
        rows, turns = np.nonzero((moves == PASS) & (places >= 0))
        past.history_passes[rows, places[rows, turns], turns - latest_set[rows, turns] - 1] = 1

    def _write_mask(self, view: View, out: NDArray[np.int8]) -> None:
        if view.rules is not self.rules:
            needed = replace(self, rules=view.rules).action_count
            if needed > self.action_count:
                raise InputError(
                    f"the view's rules need {needed:,} actions; use Encoding(view.rules)"
                )
        super()._write_mask(view, out)

    def _why_no_move(self, view: View, action: int) -> str:
        cards = int(compact.chosen_cards(int(view.hand[0]), action))
        if cards.bit_count() < compact.picks(action):
            return f"action {action} picks a card beyond the {view.cards_left[0, 0]} in the hand"
        return f"action {action} picks {cards_text(cards)}, which is no set"

    def _why_no_action(self, view: View, move: int) -> str:
        missing = all_sets(view.rules).cards[move] & ~view.hand[0]
        return f"the hand does not hold {cards_text(missing)}"


def _translated(translate: Callable[[Ints, Ints, Records], Ints], view: View, given: Ints) -> Ints:
    """One number for each game or for all of them, or any array of them for a single game."""
    numbers, hands = as_int64("actions and moves", given), view.hand
    if numbers.shape != hands.shape:
        by_game = hands.reshape(-1, *[1] * (numbers.ndim - 1)) if len(hands) != 1 else hands[0]
        hands, numbers = (np.array(each) for each in np.broadcast_arrays(by_game, numbers))
    return translate(hands.ravel(), numbers.ravel(), rule_book(view.rules)).reshape(numbers.shape)
