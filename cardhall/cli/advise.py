"""`cardhall advise`: ranks the legal moves of a typed or recorded position."""

import argparse
import sys
from collections import deque

from cardhall.agents import advise
from cardhall.agents.user_code import prints_to_stderr
from cardhall.cli import advise_big2, advise_big_small, arguments, output
from cardhall.cli.record_files import add_number, chosen_records
from cardhall.envs.core.registry import find_game
from cardhall.envs.core.view import View
from cardhall.envs.records import restore
from cardhall.support.errors import InputError, whole_number
from cardhall.support.terminal import inert
from cardhall.train.arena.entrants import Entrant

_READERS = (advise_big2, advise_big_small)


def add_parser(commands: arguments.Commands) -> None:
    games = commands.add_parser("advise", help="rank the moves of a position").add_subparsers(
        metavar="GAME", required=True, help=" or ".join(reader.GAME.name for reader in _READERS)
    )
    for reader in _READERS:
        name = reader.GAME.name
        parser = games.add_parser(name, aliases=_spellings(name))
        typed = reader.add_arguments(parser)
        parser.add_argument(
            "--record", metavar="FILE", help="instead, a record cut off in mid-game"
        )
        add_number(parser, "the last")
        parser.add_argument("--after", type=int, metavar="N", help="use only its first N moves")
        arguments.add_rules(parser)
        parser.add_argument(
            "--agent",
            metavar="AGENT",
            help=f"ask this one: {arguments.AGENT_FORMS} (default: champion)",
        )
        parser.add_argument(
            "--top", type=int, default=12, metavar="N", help="moves in the table (default: 12)"
        )
        arguments.add_formats(parser)
        parser.set_defaults(run=run, game=name, reader=reader, typed=[*typed, "rule"])


def run(given: argparse.Namespace) -> None:
    top = whole_number("--top", given.top, 1, 10**9)
    if given.record is not None:
        view, assumed = _recorded(given), []
    elif given.number is not None or given.after is not None:
        raise InputError("--number and --after go with --record")
    else:
        view, assumed = given.reader.view_from(given, arguments.rules_from(given))
    with prints_to_stderr():
        advice = advise(given.game, view, given.agent)
        game = find_game(given.game)
        if note := Entrant.of(game, given.agent or "champion").note_on_rules(game, view.rules):
            print("cardhall:", inert(note), file=sys.stderr)
    moves = [
        {"move": each.text, "probability": each.probability, "value": each.value}
        | {"low": each.interval[0], "high": each.interval[1], "among_best": each.among_best}
        for each in advice
    ]
    whole = {
        "moves": moves,
        "assumed": assumed,
        "tied": [each.text for each in advice.tied],
        "agent": advice.agent,
        "plays_on": advice.plays_on,
    }
    if not output.print_as_data(given, moves, whole):
        print(advice.table(top), *(f"Assumed: {each}." for each in assumed), sep="\n")


def _spellings(name: str) -> list[str]:
    ways = {name.replace("-", gap) for gap in ("-", "_", "")}
    return sorted(
        {case(way) for way in ways for case in (str.lower, str.upper, str.title)} - {name}
    )


def _recorded(given: argparse.Namespace) -> View:
    if clash := next(
        (name for name in given.typed if getattr(given, name) not in (None, [])), None
    ):
        raise InputError(
            f"a record holds the whole position, so --{clash.replace('_', '-')} has no place"
        )
    (record,) = deque(chosen_records(given.record, given.number), maxlen=1)
    if record.game.name != given.game:
        raise InputError(f"{record.source}: it is a game of {record.game.name}, not {given.game}")
    engine = restore(record, given.after)
    if engine.done[0]:
        raise InputError(f"{record.source}: the game is over; --after N stops it earlier")
    view: View = engine.view()
    return view
