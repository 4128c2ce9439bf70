"""`cardhall evaluate`: scores one agent, or compares two."""

import argparse
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from cardhall.agents import load
from cardhall.agents.catalog import shelf
from cardhall.cli import arguments, output
from cardhall.train import arena, plots

_Result = TypeVar("_Result")
_NOTE = "Payoffs are a game, with 95% intervals over duplicate deals."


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
    tables = [arguments.lineup(text) for text in given.against or shelf(given.game).baselines]
    for name in (name for table in tables for name in table):
        load(given.game, name)  # a slip in the last name should not wait for the first match
    if given.compare is None:
        scores = _play(given, tables, partial(arena.evaluate, given.game, given.agent, **options))
        data, rows = [each.as_dict() for each in scores], [score_row(each) for each in scores]
    else:
        compare = partial(arena.compare, given.game, given.agent, given.compare, **options)
        pairs = _play(given, tables, compare)
        scores = [score for pair in pairs for score in (pair.agent, pair.other)]
        data = [pair.as_dict() for pair in pairs]
        rows = [row for pair in pairs for row in _comparison_rows(pair)]
    if not output.print_as_data(given, data):
        output.print_table(rows, text_columns=2, note=_NOTE)
    if given.plot:
        labels = [f"{score.agent} against {score.against}" for score in scores]
        means, margins = [each.mean for each in scores], [each.payoff.margin for each in scores]
        title = f"{given.game}, {scores[0].games:,} games each"
        plots.interval_bars(title, labels, means, margins, "mean payoff a game").savefig(given.plot)


def _play(
    given: argparse.Namespace, tables: list[list[str]], match: Callable[..., _Result]
) -> list[_Result]:
    with arguments.workers_from(given) as workers:
        return [match(table, workers=workers) for table in tables]


def score_row(score: arena.Score) -> dict[str, str]:
    row = {"agent": score.agent, "against": score.against, "games": f"{score.games:,}"}
    row["payoff"] = str(score.payoff)
    for name, each in {"win_rate": score.wins, **score.details}.items():
        form = ".1%" if name.endswith("_rate") else ",.2f"
        row[name.replace("_", " ")] = f"{each.mean:{form}} ± {each.margin:{form}}"
    return row


def _comparison_rows(pair: arena.Comparison) -> list[dict[str, str]]:
    first = score_row(pair.agent)
    difference = dict.fromkeys(first, "") | {"agent": "difference", "payoff": str(pair.difference)}
    return [first, score_row(pair.other), difference]
