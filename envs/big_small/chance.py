"""A Big Small deal, draw by draw: the first Contester, and then each round's dealer card."""

from collections.abc import Sequence

from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.rules import MAX_DEALER_CARDS, MAX_ROUNDS
from cardhall.envs.big_small.view import View
from cardhall.envs.core import chance

_FIRST = MAX_DEALER_CARDS + 1


class Chance(chance.Chance):
    """An outcome is a dealer card, or `_FIRST` plus the seat that contests first."""

    outcome_count = _FIRST + 2
    most_draws = MAX_ROUNDS + 1
    most_moves = 2 * MAX_ROUNDS

    def outcomes(self, draws: Sequence[int]) -> list[int]:
        if not draws:
            return [_FIRST, _FIRST + 1]
        # The rounds alternate between the two decks.
        return self._left(draws[-2:0:-2]) if len(draws) <= self.rules.rounds else []

    def text(self, outcome: int) -> str:
        return f"dealer card {outcome}" if outcome < _FIRST else f"seat {outcome - _FIRST} is first"

    def dealt(self, draws: Sequence[int]) -> Engine:
        first = draws[0] - _FIRST
        turned = (draws[1 + (seat != first) :: 2] for seat in (0, 1))
        decks = [[*cards, *self._left(cards)] for cards in turned]
        engine = Engine(1, self.rules, seed=0)
        engine.reset(0, {"first": first, "dealer": decks})
        return engine

    def imagined(self, view: View, seed: int) -> tuple[list[int], list[int]]:  # type: ignore[override]
        record, moves = self._recorded(Engine.imagine(view, seed))
        first, decks = record["first"], record["dealer"]
        cards = [decks[(first + index) % 2][index // 2] for index in range(self.rules.rounds)]
        return [_FIRST + first, *cards], moves

    def _left(self, turned: Sequence[int]) -> list[int]:
        return [card for card in range(1, self.rules.dealer_cards + 1) if card not in turned]
