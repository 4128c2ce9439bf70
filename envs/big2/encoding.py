"""Big2 for learning libraries: the observation, the two action spaces and the rewards."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big2 import compact
from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.moves import checked_move
from cardhall.envs.big2.notation import cards_text
from cardhall.envs.big2.sets import Kind, all_sets
from cardhall.envs.big2.state import Records, rule_book
from cardhall.envs.big2.switches import Rules
from cardhall.envs.big2.view import View
from cardhall.envs.core import bits, encoding, engine
from cardhall.envs.core.arrays import Bools, Floats, Ints, whole_numbers
from cardhall.envs.core.bits import write_flags
from cardhall.envs.core.layout import Field, Layout
from cardhall.support.compiled import bounds_checked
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
_SIZE = fields.size
# Sets of four cards show as the kinds that they are made of; `table` tells them apart.
_SHOWN_AS = {Kind.TWO_PAIRS: Kind.PAIR, Kind.FOUR_OF_A_KIND: Kind.QUADRO}
_KIND_FLAGS = np.array([1 << _SHOWN_AS.get(kind, kind) >> 1 for kind in Kind])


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
        if self.actions == "full":
            return len(all_sets(self.rules).cards)
        return compact.action_count(self.rules)

    @property
    def worst_reward(self) -> float:
        return -1.0 if self.reward == "win" else -float(self.rules.worst_loss)

    @property
    def reward_scale(self) -> float:
        return 1 if self.reward == "win" else 20  # the same at every table, so one critic suits all

    def action_spaces(self) -> list[Self]:
        return [replace(self, actions=space) for space in ("compact", "full")]

    def to_actions(self, view: View, moves: Ints) -> Ints:
        if self.actions == "full":
            return moves
        moves = whole_numbers("moves", moves, len(view))
        return compact.to_actions(view.hand, moves, rule_book(view.rules))

    def to_moves(self, view: View, actions: Ints) -> Ints:
        if self.actions == "full":
            return actions
        actions = whole_numbers("actions", actions, len(view))
        return compact.to_moves(view.hand, actions, rule_book(view.rules))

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
        _observe(
            view.hand,
            view.table,
            view.played,
            view.cards_left,
            view.mover,
            view.owner,
            view.passed,
            rule_book(view.rules),
            out,
        )

    def _write_mask(self, view: View, out: NDArray[np.int8]) -> None:
        if self.actions == "full":
            super()._write_mask(view, out)
            return
        out.fill(0)
        legal = view.legal
        compact.write_mask(view.hand, legal.moves, legal.offsets, rule_book(view.rules), out)

    def _why_no_move(self, view: View, action: int) -> str:
        cards = int(compact.chosen_cards(int(view.hand[0]), action))
        if cards.bit_count() < compact.picks(action):
            return f"action {action} picks a card beyond the {view.cards_left[0, 0]} in the hand"
        return f"action {action} picks {cards_text(cards)}, which is no set"

    def _why_no_action(self, view: View, move: int) -> str:
        missing = all_sets(view.rules).cards[move] & ~view.hand[0]
        return f"the hand does not hold {cards_text(missing)}"


@bounds_checked
def _observe(
    hands: Ints,
    tables: Ints,
    played: Ints,
    cards_left: Ints,
    movers: Ints,
    owners: Ints,
    passed: Bools,
    books: Records,
    out: Floats,
) -> None:
    """Writes `fields`, in their order."""
    rules = books[0]
    if out.shape[1] != _SIZE:
        raise IndexError("the observation has another size")
    for row in range(len(out)):
        table = checked_move(tables[row], rules)
        seen, passes, tallies = hands[row], 0, 0
        for seat in range(rules.players):
            seen |= played[row, seat]
            passes |= int(passed[row, seat]) << seat
            tallies |= (1 << cards_left[row, seat]) - 1 << HAND_SIZE * seat
        at = write_flags(out, row * _SIZE, hands[row], DECK_SIZE)
        at = write_flags(out, at, rules.cards[table], DECK_SIZE)
        at = write_flags(out, at, FULL_DECK ^ seen, DECK_SIZE)
        for seat in range(MAX_PLAYERS):
            at = write_flags(out, at, played[row, seat] if seat < rules.players else 0, DECK_SIZE)
        at = write_flags(out, at, tallies, MAX_PLAYERS * HAND_SIZE)
        at = write_flags(out, at, (1 << rules.players) - 1, MAX_PLAYERS)
        at = write_flags(out, at, 1 << movers[row], MAX_PLAYERS)
        at = write_flags(out, at, int(owners[row] != movers[row]) << owners[row], MAX_PLAYERS)
        at = write_flags(out, at, passes, MAX_PLAYERS)
        write_flags(out, at, _KIND_FLAGS[rules.kind[table]], 8)
