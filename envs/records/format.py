"""The record format: a game's rules, its deal and its moves, as one JSON object."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self, TypeAlias

from cardhall.envs.core.engine import Engine, Games
from cardhall.envs.core.registry import Fields, Game, Recording, find_game
from cardhall.support.errors import InputError, brief, listed, nearest, unknown, whole_number
from cardhall.support.json_lines import read_objects
from cardhall.support.options import option_names, plain, plain_key, values_of

FORMATS = (1, 2)  # 2 adds the house rules
MAX_MOVES, MAX_BET = 10_000, 10**12
_OWN_KEYS = (
    *("format", "game", "bet", "moves", "names", "expect", "deal", "rules", "switches"),
    *("played_for", "replies"),
)


@dataclass(frozen=True)
class Record:
    """A record that is well formed. Whether its deal and moves are legal shows on replaying it."""

    game: Game
    rules: Any
    opening: Fields  # reset options
    moves: list[str]
    bet: int = 1
    names: Sequence[str] = ()  # by seat
    expect: Any = None
    source: str = "the record"  # where it came from, for errors
    deal: Any = None  # an id that the games of one duplicate deal share
    played_for: Sequence[int] = ()  # the moves, from 0, that a fallback or the room made for a seat
    replies: Mapping[int, Sequence[str]] = field(default_factory=dict)  # a text agent's, by move
    from_room: bool = False  # whose screen numbers the seats otherwise

    @classmethod
    def of(cls, fields: Mapping[str, Any], source: str = "the record") -> Self:
        try:
            return cls._read(fields, source)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None

    @classmethod
    def _read(cls, fields: Mapping[str, Any], source: str) -> Self:
        if not isinstance(fields, Mapping):
            raise InputError(f"expected a dict, not {brief(fields)}")
        version = plain(fields.get("format"))
        if "format" in fields and version not in FORMATS:
            found = brief(fields["format"])
            raise InputError(f"it has format version {found}, and this cardhall reads 1 and 2")
        for name in ("game", "moves"):
            if name not in fields:
                raise InputError(f"the record has no {name!r}")
        game = find_game(fields["game"])
        given = {
            _known_key(str(key), game, version == 2): value
            for key, value in fields.items()
            if value is not None
        }
        if version == 1:
            _drop_house_rules(game, given)
        opening = {name: plain(given[name]) for name in game.engine.reset_options if name in given}
        moves = listed("moves", fields["moves"])
        if len(moves) > MAX_MOVES:
            raise InputError(f"it has {len(moves):,} moves, and the limit is {MAX_MOVES:,}")
        return cls(
            game,
            _rules(game, given, opening),
            opening,
            [" ".join(map(str, move)) if isinstance(move, list) else str(move) for move in moves],
            whole_number("bet", plain(given.get("bet", 1)), 0, MAX_BET),
            [str(name) for name in listed("names", given.get("names", []))],
            given.get("expect"),
            source,
            given.get("deal"),
            _played_for(given.get("played_for", [])),
            _replies(given.get("replies", {})),
            from_room="people" in given,
        )


OneRecord: TypeAlias = Record | Mapping[str, Any]
Records: TypeAlias = str | os.PathLike[str] | OneRecord | Iterable[OneRecord]


def read(records: Records) -> Iterator[Record]:
    """The records of a file, one at a time; or those of an iterable of dicts."""
    if isinstance(records, str | os.PathLike):
        for entry in read_objects(os.fspath(records)):
            yield Record.of(entry.fields, f"{entry.file}, line {entry.line}")
        return
    for number, each in enumerate(
        [records] if isinstance(records, Mapping | Record) else records, 1
    ):
        yield each if isinstance(each, Record) else Record.of(each, f"record {number}")


def records_of(
    game: str | Game, engine: Engine[Any, Any], games: Games = None, bet: int = 1
) -> list[Fields]:
    """An engine's games, finished or not, ready for JSON. They hold every hidden card."""
    game = find_game(game)
    recording, chosen = recording_of(game), engine.copy(games)
    bet = whole_number("bet", bet, 0, MAX_BET)
    records, outcome = recording.describe(chosen), chosen.outcome()
    if any(len(record["moves"]) > MAX_MOVES for record in records):
        raise InputError(f"a game of over {MAX_MOVES:,} moves is too long for a record")
    for row, index in enumerate(outcome.games.tolist()):
        records[index]["expect"] = recording.result(outcome, row, bet)
    preset = {"preset": records[0]["preset"]} if records and "preset" in records[0] else {}
    head = {"format": FORMATS[-1], "game": game.name}
    head |= preset | _changed_rules(game, engine.rules, preset)
    return [head | ({"bet": bet} if recording.has_bet else {}) | record for record in records]


def record_of(
    game: str | Game,
    engine: Engine[Any, Any],
    index: int = 0,
    bet: int = 1,
    names: Sequence[str] = (),
) -> Fields:
    """One of `records_of`, with the players' `names` by seat."""
    return records_of(game, engine, index, bet)[0] | ({"names": list(names)} if names else {})


def recording_of(game: Game) -> Recording:
    if game.recording is None:
        raise InputError(f"{game.name} has no record format")
    return game.recording


def _played_for(numbers: Any) -> list[int]:
    name = "a move in played_for"
    return [whole_number(name, plain(each), 0, MAX_MOVES) for each in listed("played_for", numbers)]


def _replies(replies: Any) -> dict[int, list[str]]:
    """In any other form than the arena's, they are the user's own note."""
    return {
        int(number): [str(each) for each in texts]
        for number, texts in (replies.items() if isinstance(replies, Mapping) else ())
        if str(number).isdecimal() and len(str(number)) < 9 and isinstance(texts, list)
    }


def _changed_rules(game: Game, rules: Any, preset: Fields) -> Fields:
    """Those that differ from the preset's, or all if a change would alter another's default."""
    usual = game.rules(**preset)
    whole = values_of(rules)
    changed = {name: value for name, value in whole.items() if value != getattr(usual, name)}
    return changed if game.rules(**preset, **changed) == rules else whole


def _drop_house_rules(game: Game, given: Fields) -> None:
    """In format 1, a key with the name of a house rule is the user's note."""
    for name in _rule_names(game):
        if name in given and name not in _first_rule_names(game):
            del given[name]
            note = f"{name!r} is ignored in a record of format 1; a house rule needs format 2"
            warnings.warn(note, stacklevel=1)


def _rules(game: Game, given: Fields, opening: Fields) -> Any:
    nested = given.get("rules", given.get("switches", {}))
    if not isinstance(nested, Mapping):
        raise InputError(f"rules must be an object, not {brief(nested)}")
    switches = {name: given[name] for name in _rule_names(game) if name in given} | dict(nested)
    return game.rules(**recording_of(game).implied_rules(opening) | plain(switches))


@lru_cache
def _rule_names(game: Game) -> list[str]:
    return option_names(game.engine.rules_type)


@lru_cache
def _first_rule_names(game: Game) -> list[str]:
    """Those that format 1 has: no house rule, and no preset."""
    rules = game.rules()
    return [name for name in values_of(rules) if name not in getattr(rules, "house_switches", ())]


@lru_cache(maxsize=256)
def _known_key(key: str, game: Game, house_rules: bool) -> str:
    """Other keys are the user's notes, but a misspelt rule must not pass for one."""
    key = plain_key(key)
    known = (*_OWN_KEYS, *game.engine.reset_options, *_rule_names(game))
    rules = _rule_names(game) if house_rules else _first_rule_names(game)
    if key not in known and nearest(key, rules, closeness=0.85):
        raise unknown("key", key, known)
    return key
