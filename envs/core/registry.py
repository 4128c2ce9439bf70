"""The games that cardhall knows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.engine import Engine, Outcome
from cardhall.envs.render.scene import Scene
from cardhall.support.errors import InputError, unknown
from cardhall.support.options import build, option_names

Fields = dict[str, Any]


@dataclass(frozen=True)
class Recording:
    """What a game must tell, for its games to be written as records and replayed."""

    # For each game of an engine: the reset options that begin it, and its `moves` as text.
    describe: Callable[[Any], list[Fields]]
    # A record's `expect`, from one row of an outcome and the bet.
    result: Callable[[Outcome, int, int], Fields]
    # Checks that a record's reset options leave nothing to chance, and gives the rules they imply.
    implied_rules: Callable[[Mapping[str, Any]], Fields]
    has_bet: bool = False
    counts_moves: bool = False  # whether an outcome lists how many legal moves each turn had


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


def format_of(rules: object) -> int:
    """The format of a file that names these rules: 2 where format 1's readers would misread it."""
    return 2 if getattr(rules, "has_house_rules", False) else 1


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
