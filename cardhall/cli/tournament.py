"""`cardhall tournament`: a cross table and ratings."""

import argparse

from cardhall.cli import arguments, output
from cardhall.train import arena


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("tournament", help="play every agent against every other")
    arguments.add_game(parser)
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=arguments.AGENT_FORMS)
    arguments.add_schedule(parser)
    arguments.add_rules(parser)
    arguments.add_formats(parser)
    arguments.add_plot(parser, "the cross table as a heat map")
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    options = arguments.schedule_from(given) | arguments.rules_from(given)
    with arguments.workers_from(given) as workers:
        result = arena.tournament(given.game, given.agents, workers=workers, **options)
    cells = [
        score.as_dict() | {"rating": rating.mean, "rating_stderr": rating.stderr}
        for score in result.scores
        for rating in [result.ratings[score.agent]]
    ]
    if not output.print_as_data(given, cells, whole=result.as_dict()):
        print(result.table())
    if given.plot:
        result.heat_map().savefig(given.plot)
