"""What a Big Small seat may know."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from cardhall.envs.big_small import notation
from cardhall.envs.big_small.kernel import LOOPS
from cardhall.envs.big_small.rules import NO_CARD, Rules, packed_round
from cardhall.envs.big_small.turn import Turn
from cardhall.envs.core import bits, view
from cardhall.envs.core.arrays import Bools, Ints
from cardhall.envs.core.compiled_game import CompiledView
from cardhall.support.errors import InputError

# The last axis of the history.
DEALER_CARD, CARD, BET = range(3)


@dataclass(eq=False)
class View(CompiledView):
    """Card sets are masks in which bit `c` is card `c`. Column 0 is the observer."""

    loops = LOOPS

    rules: Rules
    contesting: Bools  # (games,) whether the observer is this round's Contester
    hands: Ints  # (games, 2) the cards not yet shown, so a face-down card is still there
    face_down: Ints  # (games,) the observer's own face-down card, or NO_CARD
    dealer_card: Ints  # (games,) NO_CARD after the game
    dealer_left: Ints  # (games, 2) the dealer cards still to be turned
    chips: Ints  # (games, 2)
    round: Ints  # (games,) the number of rounds settled
    last_card: Ints  # (games,) the card shown in the round before, or NO_CARD
    packed_history: Ints  # (games, rounds) so that a view is quick to make

    @cached_property
    def history(self) -> Ints:
        """(games, rounds, 3): the dealer's card, the card and the bet of settled rounds, or -1."""
        self.require_history()
        packed = self.packed_history
        rounds = np.stack((packed & 15, packed >> 4 & 15, packed >> 8), axis=-1)
        return np.where(packed[..., None] == 0, -1, rounds)

    @property
    def rounds_left(self) -> Ints:
        """This round included."""
        return self.rules.rounds - self.round

    def require_history(self) -> None:
        if not self.packed_history.shape[-1]:
            raise InputError(view.NO_HISTORY)

    def with_history(self, history: Ints) -> Self:
        """The same games after other rounds, which are given in the form of `history`."""
        cards = history[..., CARD]
        rounds = np.where(cards == NO_CARD, 0, packed_round(*np.moveaxis(history, -1, 0)))
        last_card = np.where(self.round > 0, cards[np.arange(len(self)), self.round - 1], NO_CARD)
        return replace(self, last_card=last_card, packed_history=rounds.astype(np.int32))

    def across(self) -> Self:
        """The other seat's view as the round began. All of that is public."""
        return replace(
            self,
            seat=1 - self.seat,
            contesting=~self.contesting,
            hands=self.hands[:, ::-1].copy(),
            face_down=np.full(len(self), NO_CARD),
            dealer_left=self.dealer_left[:, ::-1].copy(),
            chips=self.chips[:, ::-1].copy(),
        )

    def move_text(self, move: int) -> str:
        return notation.move_text(move)

    def parse_move(self, text: str, row: int = 0) -> int:
        return notation.parse_move(text, int(self.chips[row, 0]))

    def readable(self, row: int = 0) -> Turn:
        settled = [each for each in self.history[row].tolist() if each[CARD] != NO_CARD]
        return Turn(
            role="contester" if self.contesting[row] else "bettor",
            hand=[card for card in bits.members(self.hands[row, 0]) if card != self.face_down[row]],
            opponent_hand=bits.members(self.hands[row, 1]),
            dealer_card=int(self.dealer_card[row]),
            dealer_left=[bits.members(deck) for deck in self.dealer_left[row]],
            chips=self.chips[row].tolist(),
            rounds_left=self.rules.rounds - int(self.round[row]),
            legal=self.legal_texts(row),
            history=[(dealer, card, notation.move_text(call)) for dealer, card, call in settled],
            rules=self.rules,
        )
