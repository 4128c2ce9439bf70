"""A Big2 deal, draw by draw: each seat's 13 cards, and then the leader if no card decides it."""

from collections.abc import Sequence

import numpy as np

from cardhall.envs.big2.cards import DECK_SIZE, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.hidden import may_be_held
from cardhall.envs.big2.notation import cards_text, parse_cards
from cardhall.envs.big2.rulebook import rule_book
from cardhall.envs.big2.rules import Objection, Situation, after_turn, next_seat, objection
from cardhall.envs.big2.sets import PASS
from cardhall.envs.big2.state import MAX_TURNS
from cardhall.envs.big2.view import START_SEAT, View
from cardhall.envs.core import bits, chance
from cardhall.envs.core.arrays import Ints, Records
from cardhall.support.compiled import bounds_checked


class Chance(chance.Chance):
    """An outcome is a card, or `DECK_SIZE` plus the seat that leads."""

    outcome_count = DECK_SIZE + MAX_PLAYERS
    most_draws = DECK_SIZE + 1
    most_moves = MAX_TURNS

    def outcomes(self, draws: Sequence[int]) -> list[int]:
        cards = HAND_SIZE * self.rules.players
        if len(draws) < cards:
            return sorted({*range(DECK_SIZE)}.difference(draws))
        if len(draws) == cards and self.rules.opening == "any":
            return [DECK_SIZE + seat for seat in range(self.rules.players)]
        return []

    def text(self, outcome: int) -> str:
        if outcome < DECK_SIZE:
            return f"deal {cards_text(1 << outcome)}"
        return f"seat {outcome - DECK_SIZE} leads"

    def dealt(self, draws: Sequence[int]) -> Engine:
        starts = range(0, HAND_SIZE * self.rules.players, HAND_SIZE)
        hands = [cards_text(bits.mask_of(draws[start : start + HAND_SIZE])) for start in starts]
        leader = draws[-1] - DECK_SIZE if self.rules.opening == "any" else None
        engine = Engine(1, self.rules, seed=0)
        engine.reset(0, {"hands": hands, "leader": leader})
        return engine

    def imagined(self, view: View, seed: int) -> tuple[list[int], list[int]]:  # type: ignore[override]
        hands = _hands_that_fit(view, seed) if self.rules.last_card and view.turns[0] else None
        record, moves = self._recorded(Engine.imagine(view, seed, hands))
        draws = [card for hand in record["hands"] for card in bits.members(parse_cards(hand))]
        return draws + [DECK_SIZE + record["leader"]] * (self.rules.opening == "any"), moves


def _hands_that_fit(view: View, seed: int) -> Ints:
    """Uniform over the hands with which every past move was legal."""
    moves, leader = view.history[0, : view.turns[0]], int(view.notes[0, START_SEAT])
    barred = np.roll(_barred_cards(moves, leader, rule_book(view.rules)), -view.seat[0])
    allowed, rng = may_be_held(view)[0] & ~barred, np.random.default_rng(seed)
    hands = np.zeros_like(view.played)
    hands[0, 0] = view.hand[0]
    # A seat may hold all cards below some card, so the one with the fewest must draw first.
    for seat in 1 + np.argsort(bits.count(allowed[1:])):
        cards = bits.members(allowed[seat] & ~hands.sum())
        hands[0, seat] = bits.mask_of(rng.permutation(cards)[: view.cards_left[0, seat]].tolist())
    return hands


@bounds_checked
def _barred_cards(moves: Ints, leader: int, books: Records) -> Ints:
    """By seat, the cards beside which one of its moves would have been illegal."""
    rules = books[0]
    barred, cards_left = np.zeros(rules.players, np.int64), np.full(rules.players, HAND_SIZE)
    seat, owner, passed = leader, leader, 0
    for move in moves:
        before_last_card = cards_left[next_seat(seat, passed, rules)] == 1
        for card in range(0 if move == PASS else DECK_SIZE):
            now = Situation(rules.cards[move] | 1 << card, PASS, 0, before_last_card)
            barred[seat] |= int(objection(move, now, rules) != Objection.NONE) << card
        cards_left[seat] -= rules.cards[move].bit_count()
        seat, owner, passed = after_turn(move, seat, owner, passed, rules)
    return barred
