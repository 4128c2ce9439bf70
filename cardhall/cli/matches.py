"""`cardhall evaluate` and `cardhall tournament`: matches in the arena."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from cardhall.agents import from_program, load
from cardhall.agents.foreign.programs import PREFIX, is_program
from cardhall.cli import arguments, output
from cardhall.cli.review import records_to_review, review_matches
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError, WriteError
from cardhall.support.tables import Table
from cardhall.support.terminal import inert
from cardhall.train import arena
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.matches import play_against, play_tournament
from cardhall.train.arena.results import table_note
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
    _add_match(parser, "the payoffs", "a program (default: 10)")
    parser.set_defaults(run=_evaluate)


def _add_match(parser: argparse.ArgumentParser, plotted: str, timed: str) -> None:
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
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help=f"for each move of {timed}"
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
        help="in big-small, subtract the luck of the dealer's cards and of agents with mix()",
    )
    arguments.add_rules(parser)
    arguments.add_formats(parser)
    parser.add_argument("--plot", type=_FIGURE, metavar="FILE", help=f"also draw {plotted}")


@contextmanager
def _runner(
    args: argparse.Namespace, record: Path | None, unwritten: list[WriteError]
) -> Iterator[MatchRunner]:
    """A file that cannot be written after the last game goes to `unwritten`: scores come first."""
    names = "games precision deals resume reduce_variance timeout workers ray"
    options = {name: getattr(args, name) for name in names.split()}
    is_finished = False
    try:
        with (
            output.prints_to_stderr(),
            MatchRunner(**options, record=record, progress=True) as runner,
        ):
            yield runner
            is_finished = True
    except WriteError as error:
        if not is_finished:
            raise
        unwritten.append(error)


def _with_clocks(args: argparse.Namespace, *groups: list[Any]) -> list[list[Any]]:
    """Gives `--timeout` to the programs among these agents."""
    if args.timeout is None:
        return list(groups)
    programs = {
        each: from_program(each.strip()[len(PREFIX) :], args.timeout)
        for each in chain(*groups)
        if is_program(each)
    }
    return [[programs[each] if is_program(each) else each for each in group] for group in groups]


def _evaluate(args: argparse.Namespace) -> None:
    game, rules = args.game, arguments.rules_from(args)
    sides = _sides(args)
    bands = _bands(sides) if args.curves else []
    lineups = [arguments.lineup(text) for text in args.against or game.baselines]
    if args.timeout is not None and not any(map(is_program, chain(sides, *lineups))):
        raise InputError("--timeout is for programs, and no agent is given as 'run:COMMAND'")
    sides, *lineups = _with_clocks(args, sides, *lineups)
    unwritten: list[WriteError] = []
    with records_to_review(args) as record:
        with _runner(args, record, unwritten) as runner:
            for name in (name for lineup in lineups for name in lineup):
                load(game, name)  # a typo in the last name fails before any match is played
            results = [
                play_against(runner, game, sides, each, args.seed, rules) for each in lineups
            ]
        by_match = [[each] if len(sides) == 1 else [each.agent, each.other] for each in results]
        scores = [score for each in by_match for score in each]
        if not (args.json or args.csv):
            shown = [row for each in results for row in each.table().rows]
            print(Table(shown, table_note(*scores), text_columns=2), flush=True)
        reviews = review_matches(args, record, by_match) if record and args.review else []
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
    if unwritten:
        raise unwritten[0]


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
    _add_match(
        parser,
        "the cross table as a heat map",
        "a program (default: 10) or an entrant in Python (default: none)",
    )
    parser.set_defaults(run=_tournament)


def _takes_a_clock(game: Game, agent: str) -> bool:
    return is_program(agent) or ArenaAgent.of(game, agent).is_own_python


def _tournament(args: argparse.Namespace) -> None:
    if args.timeout is not None and not any(map(partial(_takes_a_clock, args.game), args.agents)):
        raise InputError("--timeout is for programs and for entrants in Python, and there is none")
    rules, (agents,) = arguments.rules_from(args), _with_clocks(args, args.agents)
    unwritten: list[WriteError] = []
    with _runner(args, args.record, unwritten) as runner:
        result = play_tournament(runner, args.game, agents, args.seed, rules)
    cells = [
        score.as_dict() | {"rating": rating.mean, "rating_stderr": rating.stderr}
        for score in result.scores
        for rating in [result.ratings[score.agent]]
    ]
    cells += [{"agent": name, "withdrawn": reason} for name, reason in result.withdrawn.items()]
    if not output.print_as_data(args, cells, whole=result.as_dict()):
        print(result.table())
    if args.plot:
        result.heat_map().savefig(args.plot)
    if unwritten:
        raise unwritten[0]
