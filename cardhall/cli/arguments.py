"""Arguments that several commands share."""

import argparse
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeAlias

from cardhall.agents.foreign.programs import is_program
from cardhall.agents.user_code import import_reference, is_reference
from cardhall.entry_points import register_game
from cardhall.envs.core.registry import Game, all_games, find_game, game_names
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.files import user_path
from cardhall.support.options import option_names, plain, plain_key

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
AGENT_FORMS = "a name, a run folder, module:attr, file.py:attr or 'run:COMMAND'"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def add_game(parser: argparse.ArgumentParser) -> None:
    forms = f"{', '.join(game_names())}, or your own as file.py:attr or module:attr"
    parser.add_argument("game", metavar="GAME", help=forms)


def load_game(text: str) -> Game:
    """Only for what the user typed, as it may run code. A stored name goes to `find_game`."""
    if text.strip().lower().endswith(".py"):
        raise InputError(f"say which game in the file is meant, as in {text}:GAME")
    if not is_reference(text):
        return find_game(text)
    game = import_reference(text)
    if not isinstance(game, Game):
        raise InputError(f"{text} must be a cardhall.Game, not {brief(game)}")
    register_game(game)
    return find_game(game.name)


def add_rules(parser: argparse.ArgumentParser) -> None:
    listing = "; ".join(
        f"{game.name}: {', '.join(option_names(game.engine.rules_type))}" for game in all_games()
    )
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"change a rule, as in players=3 or preset=taiwan; may repeat ({listing})",
    )


def rules_from(args: argparse.Namespace) -> dict[str, Any]:
    rules = assignments("--rule", args.rule, "players=3")
    args.game.rules(**rules)
    return rules


def assignments(flag: str, texts: list[str], example: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for text in texts:
        name, equals, value = (part.strip().lower() for part in text.partition("="))
        if not equals:
            raise InputError(f"{flag} takes NAME=VALUE, as in {example}, not {brief(text)}")
        is_number = value.removeprefix("-").isdecimal() and len(value) < 20
        values[plain_key(name)] = int(value) if is_number else _TRUTHS.get(value, value)
    return values


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record", type=Path, metavar="FILE", help="append every game to this file"
    )


def add_resume(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--resume", action="store_true", help="carry on where the same command stopped"
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: all cores)")
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="work on the Ray cluster at HOST:PORT; 'local' starts one"
    )


def add_formats(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON instead of a table")
    formats.add_argument("--csv", action="store_true", help="print CSV instead of a table")


def picture_path(endings: tuple[str, ...], text: str) -> Path:
    """Checked before the games are played, so that a typo does not waste them."""
    path = user_path(text)
    if path.suffix.lower() not in endings:
        raise argparse.ArgumentTypeError(f"{brief(text)} must end in {' or '.join(endings)}")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {brief(str(path.parent))}")
    return path


def add_words(parser: argparse._ActionsContainer, flag: str, metavar: str, meaning: str) -> str:
    """A flag for cards or numbers, which need no quotes around them. Returns where it is kept."""
    return parser.add_argument(flag, nargs="*", metavar=metavar, help=meaning).dest


def first_given(args: argparse.Namespace, names: Iterable[str]) -> str | None:
    """The flag of the first of these arguments that was typed."""
    for name in names:
        if (value := getattr(args, name)) not in (None, []) and value is not False:
            return f"--{name.replace('_', '-')}"
    return None


def numbers(flag: str, words: list[str] | None, low: int, high: int) -> list[int]:
    """Whole numbers with any separators between them."""
    texts = re.findall(r"[^\s,;:/\[\]]+", " ".join(words or []))
    return [whole_number(f"each of {flag}", plain(text), low, high) for text in texts]


def lineup(text: str) -> list[str]:
    """The agents in "A,B,C". A path that has a comma stays whole, as does a command's in quotes."""
    if any(map(is_program, text.split(","))):
        return [name.strip() for name in re.findall(r"""(?:[^,"']|"[^"]*"?|'[^']*'?)+""", text)]
    is_path = "," in text and os.path.exists(text.rpartition(":")[0] or text)  # noqa: PTH110
    return [text] if is_path else [name.strip() for name in text.split(",")]
