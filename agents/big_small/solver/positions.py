"""Batches of public positions, and the mixed strategies that are played in them.

A round needs the value after every stake. So a value function gives a **sweep** of each position:
its Contester's value at every stack from 0 to the present one.
"""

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
_CHIPS_AT_ONCE = 50_000  # so that their sweeps fit in memory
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

    def stages(self) -> tuple["Stages", Ints]:
        """Every way to turn a dealer card, and the position that each comes from."""
        origins, dealer = np.nonzero(bits.unpack(self.decks[:, CONTESTER], MAX_CARDS))
        return Stages(self[origins], np.ascontiguousarray(dealer)), origins

    def in_sweep(self, indices: Ints) -> Self:
        """The positions whose values stand at these indices of the batch's sweeps."""
        firsts = starts(self.chips[:, CONTESTER] + 1)
        rows = firsts.searchsorted(indices, "right") - 1
        found = self[rows]
        found.chips[:, CONTESTER] = indices - firsts[rows]
        return found

    def largest_gains(self) -> Ints:
        """(positions, 2): what each player's highest card gains on their lowest dealer card."""
        highest = np.frexp(self.hands)[1] - 1
        gains: Ints = np.maximum(highest - bits.count(bits.lowest_bit(self.decks) - 1), 0)
        return gains


@dataclass(frozen=True)
class Stages:
    """Positions with the dealer's card turned, which still counts as in the Contester's deck."""

    positions: Positions
    dealer: Ints  # (stages,)

    @staticmethod
    def of(position: Position) -> "Stages":
        """Those that may open a checked position: only one, if it names its dealer card."""
        stages, _ = Positions.of(position).stages()
        shown = position.dealer_card
        return stages if shown is None else stages[stages.dealer == shown]

    @classmethod
    def seen_in(cls, view: View) -> Self:
        """The stages of a view whose games are all in the same round."""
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
        """Where a card and a bet lead in each stage. The roles have changed there."""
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

    def runs(self, chosen: Bools | None = None, shares: Floats | float = 0.0) -> list[Ints]:
        """The chosen rows, in runs that fit in memory. `shares` is what else each takes of it."""
        rows = np.arange(len(self)) if chosen is None else np.flatnonzero(chosen)
        shares = shares + self.positions.chips.sum(axis=1) / _CHIPS_AT_ONCE
        return [rows[run] for run in batches(shares[rows], 1)] if len(rows) else []

    def __len__(self) -> int:
        return len(self.dealer)

    def __getitem__(self, rows: slice | Ints | Bools) -> Self:
        return type(self)(self.positions[rows], self.dealer[rows])


def stages_by_role(view: View) -> Iterator[tuple[Ints, Stages, int]]:
    """Groups of games in one round and role: their rows, their stages, and that role."""
    kinds = 2 * view.round + view.contesting
    for kind in np.unique(kinds):
        rows = np.flatnonzero(kinds == kind)
        yield rows, Stages.seen_in(view[rows]), CONTESTER if kind % 2 else BETTOR


@dataclass(frozen=True)
class Mix:
    """A mixed strategy for each game of a batch. A move may be listed twice, or never be played."""

    moves: Ints  # (games, width), as the engine numbers them
    chances: Floats  # (games, width), their probabilities

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.moves[rows], self.chances[rows])

    def by_move(self, game: int, length: int = 0) -> Floats:
        """One game's probabilities, indexed by move."""
        played = self.chances[game] > 0
        return np.bincount(self.moves[game, played], self.chances[game, played], length) * 1.0

    def sample(self, rng: np.random.Generator) -> Ints:
        cumulative = self.chances.cumsum(axis=1)
        drawn = rng.random((len(cumulative), 1)) * cumulative[:, -1:]
        picks = (cumulative > drawn).argmax(axis=1)
        moves: Ints = self.moves[np.arange(len(picks)), picks]
        return moves


ValueFunction = Callable[[Positions], Floats]  # gives the positions' sweeps, end to end


def values_of(positions: Positions, values: ValueFunction) -> Floats:
    """At the Contester's present stack only."""
    return values(positions)[np.cumsum(positions.chips[:, CONTESTER] + 1) - 1]


def starts(lengths: Ints) -> Ints:
    return np.cumsum(lengths) - lengths


def batches(sizes: Ints | Floats, limit: float) -> Iterator[slice]:
    """Runs of rows whose sizes add up to about `limit`."""
    cuts = np.flatnonzero(np.diff(np.floor((np.cumsum(sizes) - sizes) / limit))) + 1
    return (slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(sizes)]))
