"""`cardhall agents`: lists the agents that have names."""

import argparse

from cardhall.agents import descriptions
from cardhall.agents.loading import short_names
from cardhall.cli import arguments, output
from cardhall.envs.core.registry import all_games
from cardhall.support.tables import Table


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("agents", help="list the built-in agents")
    parser.add_argument("game", nargs="?", metavar="GAME", help="(default: all games)")
    arguments.add_formats(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    rows = []
    for game in all_games() if args.game is None else [args.game]:
        short = short_names(game)
        rows += [
            {"game": game.name, "name": short.get(exact, exact), "exact_name": exact, "play": play}
            for exact, play in descriptions(game).items()
        ]
    if not output.print_as_data(args, rows):
        table = [{key.replace("_", " "): value for key, value in row.items()} for row in rows]
        print(Table(table, text_columns=4))
