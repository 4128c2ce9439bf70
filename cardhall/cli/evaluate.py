"""`cardhall evaluate`: scores one agent or method, or compares two."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cardhall.agents import load
from cardhall.agents.user_code import prints_to_stderr
from cardhall.cli import arguments, output
from cardhall.envs.core.registry import find_game
from cardhall.support.errors import InputError
from cardhall.train import arena
from cardhall.train.arena.matches import compare_against, score_against
from cardhall.train.arena.runs import is_pattern
from cardhall.train.arena.schedule import Schedule
from cardhall.train.curve import Curve, read_curve


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("evaluate", help="score an agent against others")
    arguments.add_game(parser)
    agent = parser.add_argument(
        "agent", metavar="AGENT", help=f"{arguments.AGENT_FORMS}; or --runs"
    )
    agent.required = False  # with nargs="?", it could no longer come after a flag
    parser.add_argument(
        "--against",
        action="append",
        metavar="AGENT",
        help="fills the other seats, or A,B,C for one each; may repeat (default: the baselines)",
    )
    parser.add_argument(
        "--compare",
        metavar="AGENT",
        help="play this one, or the runs that match this pattern, on the same deals, "
        "for the difference",
    )
    parser.add_argument(
        "--runs",
        nargs="+",
        action="append",
        default=[],
        metavar="GLOB",
        help="in place of AGENT, the runs of one method, with an interval over them and the deals; "
        "a second --runs is compared with the first",
    )
    parser.add_argument(
        "--curves",
        type=partial(arguments.picture_path, (".png", ".svg", ".pdf")),
        metavar="FILE",
        help="also draw the learning curves of --runs, as a band for each method",
    )
    add_match(parser, "the payoffs")
    parser.set_defaults(run=run)


def add_match(parser: argparse.ArgumentParser, plotted: str) -> None:
    """The flags that a tournament has too."""
    arguments.add_schedule(parser)
    parser.add_argument(
        "--deals", type=Path, metavar="FILE", help="write a CSV row for each game to this file"
    )
    add_resume(parser)
    parser.add_argument(
        "--reduce-variance",
        action="store_true",
        help="in big-small, take out the luck of the dealer's cards and of stated mixes",
    )
    arguments.add_rules(parser)
    arguments.add_formats(parser)
    arguments.add_plot(parser, plotted)


def add_resume(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--resume", action="store_true", help="carry on where the same command stopped"
    )


def match_from(given: argparse.Namespace) -> dict[str, Any]:
    names = ("deals", "resume", "reduce_variance", "workers", "ray")
    return arguments.schedule_from(given) | {name: getattr(given, name) for name in names}


def run(given: argparse.Namespace) -> None:
    game, rules = find_game(given.game), arguments.rules_from(given)
    sides = _sides(given)
    bands = _bands(sides) if given.curves else []
    tables = [arguments.lineup(text) for text in given.against or game.baselines]
    options = match_from(given)
    seed = options.pop("seed")
    results: list[Any]
    with prints_to_stderr(), Schedule(**options) as schedule:
        for name in (name for table in tables for name in table):
            load(game, name)  # a slip in the last name should not wait for the first match
        match: Any = score_against if len(sides) == 1 else compare_against
        results = [match(schedule, game, *sides, table, seed, rules) for table in tables]
    scores = (
        results if len(sides) == 1 else [s for each in results for s in (each.agent, each.other)]
    )
    whole = [each.as_dict() | _runs_of(each) for each in results]
    if not output.print_as_data(given, [each.as_dict() for each in results], whole):
        shown = [each.table() for each in results]
        print(replace(shown[0], rows=[row for each in shown for row in each.rows]))
    if given.plot:
        named = {f"{score.agent} against {score.against}": score for score in scores}
        arena.Scores(given.game, named).plot().savefig(given.plot)
    if bands:
        bands[0].plot(*bands[1:]).savefig(given.curves)


def _sides(given: argparse.Namespace) -> list[Any]:
    """Who is scored, and whom that is compared with."""
    if (given.agent is None) == (not given.runs):
        raise InputError(
            "give either AGENT or --runs" if given.runs else "an AGENT or --runs is required"
        )
    sides: list[Any] = [arena.Runs(*each) for each in given.runs] or [given.agent]
    if given.compare is not None:
        is_runs = is_pattern(given.compare) and not given.compare.count(".py:")
        sides.append(arena.Runs(given.compare) if is_runs else given.compare)
    if len(sides) > 2:
        raise InputError(f"two can be compared at a time, not {len(sides)}")
    return sides


def _bands(sides: list[Any]) -> list[Curve]:
    methods = [side for side in sides if isinstance(side, arena.Runs)]
    if not methods:
        raise InputError("--curves goes with --runs")
    return [Curve.mean_of(map(read_curve, each.agents), each.name) for each in methods]


def _runs_of(result: arena.Score | arena.Comparison) -> dict[str, Any]:
    """Each run's own score, which has no place in a row of CSV."""
    if isinstance(result, arena.Score):
        named = {"by_run": result}
    else:
        named = {"by_run": result.agent, "other_by_run": result.other}
    return {key: [run.as_dict() for run in each.runs] for key, each in named.items() if each.runs}
