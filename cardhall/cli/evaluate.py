"""`cardhall evaluate`: scores one agent, or compares two."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from cardhall.agents import load
from cardhall.agents.catalog import catalog_of
from cardhall.cli import arguments, output
from cardhall.train import arena

_Result = TypeVar("_Result")


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("evaluate", help="score an agent against others")
    arguments.add_game(parser)
    parser.add_argument("agent", metavar="AGENT", help=arguments.AGENT_FORMS)
    parser.add_argument(
        "--against",
        action="append",
        metavar="AGENT",
        help="fills the other seats, or A,B,C for one each; may repeat (default: the baselines)",
    )
    parser.add_argument(
        "--compare", metavar="AGENT", help="play this one on the same deals, for the difference"
    )
    arguments.add_schedule(parser)
    arguments.add_rules(parser)
    arguments.add_formats(parser)
    arguments.add_plot(parser, "the payoffs")
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    options = arguments.schedule_from(given) | arguments.rules_from(given)
    tables = [arguments.lineup(text) for text in given.against or catalog_of(given.game).baselines]
    for name in (name for table in tables for name in table):
        load(given.game, name)  # a slip in the last name should not wait for the first match
    if given.compare is None:
        scores = _play(given, tables, partial(arena.evaluate, given.game, given.agent, **options))
        data, shown = [each.as_dict() for each in scores], [each.table() for each in scores]
    else:
        compare = partial(arena.compare, given.game, given.agent, given.compare, **options)
        pairs = _play(given, tables, compare)
        scores = [score for pair in pairs for score in (pair.agent, pair.other)]
        data, shown = [pair.as_dict() for pair in pairs], [pair.table() for pair in pairs]
    if not output.print_as_data(given, data):
        print(replace(shown[0], rows=[row for each in shown for row in each.rows]))
    if given.plot:
        named = {f"{score.agent} against {score.against}": score for score in scores}
        arena.Scores(given.game, named).plot().savefig(given.plot)


def _play(
    given: argparse.Namespace, tables: list[list[str]], match: Callable[..., _Result]
) -> list[_Result]:
    with arguments.workers_from(given) as workers:
        return [match(table, workers=workers) for table in tables]
