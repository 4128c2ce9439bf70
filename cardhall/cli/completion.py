"""`cardhall completion`: Tab in bash, zsh and fish.

At each Tab the shell runs `cardhall` itself and asks it, so the answers are never out of date.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

from cardhall.agents.loading import names
from cardhall.cli import arguments
from cardhall.envs.core.registry import Game, find_game, game_names
from cardhall.support.errors import InputError
from cardhall.support.options import option_names


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("completion", help="print the script that makes Tab work")
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that loads it")
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    from argcomplete.shell_integration import shellcode

    print(shellcode(["cardhall"], use_defaults=False, shell=args.shell))


def answer_if_asked(parser: argparse.ArgumentParser) -> None:
    """If it is the shell that ran this process, give it the possible words, and exit."""
    if "_ARGCOMPLETE" not in os.environ:
        return
    from argcomplete.finders import CompletionFinder

    for command in commands_of(parser):
        for action in command._actions:
            vars(action)["completer"] = _completer(action)
    CompletionFinder()(parser, always_complete_options=False, exit_method=sys.exit)


def commands_of(parser: argparse.ArgumentParser) -> Iterator[argparse.ArgumentParser]:
    """A parser and its commands."""
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            yield from action.choices.values()


def _completer(action: argparse.Action) -> Callable[..., list[str]] | None:
    """An argument's placeholder in the help says what it takes. Choices complete by themselves."""
    if action.choices:
        return None
    if action.dest == "rule":
        return _rules
    by_placeholder: dict[Any, Callable[..., list[str]]] = {"GAME": _games, "AGENT": _agents}
    by_placeholder |= dict.fromkeys(("FILE", "DIR", "PAGE"), _paths)
    return by_placeholder.get(action.metavar, lambda **_: [])


def _games(prefix: str, **_: Any) -> list[str]:
    return game_names() + (_paths(prefix) if prefix else [])


def _agents(prefix: str, parsed_args: argparse.Namespace, **_: Any) -> list[str]:
    """Names, also as the last of "A,B,C"; and once something is typed, paths too."""
    before = prefix[: prefix.rfind(",") + 1]
    named = [before + name for name in names(game)] if (game := _chosen(parsed_args)) else []
    return named + (_paths(prefix) if prefix or not named else [])


def _rules(prefix: str, parsed_args: argparse.Namespace, **_: Any) -> list[str]:
    """A rule's name, and after its "=" its values."""
    game = _chosen(parsed_args)
    known = option_names(game.engine.rules_type) if game else []
    name, equals = prefix.partition("=")[:2]
    if game and equals and name in known:
        return [f"{name}={value}".lower() for value in game.rule_values.get(name, ())]
    return [f"{name}=" for name in known]


def _paths(prefix: str, **_: Any) -> list[str]:
    from argcomplete.completers import FilesCompleter

    return FilesCompleter()(prefix)


def _chosen(typed: argparse.Namespace) -> Game | None:
    try:
        return find_game(getattr(typed, "game", None) or "")
    except InputError:
        return None
