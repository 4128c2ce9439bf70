"""`cardhall benchmark`: the fixed benchmarks, and the leaderboard that they fill."""

import argparse
from contextlib import suppress
from pathlib import Path

from cardhall.agents import descriptions, load
from cardhall.agents.agent import CannotPlayError
from cardhall.agents.foreign.functions import is_slow
from cardhall.cli import arguments, output
from cardhall.envs.core.registry import Game, Suite
from cardhall.support.errors import InputError, whole_number
from cardhall.support.tables import Table
from cardhall.train import arena
from cardhall.train.arena.matches import find_suite, scores_on
from cardhall.train.arena.runner import MAX_GAMES, MatchRunner
from cardhall.train.report.markdown import Section


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("benchmark", help="score agents on the fixed benchmark")
    arguments.add_game(parser)
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help=f"{arguments.AGENT_FORMS} (default: all built in but the slow ones)",
    )
    parser.add_argument(
        "--suite",
        metavar="VERSION",
        help="such as v1, a preset such as taiwan, or 'presets' for each of those (default: the "
        "newest of the default rules, and with --update also the presets that the page marks)",
    )
    exclusive = parser.add_mutually_exclusive_group()  # a leaderboard holds no partial result
    exclusive.add_argument(
        "--games", type=int, metavar="N", help="play only the first N, for a partial result"
    )
    exclusive.add_argument(
        "--update", type=Path, metavar="PAGE", help="rewrite the leaderboard in this Markdown file"
    )
    arguments.add_resume(parser)
    arguments.add_workers(parser)
    arguments.add_formats(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    game = args.game
    most = MAX_GAMES if args.games is None else whole_number("--games", args.games, 1, MAX_GAMES)
    suites = {f"{game.name}-{suite.version}": suite for suite in _suites(game, args)}
    sections = {title: Section.find(args.update, title) for title in suites if args.update}
    # One runner for all, so that --resume keeps the agents and the suites that were finished.
    runner = MatchRunner(workers=args.workers, ray=args.ray, progress=True, resume=args.resume)
    with output.prints_to_stderr(), runner:
        agents = args.agents or [
            name for name in descriptions(game) if not is_slow(load(game, name))
        ]
        for agent in agents:
            load(game, agent)  # a typo in the last name fails before any match is played
        boards = {}
        for title, suite in suites.items():
            runner.games = min(most, suite.games)
            boards[title] = _board(args, suite, agents, runner)
    data = [
        {"benchmark": title, "track": track, "partial": most < suites[title].games}
        | score.as_dict()
        for title, board in boards.items()
        for scores in board
        for track, score in scores.items()
    ]
    if not output.print_as_data(args, data):
        tables = (Table(_rows(b), _note(t, most, suites[t].games)) for t, b in boards.items())
        print(*tables, sep="\n\n")
    for title, section in sections.items():
        section.replace(Table(_rows(boards[title])).markdown())


def _suites(game: Game, args: argparse.Namespace) -> list[Suite]:
    main = find_suite(game)
    presets = list({each.preset: each for each in game.benchmarks if each.preset}.values())
    if args.suite is not None:
        is_all = presets and args.suite.lower() == "presets"
        return presets if is_all else [find_suite(game, args.suite)]
    suites = [main]
    for suite in presets if args.update else []:
        with suppress(InputError):  # the page has no place for it
            Section.find(args.update, f"{game.name}-{suite.version}")
            suites.append(suite)
    return suites


def _board(
    args: argparse.Namespace, suite: Suite, agents: list[str], runner: MatchRunner
) -> list[arena.Scores]:
    """Best first. A built-in agent that was not asked for by name is left out if it cannot play."""
    board = []
    for agent in agents:
        try:
            board.append(scores_on(suite, runner, args.game, agent))
        except CannotPlayError as error:
            if args.agents:
                raise
            output.say(f"left out of {suite.version}: {error}")
    return sorted(board, key=lambda scores: -next(iter(scores.values())).mean)


def _note(title: str, most: int, games: int) -> str:
    if most < games:
        title, played = f"{title}, partial", f"the first {most:,} of its {games:,}"
    else:
        played = f"{games:,}"
    return f"Benchmark {title}: payoff a game over {played} games, with 95% intervals."


def _rows(board: list[arena.Scores]) -> list[dict[str, str]]:
    return [
        {"agent": next(iter(scores.values())).agent}
        | {track: str(score.payoff) for track, score in scores.items()}
        | _fallback_share(list(scores.values()))
        for scores in board
    ]


def _fallback_share(scores: list[arena.Score]) -> dict[str, str]:
    """A column, as a leaderboard has no note."""
    if "asked" not in scores[0].details:
        return {}
    asked, made = (sum(s.details[key].mean for s in scores) for key in ("asked", "fallbacks"))
    return {"moves by a fallback": f"{made / asked:.2%}"}
