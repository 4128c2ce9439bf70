"""The games that cardhall knows."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from cardhall.envs.encoding import Encoding
from cardhall.envs.engine import Engine
from cardhall.envs.errors import InputError, unknown
from cardhall.envs.options import build, option_names
from cardhall.envs.recording import Recording
from cardhall.envs.scene import Scene


@dataclass(frozen=True)
class Game:
    """All that the adapters, trainers and arena need to know of a game."""

    name: str  # as typed on the command line: "big-small"
    engine: type[Engine[Any, Any]]
    encoding: type[Encoding[Any]]
    # Draws a one-game engine for a seat, with hidden cards face up if the flag is set.
    scene: Callable[[Any, Any, int, bool], Scene] | None = None
    recording: Recording | None = None
    version: int = 0

    @property
    def aec_id(self) -> str:
        return f"cardhall/{self.name.replace('-', '_')}-v{self.version}"

    @property
    def gymnasium_id(self) -> str:
        return f"cardhall/{self.name.title().replace('-', '')}-v{self.version}"

    def rules(self, /, **switches: Any) -> Any:
        return build(self.engine.rules_type, switches, what="rule")

    def configure(self, /, **options: Any) -> Encoding[Any]:
        """The encoding, with its rules, that a mix of rule and encoding options describes."""
        rule_names = option_names(self.engine.rules_type)
        known = [*rule_names, *option_names(self.encoding)]
        for name in options:
            if name not in known:
                raise unknown("option", name, known)
        switches = {name: options.pop(name) for name in rule_names if name in options}
        rules = build(self.engine.rules_type, switches, base=options.pop("rules", None))
        return self.encoding(rules, **options)


_GAMES: dict[str, Game] = {}


def add_game(game: Game) -> None:
    if _GAMES.setdefault(_key(game.name), game) != game:
        raise InputError(f"another game is already named {game.name!r}")


def game_names() -> list[str]:
    return [game.name for game in _GAMES.values()]


def find_game(game: str | Game) -> Game:
    """A game by its name, in any case and with or without separators."""
    if isinstance(game, Game):
        return game
    if _key(game) not in _GAMES:
        raise unknown("game", game, game_names())
    return _GAMES[_key(game)]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", str(name).lower())
