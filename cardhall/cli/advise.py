"""`cardhall advise`: ranks the legal moves of a typed or recorded position."""

import argparse
from collections import deque
from itertools import chain
from pkgutil import resolve_name

from cardhall.agents import advise
from cardhall.cli import arguments, output
from cardhall.cli.records import add_number, chosen_records
from cardhall.envs.core.registry import all_games
from cardhall.envs.core.view import View
from cardhall.envs.records import restore
from cardhall.support.errors import InputError, whole_number
from cardhall.train.arena.agents import ArenaAgent

_TOP = 12


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("advise", help="rank the moves of a position")
    arguments.add_game(parser)
    parser.add_argument("--record", metavar="FILE", help="a record that is cut off in mid-game")
    add_number(parser, "the last")
    parser.add_argument("--after", type=int, metavar="N", help="use only its first N moves")
    arguments.add_rules(parser)
    parser.add_argument(
        "--agent",
        metavar="AGENT",
        help=f"ask this one: {arguments.AGENT_FORMS} (default: champion)",
    )
    parser.add_argument(
        "--top", type=int, metavar="N", help=f"moves to show (default: {_TOP} in a table, else all)"
    )
    arguments.add_formats(parser)
    arguments.add_words(
        parser, "--hand", "CARDS", "yours, as in 3D 10h K♠; in big-small, 0 3 6 (default: all)"
    )
    flags = {
        game.name: resolve_name(game.position_reader).add_arguments(
            parser.add_argument_group(f"a position in {game.name}")
        )
        for game in all_games()
        if game.position_reader
    }
    parser.set_defaults(run=run, position_flags=flags)


def run(args: argparse.Namespace) -> None:
    game = args.game
    top = None if args.top is None else whole_number("--top", args.top, 1, 10**9)
    view, assumed = _typed(args) if args.record is None else (_recorded(args), [])
    with output.prints_to_stderr():
        advice = advise(game, view, args.agent)
        if note := ArenaAgent.of(game, args.agent or "champion").note_on_rules(game, view.rules):
            output.say(note)
    moves = [
        {"move": each.text, "probability": each.probability, "value": each.value}
        | {"low": each.interval[0], "high": each.interval[1], "among_best": each.among_best}
        for each in advice[:top]
    ]
    whole = {
        "moves": moves,
        "assumed": assumed,
        "tied": [each.text for each in advice.tied],
        "agent": advice.agent,
        "plays_on": advice.plays_on,
    }
    if not output.print_as_data(args, moves, whole):
        print(advice.table(top or _TOP), *(f"Assumed: {each}." for each in assumed), sep="\n")


def _typed(args: argparse.Namespace) -> tuple[View, list[str]]:
    """The view that the flags describe, and what had to be assumed."""
    game = args.game
    if args.number is not None or args.after is not None:
        raise InputError("--number and --after go with --record")
    if game.position_reader is None:
        raise InputError(f"a position of {game.name} cannot be typed in; give --record")
    others = (each for name, each in args.position_flags.items() if name != game.name)
    if flag := arguments.first_given(args, chain(*others)):
        raise InputError(f"{flag} has no meaning in {game.name}")
    view, assumed = resolve_name(game.position_reader).view_from(args, arguments.rules_from(args))
    return view, assumed


def _recorded(args: argparse.Namespace) -> View:
    if flag := arguments.first_given(args, chain(["hand", "rule"], *args.position_flags.values())):
        raise InputError(f"a record holds the whole position, so {flag} has no place")
    (record,) = deque(chosen_records(args.record, args.number), maxlen=1)
    if record.game.name != args.game.name:
        raise InputError(
            f"{record.source}: it is a game of {record.game.name}, not {args.game.name}"
        )
    engine = restore(record, args.after)
    if engine.done[0]:
        raise InputError(f"{record.source}: the game is over; --after N stops it earlier")
    view: View = engine.view()
    return view
