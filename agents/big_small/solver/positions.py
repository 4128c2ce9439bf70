"""Batches of public positions, and the mixed strategies that are played in them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from cardhall.envs.big_small import BIG, NO_CARD, Position, Rules, View, side_of, stake_of
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS, settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.errors import InputError

CONTESTER, BETTOR = 0, 1
_MOST_CHIPS = 1 << 20  # more than any game can reach
_NO_DEALER_CARDS = 1 | 1 << MAX_CARDS - 1


@dataclass(frozen=True)
class Positions:
    """Positions between rounds. Column 0 is the next Contester, and column 1 the next Bettor."""

    hands: Ints  # (positions, 2), bit c is card c
    decks: Ints  # (positions, 2), the dealer cards still to come, likewise
    chips: Ints  # (positions, 2)
    rounds_left: int

    @classmethod
    def opening(cls, rules: Rules) -> Self:
        hand, deck = (1 << rules.cards) - 1, (2 << rules.dealer_cards) - 2
        hands, decks, chips = (np.full((1, 2), value) for value in (hand, deck, rules.chips))
        return cls(hands, decks, chips, rules.rounds)

    @classmethod
    def of(cls, position: Position) -> Self:
        """A batch of one, from a position that has been read and checked."""
        seats = position.contester, 1 - position.contester
        hands = [bits.mask_of(position.hands[seat]) for seat in seats]
        decks = [bits.mask_of(position.dealer_left[seat]) for seat in seats]
        chips = [position.chips[seat] for seat in seats]
        return cls(np.array([hands]), np.array([decks]), np.array([chips]), position.rounds_left)

    def __len__(self) -> int:
        return len(self.chips)

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return replace(self, hands=self.hands[rows], decks=self.decks[rows], chips=self.chips[rows])

    def turn_each(self) -> tuple["Turns", Ints]:
        """Every way to turn a dealer card, and the position that each comes from."""
        origins, dealer = np.nonzero(bits.unpack(self.decks[:, CONTESTER], MAX_CARDS))
        return Turns(self[origins], np.ascontiguousarray(dealer)), origins

    def with_stacks(self, rows: Ints, stacks: Ints) -> Self:
        """Some of the positions, with other stacks for their Contesters."""
        changed = self[rows]
        changed.chips[:, CONTESTER] = stacks
        return changed

    def swept(self) -> Self:
        """Each position at every stack of its Contester, from 0 to the present one."""
        lengths = self.chips[:, CONTESTER] + 1
        rows = np.repeat(np.arange(len(self)), lengths)
        return self.with_stacks(rows, np.arange(len(rows)) - starts(lengths)[rows])


@dataclass(frozen=True)
class Turns:
    """Positions with the dealer's card turned. It still counts as part of the Contester's deck."""

    positions: Positions
    dealer: Ints  # (turns,)

    @staticmethod
    def of(position: Position) -> "Turns":
        """Those that may open a checked position: only one, if it names its dealer card."""
        turns, _ = Positions.of(position).turn_each()
        shown = position.dealer_card
        return turns if shown is None else turns[turns.dealer == shown]

    @classmethod
    def seen_in(cls, view: View) -> Self:
        """The turns of a view whose games are all in the same round."""
        hands, decks, chips = (
            np.where(view.contesting[:, None], pairs, pairs[:, ::-1]).astype(np.int64)
            for pairs in (view.hands, view.dealer_left, view.chips)
        )
        dealer = view.dealer_card.astype(np.int64)
        decks[:, CONTESTER] |= 1 << dealer
        left = int(view.rounds_left[0])
        # Anyone can make a view, and the compiled loops check no bounds.
        contests = [(left + 1) // 2, left // 2]
        holds_cards = ((hands | decks) >> MAX_CARDS == 0) & (decks & _NO_DEALER_CARDS == 0)
        holds_cards &= np.minimum(bits.count(hands), bits.count(decks)) >= contests
        holds_chips = (chips > 0) & (chips <= _MOST_CHIPS)
        is_turned = (dealer > 0) & (dealer <= MAX_DEALER_CARDS)
        if not (left > 0 and (holds_cards & holds_chips & is_turned[:, None]).all()):
            raise InputError("the view shows a game that is over, or cards or chips that cannot be")
        return cls(Positions(hands, decks, chips, left), dealer)

    def played(self, cards: Ints, bets: Ints) -> Positions:
        """Where a card and a bet lead in each turn. The roles have changed there."""
        now = self.positions
        hands, decks, chips = now.hands.copy(), now.decks.copy(), now.chips.copy()
        hands[:, CONTESTER] ^= 1 << cards
        decks[:, CONTESTER] ^= 1 << self.dealer
        chips += np.stack(settle(cards, self.dealer, side_of(bets) == BIG, stake_of(bets)), axis=1)
        hands, decks, chips = (each[:, ::-1].copy() for each in (hands, decks, chips))
        return Positions(hands, decks, chips, now.rounds_left - 1)

    def view(self, rules: Rules, role: int) -> View:
        """What the player in `role` sees when it is their move, with the history left blank."""
        now, games, order = self.positions, len(self), [role, 1 - role]
        decks = now.decks.copy()
        decks[:, CONTESTER] ^= 1 << self.dealer
        return View(
            rules=rules,
            seat=np.zeros(games, np.int64),
            to_move=np.ones(games, np.bool_),
            contesting=np.full(games, role == CONTESTER),
            hands=now.hands[:, order],
            face_down=np.full(games, NO_CARD),
            dealer_card=self.dealer.copy(),
            dealer_left=decks[:, order],
            chips=now.chips[:, order],
            round=np.full(games, rules.rounds - now.rounds_left),
            last_card=np.full(games, NO_CARD),
            packed_history=np.zeros((games, rules.rounds), np.int32),
        )

    def __len__(self) -> int:
        return len(self.dealer)

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(self.positions[rows], self.dealer[rows])


@dataclass(frozen=True)
class Mix:
    """A mixed strategy for each turn of a batch. A move may be listed twice, or with no chance."""

    moves: Ints  # (turns, width), as the engine numbers them
    chances: Floats  # (turns, width)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.moves[rows], self.chances[rows])

    def sample(self, rng: np.random.Generator) -> Ints:
        cumulative = self.chances.cumsum(axis=1)
        drawn = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
        picks = (cumulative > drawn).argmax(axis=1)
        moves: Ints = self.moves[np.arange(len(picks)), picks]
        return moves


Sweep = Callable[[Positions], Floats]
"""A value function: the Contester's values in `positions.swept()`.

A round needs the value after every stake, and a whole sweep costs little more than one value.
"""


def values_of(positions: Positions, sweep: Sweep) -> Floats:
    """At the Contester's present stack only."""
    return sweep(positions)[np.cumsum(positions.chips[:, CONTESTER] + 1) - 1]


def starts(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def batches(sizes: Ints | Floats, limit: float) -> Iterator[slice]:
    """Runs of rows whose sizes add up to about `limit`."""
    cuts = np.flatnonzero(np.diff(np.floor((np.cumsum(sizes) - sizes) / limit))) + 1
    return (slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(sizes)]))
