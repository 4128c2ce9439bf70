"""A Big2 deal, draw by draw: each seat's 13 cards, and then the leader if no card decides it."""

from collections.abc import Sequence

from cardhall.envs.big2.cards import DECK_SIZE, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.notation import cards_text, parse_cards
from cardhall.envs.big2.state import MAX_TURNS
from cardhall.envs.big2.view import View
from cardhall.envs.core import bits, chance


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
        record, moves = self._recorded(Engine.imagine(view, seed))
        draws = [card for hand in record["hands"] for card in bits.members(parse_cards(hand))]
        return draws + [DECK_SIZE + record["leader"]] * (self.rules.opening == "any"), moves
