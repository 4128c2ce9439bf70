"""Arguments that several commands share."""

import argparse
import os
import re
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from cardhall.envs.core.registry import find_game, game_names
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.files import user_path
from cardhall.support.options import option_names, plain, plain_key
from cardhall.train.workers import Workers

Commands: TypeAlias = "argparse._SubParsersAction[Any]"
AGENT_FORMS = "a name, a run folder, module:attr or file.py:attr"
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def add_game(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("game", metavar="GAME", help=" or ".join(game_names()))


def add_rules(parser: argparse.ArgumentParser) -> None:
    names = (option_names(find_game(game).engine.rules_type) for game in game_names())
    listing = "; ".join(
        f"{game}: {', '.join(each)}" for game, each in zip(game_names(), names, strict=True)
    )
    parser.add_argument(
        "--rule",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"change a rule, as in players=3 or preset=taiwan; may repeat ({listing})",
    )


def rules_from(arguments: argparse.Namespace) -> dict[str, Any]:
    rules = assignments("--rule", arguments.rule, "players=3")
    find_game(arguments.game).rules(**rules)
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


def add_schedule(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--games", type=int, metavar="N", help="for each pairing, in whole deals (default: 10000)"
    )
    parser.add_argument(
        "--precision",
        type=float,
        metavar="X",
        help="play until the 95%% interval is within ±X, or until --games",
    )
    add_seed(parser)
    add_workers(parser)
    add_record(parser)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="(default: 0)")


def add_record(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--record", type=Path, metavar="FILE", help="append every game to this file"
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: all cores)")
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="work on the Ray cluster at HOST:PORT; 'local' starts one"
    )


def workers_from(arguments: argparse.Namespace) -> Workers:
    return Workers(arguments.workers, arguments.ray)


def schedule_from(arguments: argparse.Namespace) -> dict[str, Any]:
    names = ("games", "seed", "precision", "record")
    return {name: getattr(arguments, name) for name in names} | {"progress": True}


def add_formats(parser: argparse.ArgumentParser) -> None:
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print JSON instead of a table")
    formats.add_argument("--csv", action="store_true", help="print CSV instead of a table")


def add_plot(parser: argparse.ArgumentParser, what: str) -> None:
    picture = partial(picture_path, (".png", ".svg", ".pdf"))
    parser.add_argument("--plot", type=picture, metavar="FILE", help=f"also draw {what}")


def picture_path(endings: tuple[str, ...], text: str) -> Path:
    """Checked before the games are played, so that a slip does not waste them."""
    path = user_path(text)
    if path.suffix.lower() not in endings:
        raise argparse.ArgumentTypeError(f"{brief(text)} must end in {' or '.join(endings)}")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {brief(str(path.parent))}")
    return path


def add_words(parser: argparse.ArgumentParser, flag: str, metavar: str, meaning: str) -> str:
    """A flag for cards or numbers, which need no quotes around them. Returns where it is kept."""
    return parser.add_argument(flag, nargs="*", metavar=metavar, help=meaning).dest


def numbers(flag: str, words: list[str] | None, low: int, high: int) -> list[int]:
    """Whole numbers with any separators between them."""
    texts = re.findall(r"[^\s,;:/\[\]]+", " ".join(words or []))
    return [whole_number(f"each of {flag}", plain(text), low, high) for text in texts]


def lineup(text: str) -> list[str]:
    """The agents in "A,B,C". A path that has a comma stays whole."""
    is_path = "," in text and os.path.exists(text.rpartition(":")[0] or text)  # noqa: PTH110
    return [text] if is_path else [name.strip() for name in text.split(",")]
