"""`cardhall tournament`: a cross table and ratings."""

import argparse

from cardhall.agents.user_code import prints_to_stderr
from cardhall.cli import arguments, output
from cardhall.cli.evaluate import add_match, match_from
from cardhall.train import arena


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("tournament", help="play every agent against every other")
    arguments.add_game(parser)
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=arguments.AGENT_FORMS)
    add_match(parser, "the cross table as a heat map")
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    options = match_from(given) | arguments.rules_from(given)
    with prints_to_stderr():
        result = arena.tournament(given.game, given.agents, **options)
    cells = [
        score.as_dict() | {"rating": rating.mean, "rating_stderr": rating.stderr}
        for score in result.scores
        for rating in [result.ratings[score.agent]]
    ]
    if not output.print_as_data(given, cells, whole=result.as_dict()):
        print(result.table())
    if given.plot:
        result.heat_map().savefig(given.plot)
