"""`expert-v1`: Big2 by rules of thumb.

It gives every legal move a score, in units of about one turn, from five considerations. The weights
were fitted by the cross-entropy method in games against `lowest`, `greedy` and itself.
"""

from dataclasses import dataclass

import numpy as np

from cardhall.agents.big2.counting import rivals
from cardhall.agents.big2.splitting import cheapest_splits, sets_in
from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.big2.rules import DOUBLING_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints, where_true

_CERTAIN_WIN = 1000.0


@dataclass(frozen=True)
class _Weights:
    # What a set in hand costs to get rid of, by its size, if it is weak...
    single: float = 1.0
    pair: float = 1.4
    triple: float = 1.25
    five: float = 0.85
    # ...and how much of that falls away when it has no rivals, and when it has few.
    control: float = 0.9
    near_control: float = 1.55
    few_rivals: float = 18.0
    lead: float = 0.4  # winning the round
    short_hand_lead: float = 0.5  # more so with few plays left
    bulk: float = 0.55  # each card of a set that is led, as big sets seldom get to follow
    passing: float = -1.45
    shedding: float = 0.7  # each card played, when somebody is about to go out
    below_ten: float = 0.85  # escaping the doubling then
    danger_cards: float = 5.0  # how many cards count as "about to go out"
    block_next: float = 4.6  # letting the next player out, which makes one the assistant
    block_others: float = 1.4


def expert(view: View, rng: np.random.Generator) -> Ints:
    moves = view.legal.moves[view.legal.offsets[:-1]]
    free = where_true(view.legal.counts > 1)
    if len(free):
        choices = _Choices(view[free], _Weights())
        score = choices.run_out() + choices.plan() + choices.tempo()
        score += choices.blocking() + choices.damage_control()
        # Rounding keeps a tie a tie on every processor, so that stored games stay the same.
        moves[free] = choices.view.legal.best(score.round(6))
    return moves


class _Choices:
    """The legal moves of a batch of games. Each consideration scores every one of them."""

    def __init__(self, view: View, weights: _Weights) -> None:
        sets = all_sets()
        self.view, self.weights = view, weights
        self.moves, self.rows = view.legal.moves, view.legal.rows
        self.size, self.playing = sets.size[self.moves], self.moves != PASS
        self.rest = view.hand[self.rows] ^ sets.cards[self.moves]
        self.others, self.unseen = view.cards_left[:, 1:], view.unseen
        self.rivals = rivals(self.moves, self.rows, self.unseen, self.others)
        self.held = sets_in(view.hand)
        self.held_rivals = rivals(self.held.moves, self.held.rows, self.unseen, self.others)

    def run_out(self) -> Floats:
        """Go out; or play what nobody can beat, if at most one beatable set remains for last."""
        beatable_sets = self._split((self.held_rivals > 0).astype(np.float64))
        forced = self.playing & (self.rivals == 0) & (beatable_sets <= 1)
        bonus: Floats = _CERTAIN_WIN * (forced + 2.0 * (self.rest == 0))
        return bonus

    def plan(self) -> Floats:
        """Leave a hand that splits into few and strong sets, which keeps combinations whole."""
        w = self.weights
        weak = np.array([0, w.single, w.pair, w.triple, 0, w.five])[
            all_sets().size[self.held.moves]
        ]
        strength = w.control * np.exp(-self.held_rivals)
        strength += w.near_control * np.exp(-self.held_rivals / w.few_rivals)
        return -self._split(weak - strength)

    def tempo(self) -> Floats:
        """Win the lead, above all near the end, and use a lead to unload a big set."""
        w, holds = self.weights, np.exp(-self.rivals)
        plays_left = self._split(np.ones(len(self.held.moves)))
        lead = w.lead + w.short_hand_lead / np.maximum(plays_left, 1)
        leading = self.view.table[self.rows] == PASS
        return np.where(self.playing, lead * holds + leading * w.bulk * self.size, w.passing)

    def blocking(self) -> Floats:
        """Leave no low single on the table for a player on one card."""
        table = np.where(self.playing, self.moves, self.view.table[self.rows])
        unseen = self.unseen[self.rows]
        # Single number n is card n - 1, so shifting by the move leaves the cards above it.
        beaten = (all_sets().size[table] == 1) * bits.count(unseen >> table) / bits.count(unseen)
        on_one_card = self.others[self.rows] == 1
        next_seat, elsewhere = on_one_card[:, 0], on_one_card[:, 1:].any(axis=1)
        harm: Floats = self.weights.block_next * next_seat + self.weights.block_others * elsewhere
        cost: Floats = -beaten * harm
        return cost

    def damage_control(self) -> Floats:
        """When somebody is close to going out, shed cards, and get below ten."""
        w = self.weights
        danger = np.exp((1 - self.others.min(axis=1)) / w.danger_cards)[self.rows]
        safe = bits.count(self.rest) < DOUBLING_CARDS
        relief: Floats = danger * (w.shedding * self.size + w.below_ten * safe)
        return relief

    def _split(self, costs: Floats) -> Floats:
        least: Floats = cheapest_splits(self.held, [costs], self.rest, self.rows)[0]
        return least
