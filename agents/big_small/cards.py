"""What a player can read off the cards: counts around the dealer's card, and which to spend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cardhall.envs.big_small import BIG, SMALL, View
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints


@dataclass(frozen=True, eq=False)
class Split:
    """A hand's cards on either side of the dealer's card, as masks."""

    below: Ints
    equal: Ints
    above: Ints

    @classmethod
    def of(cls, hands: Ints, dealer_cards: Ints) -> Self:
        equal = 1 << dealer_cards
        return cls(hands & equal - 1, hands & equal, hands & -2 * equal)

    @property
    def sure(self) -> Bools:
        """Whether a call on the `likelier` side cannot lose against this hand."""
        sure: Bools = (self.below == 0) | (self.above == 0)
        return sure

    @property
    def likelier(self) -> Ints:
        return np.where(bits.count(self.above) > bits.count(self.below), BIG, SMALL)


def own_split(view: View) -> Split:
    return Split.of(view.hands[:, 0], view.dealer_card)


def opponent_split(view: View) -> Split:
    return Split.of(view.hands[:, 1], view.dealer_card)


def nth_highest(hands: Ints, n: Ints | int) -> Ints:
    """Counting from 0; the lowest card of a hand that is too short."""
    n = np.minimum(n, bits.count(hands) - 1)
    from_top = bits.unpack(hands, MAX_CARDS)[:, ::-1].cumsum(axis=1)
    cards: Ints = MAX_CARDS - 1 - (from_top > n[:, None]).argmax(axis=1)
    return cards


def lowest_card(hands: Ints) -> Ints:
    return nth_highest(hands, MAX_CARDS)


def planned_card(view: View, among: Ints) -> Ints:
    """High cards on low dealer cards: for the i-th lowest dealer card left, the i-th highest."""
    lower_to_come = Split.of(view.dealer_left[:, 0], view.dealer_card).below
    return nth_highest(among, bits.count(lower_to_come))
