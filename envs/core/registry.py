"""What shared code may ask of a game, and the games that this process knows."""

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.engine import Engine, Outcome
from cardhall.envs.render.scene import Scene
from cardhall.support.errors import InputError, brief, unknown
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
class Track:
    """One match of a benchmark."""

    against: str
    rules: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Suite:
    """A version of a benchmark. It never changes, so that numbers from any two papers compare."""

    version: str
    games: int  # for each track
    seed: int
    tracks: dict[str, Track]  # the first one ranks the leaderboard
    preset: str | None = None  # the rules of all its tracks


@dataclass(frozen=True)
class Game:
    """All that the adapters, agents, trainers, arena and commands need to know of a game."""

    name: str  # as typed on the command line: "big-small"
    engine: type[Engine[Any, Any]]
    encoding: type[Encoding[Any]]
    # Draws a one-game engine for a seat, with hidden cards face up if the flag is set.
    scene: Callable[[Any, Any, int, bool], Scene] | None = None
    recording: Recording | None = None
    version: int = 0

    _: KW_ONLY
    agents: Mapping[str, tuple[Any, str]] = field(default_factory=dict)  # (agent, text) by name
    baselines: tuple[str, ...] = ("random",)  # the default opponents, weakest first
    variants: tuple[Fields, ...] = ({},)  # the rules that self-play mixes equally
    benchmarks: Sequence[Suite] = ()  # oldest first
    rule_values: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # for Tab completion
    rules_summary: Callable[[Any], list[str]] | None = None  # sentences for a player
    why_doubled: Callable[[Any], list[str]] | None = None  # by seat, of a finished one-game engine
    chance: type | None = None  # a `Chance` that draws cards rather than a seed

    # These lie in the layers above, so each is a "module:attr" that is imported when it is needed.
    features: str = "cardhall.agents.features:Features"  # what networks read
    advisor: str | None = None  # the champion's values of moves
    luck: str | None = None  # makes the arena's control variate
    position_reader: str | None = None  # the module with the flags of `cardhall advise`
    solver: str | None = None  # the module with the exact response of `cardhall exploit`
    lower_bound: str | None = None  # scores a response that knows an agent's strategy

    def __hash__(self) -> int:
        return hash(self.name)

    def __deepcopy__(self, memo: object) -> "Game":
        return self  # it never changes, and a search may copy an env at every node

    def __repr__(self) -> str:
        return f"Game({self.name!r}, version={self.version})"

    @property
    def aec_id(self) -> str:
        return f"cardhall/{self.name.replace('-', '_')}-v{self.version}"

    @property
    def gymnasium_id(self) -> str:
        return f"cardhall/{self.name.title().replace('-', '')}-v{self.version}"

    def rules(self, /, **switches: Any) -> Any:
        """The game's `Rules`. Switches override a whole one that is given as `rules`."""
        base = switches.pop("rules", None)
        return build(self.engine.rules_type, switches, base=base, what="rule")

    def configure(self, /, **options: Any) -> Encoding[Any]:
        """The encoding, with its rules, that a mix of rule and encoding options describes."""
        rule_names = option_names(self.engine.rules_type)
        known = [*rule_names, *option_names(self.encoding)]
        for name in options:
            if name not in known:
                raise unknown("option", name, known)
        switches = {name: options.pop(name) for name in (*rule_names, "rules") if name in options}
        return self.encoding(self.rules(**switches), **options)


_GAMES: dict[str, Game] = {}


def add_game(game: Game) -> bool:
    """Returns whether the game is new. If its file is imported twice, the first copy stays."""
    if not re.fullmatch(r"[\w:.-]+", game.name):  # as in an env id
        raise InputError(f"a game's name takes letters, digits, - and _, not {brief(game.name)}")
    for part, base in ((game.engine, Engine), (game.encoding, Encoding)):
        if not (isinstance(part, type) and issubclass(part, base)):
            raise InputError(f"{game.name} needs a subclass of {base.__name__}, not {brief(part)}")
    if (first := _GAMES.get(_key(game.name))) is None:
        _GAMES[_key(game.name)] = game
        return True
    pairs = zip(_identity(first), _identity(game), strict=True)
    if not all(old == new or is_imported_again(old, new) for old, new in pairs):
        raise InputError(f"another game is already named {game.name!r}")
    return False


def _identity(game: Game) -> tuple[object, ...]:
    code = game.engine, game.encoding, game.scene, game.recording and game.recording.describe
    return *code, game.name, game.version, list(game.agents), game.baselines


def is_imported_again(first: object, second: object) -> bool:
    """Whether two objects come from one file, which was imported as two modules."""
    modules = [sys.modules.get(getattr(each, "__module__", "")) for each in (first, second)]
    files = [Path(file).resolve() for each in modules if (file := getattr(each, "__file__", None))]
    return modules[0] is not modules[1] and len(files) == 2 and files[0] == files[1]


def all_games() -> list[Game]:
    return list(_GAMES.values())


def game_names() -> list[str]:
    return [game.name for game in _GAMES.values()]


def find_game(game: str | Game) -> Game:
    """A game by its name, in any case and with or without separators."""
    if isinstance(game, Game):
        return game
    if _key(game) not in _GAMES:
        own = "For your own, give file.py:attr as GAME or --game, or call register_game"
        raise InputError(f"{unknown('game', game, game_names())}. {own}")
    return _GAMES[_key(game)]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", str(name).lower())
