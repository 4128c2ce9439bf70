"""`cardhall benchmark`: the fixed benchmark, and the leaderboard that it fills."""

import argparse
from pathlib import Path

from cardhall.agents import descriptions, load
from cardhall.cli import arguments, output
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.tables import Table
from cardhall.train import arena
from cardhall.train.arena.suites import find_suite
from cardhall.train.report.markdown import Section, markdown_table


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("benchmark", help="score agents on the fixed benchmark")
    arguments.add_game(parser)
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help=f"{arguments.AGENT_FORMS} (default: all built in but the slow ones)",
    )
    parser.add_argument("--suite", metavar="VERSION", help="such as v1 (default: the newest)")
    parser.add_argument(
        "--update", type=Path, metavar="PAGE", help="rewrite the leaderboard in this Markdown file"
    )
    arguments.add_workers(parser)
    arguments.add_formats(parser)
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    game, suite = find_game(given.game), find_suite(given.game, given.suite)
    title = f"{game.name}-{suite.version}"
    section = given.update and Section.find(given.update, title)
    agents = given.agents or [name for name in descriptions(game) if not _is_slow(game, name)]
    for agent in agents:
        load(game, agent)  # a slip in the last name should not wait for the others' games
    with arguments.workers_from(given) as workers:
        results = [
            arena.benchmark(game, agent, suite.version, workers=workers, progress=True)
            for agent in agents
        ]
    ranking = next(iter(suite.tracks))
    results.sort(key=lambda scores: -scores[ranking].mean)
    rows = [
        {"agent": scores[ranking].agent} | {track: str(s.payoff) for track, s in scores.items()}
        for scores in results
    ]
    data = [
        {"benchmark": title, "track": track} | score.as_dict()
        for scores in results
        for track, score in scores.items()
    ]
    if not output.print_as_data(given, data):
        note = f"Benchmark {title}: payoff a game over {suite.games:,} games, with 95% intervals."
        print(Table(rows, note))
    if section:
        section.replace(markdown_table(rows))


def _is_slow(game: Game, name: str) -> bool:
    return hasattr(load(game, name).policy, "games_at_once")
