"""Marks the moves that a fallback made, in the records of games that are played turn by turn."""

from collections import defaultdict
from typing import Any

from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.players import Player
from cardhall.envs.core.registry import Fields, Game
from cardhall.envs.records.format import records_of


class PlayedFor:
    def __init__(self, game: Game) -> None:
        self._game = game
        self._numbers: dict[int, list[int]] = defaultdict(list)  # by the seed of a game's deal

    def note(self, engine: Engine[Any, Any], player: Player, games: Ints) -> None:
        """For `play_on`. A policy with a fallback keeps its `latest` answers."""
        answers = getattr(getattr(player, "policy", None), "latest", ())
        for game, answer in zip(games.tolist(), answers, strict=False):
            if getattr(answer, "fallbacks", 0):
                (record,) = records_of(self._game, engine, game)
                self._numbers[int(engine.seeds[game])].append(len(record["moves"]) - 1)

    def take(self, seed: int) -> Fields:
        """The key for that game's record, if it needs one. The game is then forgotten."""
        return {"played_for": self._numbers.pop(seed)} if seed in self._numbers else {}
