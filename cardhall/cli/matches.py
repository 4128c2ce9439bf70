"""`cardhall evaluate` and `cardhall tournament`: matches in the arena."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cardhall.agents import load
from cardhall.cli import arguments, output
from cardhall.cli.review import records_to_review, review_matches
from cardhall.support.errors import InputError
from cardhall.support.terminal import inert
from cardhall.train import arena
from cardhall.train.arena.matches import play_against
from cardhall.train.arena.runner import MatchRunner
from cardhall.train.arena.runs import is_pattern
from cardhall.train.curve import Curve, read_curve

_FIGURE = partial(arguments.picture_path, (".png", ".svg", ".pdf"))


def add_evaluate(commands: arguments.Commands) -> None:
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
        type=_FIGURE,
        metavar="FILE",
        help="also draw the learning curves of --runs, as a band for each method",
    )
    parser.add_argument(
        "--review", action="store_true", help="also show where the scored agent's points went"
    )
    _add_match(parser, "the payoffs")
    parser.set_defaults(run=_evaluate)


def _add_match(parser: argparse.ArgumentParser, plotted: str) -> None:
    """The flags that both commands have."""
    parser.add_argument(
        "--games", type=int, metavar="N", help="for each pairing, in whole deals (default: 10000)"
    )
    parser.add_argument(
        "--precision",
        type=float,
        metavar="X",
        help="play until the 95%% interval is within ±X, or until --games",
    )
    arguments.add_seed(parser)
    arguments.add_workers(parser)
    arguments.add_record(parser)
    parser.add_argument(
        "--deals", type=Path, metavar="FILE", help="write a CSV row for each game to this file"
    )
    arguments.add_resume(parser)
    parser.add_argument(
        "--reduce-variance",
        action="store_true",
        help="in big-small, take out the luck of the dealer's cards and of stated mixes",
    )
    arguments.add_rules(parser)
    arguments.add_formats(parser)
    parser.add_argument("--plot", type=_FIGURE, metavar="FILE", help=f"also draw {plotted}")


def _match_from(args: argparse.Namespace) -> dict[str, Any]:
    names = "games seed precision record deals resume reduce_variance workers ray"
    return {name: getattr(args, name) for name in names.split()} | {"progress": True}


def _evaluate(args: argparse.Namespace) -> None:
    game, rules = args.game, arguments.rules_from(args)
    sides = _sides(args)
    bands = _bands(sides) if args.curves else []
    lineups = [arguments.lineup(text) for text in args.against or game.baselines]
    options = _match_from(args)
    seed = options.pop("seed")
    with records_to_review(args) as record:
        with output.prints_to_stderr(), MatchRunner(**options | {"record": record}) as runner:
            for name in (name for lineup in lineups for name in lineup):
                load(game, name)  # a typo in the last name fails before any match is played
            results = [play_against(runner, game, sides, each, seed, rules) for each in lineups]
        if not (args.json or args.csv):
            shown = [each.table() for each in results]
            print(replace(shown[0], rows=[row for each in shown for row in each.rows]), flush=True)
        by_match = [[each] if len(sides) == 1 else [each.agent, each.other] for each in results]
        reviews = review_matches(args, record, by_match) if record and args.review else []
    scores = [score for each in by_match for score in each]
    rows = [each.as_dict() for each in results]
    whole = [each.as_dict() | _runs_of(each) for each in results]
    for row, data, review in zip(rows, whole, reviews, strict=False):
        data["review"] = [each.as_dict() for each in review.values()]
        row.update(review.as_row())
    if not output.print_as_data(args, rows, whole):
        for (score, *_), review in zip(by_match, reviews, strict=False):
            print(f"\nAgainst {inert(score.against)}:\n\n{review}")
    if args.plot:
        named = {f"{score.agent} against {score.against}": score for score in scores}
        arena.Scores(game.name, named).plot().savefig(args.plot)
    if bands:
        bands[0].plot(*bands[1:]).savefig(args.curves)


def _sides(args: argparse.Namespace) -> list[Any]:
    """Who is scored, and whom that is compared with."""
    if (args.agent is None) == (not args.runs):
        raise InputError(
            "give either AGENT or --runs" if args.runs else "an AGENT or --runs is required"
        )
    sides: list[Any] = [arena.Runs(*each) for each in args.runs] or [args.agent]
    if args.compare is not None:
        is_runs = is_pattern(args.compare) and not args.compare.count(".py:")
        sides.append(arena.Runs(args.compare) if is_runs else args.compare)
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


def add_tournament(commands: arguments.Commands) -> None:
    parser = commands.add_parser("tournament", help="play every agent against every other")
    arguments.add_game(parser)
    parser.add_argument("agents", nargs="+", metavar="AGENT", help=arguments.AGENT_FORMS)
    _add_match(parser, "the cross table as a heat map")
    parser.set_defaults(run=_tournament)


def _tournament(args: argparse.Namespace) -> None:
    options = _match_from(args) | arguments.rules_from(args)
    with output.prints_to_stderr():
        result = arena.tournament(args.game, args.agents, **options)
    cells = [
        score.as_dict() | {"rating": rating.mean, "rating_stderr": rating.stderr}
        for score in result.scores
        for rating in [result.ratings[score.agent]]
    ]
    if not output.print_as_data(args, cells, whole=result.as_dict()):
        print(result.table())
    if args.plot:
        result.heat_map().savefig(args.plot)
