"""A game's deal as a row of even draws, for algorithms that walk the whole game tree."""

from collections.abc import Sequence
from typing import Any

from cardhall.envs.core.engine import Engine
from cardhall.envs.core.registry import Fields, Game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError

_SEED_BYTES = 4


class Chance:
    """Draws a seed, a byte at a time, which suits any game. A game may draw its cards instead."""

    outcome_count = 256  # every outcome is below this
    most_draws = _SEED_BYTES
    most_moves = 1000

    def __init__(self, game: Game, rules: Any) -> None:
        self.game = game
        self.rules = rules

    def outcomes(self, draws: Sequence[int]) -> list[int]:
        """What the next draw can be, in ascending order. Nothing, once the deal is complete."""
        return list(range(self.outcome_count * (len(draws) < _SEED_BYTES)))

    def text(self, outcome: int) -> str:
        return f"seed byte {outcome}"

    def dealt(self, draws: Sequence[int]) -> Engine[Any, Any]:
        """One game, as a complete row of draws begins it."""
        return self.game.engine(1, self.rules, seed=int.from_bytes(bytes(draws)))

    def imagined(self, view: View, seed: int) -> tuple[list[int], list[int]]:
        """Draws and moves that lead to a view of one game, with all that it hides drawn anew."""
        raise InputError(f"{self.game.name} cannot draw its hidden cards anew")

    def _recorded(self, engine: Engine[Any, Any]) -> tuple[Fields, list[int]]:
        """The reset options that began one game, and its moves."""
        assert self.game.recording is not None
        (record,) = self.game.recording.describe(engine)
        if "position" in record:
            raise InputError("this game began at a chosen position, which no deal leads to")
        return record, list(map(engine.view().parse_move, record["moves"]))


def chance_of(game: Game, rules: Any) -> Chance:
    chance: Chance = (game.chance or Chance)(game, rules)
    return chance
