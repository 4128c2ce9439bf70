"""The rules in force in a game of Big Small, and how a round is settled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cardhall.envs.core.arrays import Bools, Ints
from cardhall.support.errors import whole_number

MAX_CARDS, MAX_DEALER_CARDS, MAX_ROUNDS = 11, 9, 18
MAX_STARTING_CHIPS = 1000
QUICK_ROUNDS = 10


@dataclass(frozen=True, init=False)
class Rules:
    """The rules in force. Every env and every match takes these as options."""

    rounds: int  # by default, two for each dealer card
    dealer_cards: int  # each dealer deck runs from 1 to this
    cards: int  # each hand runs from 0 to one below this; by default, dealer_cards + 2
    chips: int

    players = 2

    def __init__(
        self,
        rounds: int | None = None,
        dealer_cards: int = MAX_DEALER_CARDS,
        cards: int | None = None,
        chips: int = 10,
    ) -> None:
        dealer_cards = whole_number("dealer_cards", dealer_cards, 1, MAX_DEALER_CARDS)
        rounds = 2 * dealer_cards if rounds is None else rounds
        rounds = whole_number("rounds", rounds, 1, 2 * dealer_cards)
        cards = dealer_cards + 2 if cards is None else cards
        self.__dict__.update(
            rounds=rounds,
            dealer_cards=dealer_cards,
            cards=whole_number("cards", cards, (rounds + 1) // 2, MAX_CARDS),
            chips=whole_number("chips", chips, 1, MAX_STARTING_CHIPS),
        )

    @cached_property
    def highest_stake(self) -> int:
        return max(stake for stake, _ in self._ceilings())

    @cached_property
    def highest_stack(self) -> int:
        return max(stack for _, stack in self._ceilings())

    def _ceilings(self) -> list[tuple[int, int]]:
        hand, dealer = range(self.cards), range(1, self.dealer_cards + 1)
        return [ceiling(self.chips, hand, dealer, self.rounds, first) for first in (True, False)]


def ceiling(
    chips: int, hand: Sequence[int], dealer: Sequence[int], rounds: int, contests_first: bool
) -> tuple[int, int]:
    """The highest stake and stack in reach: the biggest gains come first, and all bets double."""
    gains = (card - low for card, low in zip(sorted(hand)[::-1], sorted(dealer), strict=False))
    stake = 0
    for index in range(rounds):
        if (index % 2 == 0) == contests_first:
            chips += max(next(gains), 0)
        else:
            stake, chips = chips, 2 * chips
    return stake, chips


def settle(cards: Ints, dealer_cards: Ints, big: Bools, stakes: Ints) -> tuple[Ints, Ints]:
    """What the Contester gains, and what the Bettor wins or loses."""
    above = cards > dealer_cards
    won = (2 * stakes * (above == big) - stakes) * (cards != dealer_cards)
    return (cards - dealer_cards) * above, won
