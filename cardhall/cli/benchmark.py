"""`cardhall benchmark`: the fixed benchmarks, and the leaderboard that they fill."""

import argparse
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name

from cardhall.agents import Agent, descriptions, load
from cardhall.agents.agent import CannotPlayError
from cardhall.agents.foreign.functions import attribute_of, is_slow
from cardhall.agents.loading import names
from cardhall.cli import arguments, output
from cardhall.envs.core.registry import Game, Suite
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.tables import Table
from cardhall.train import arena
from cardhall.train.arena.matches import find_suite, scores_on
from cardhall.train.arena.runner import MAX_GAMES, MatchRunner
from cardhall.train.report.markdown import Section
from cardhall.train.workers import Workers

Row = dict[str, str]
_SLOW_GAMES = 200  # of each track, that a slow agent plays for a leaderboard


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("benchmark", help="score agents on the fixed benchmark")
    arguments.add_game(parser)
    parser.add_argument(
        "agents",
        nargs="*",
        metavar="AGENT",
        help=f"{arguments.AGENT_FORMS} (default: all built in; the slow ones only with --update)",
    )
    parser.add_argument(
        "--suite",
        metavar="VERSION",
        help="such as v1, a preset such as taiwan, or 'presets' for each of those (default: the "
        "newest of the default rules, and with --update also the presets that the page marks)",
    )
    exclusive = parser.add_mutually_exclusive_group()  # a leaderboard's number of games is fixed
    exclusive.add_argument(
        "--games", type=int, metavar="N", help="play only the first N, for a partial result"
    )
    exclusive.add_argument(
        "--update",
        type=Path,
        metavar="PAGE",
        help="rewrite the leaderboard in this Markdown file, or only the rows of the named agents",
    )
    arguments.add_resume(parser)
    arguments.add_workers(parser)
    arguments.add_formats(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    game = args.game
    most = MAX_GAMES if args.games is None else whole_number("--games", args.games, 1, MAX_GAMES)
    if args.update:  # a row must not change its meaning when `champion` does
        args.agents = [names(game).get(name.strip().lower(), name) for name in args.agents]
    suites = {f"{game.name}-{suite.version}": suite for suite in _suites(game, args)}
    sections = {title: Section.find(args.update, title) for title in suites if args.update}
    kept = {title: _rows_in(sections[title], suites[title]) for title in sections if args.agents}
    data, tables = [], dict[str, list[Row]]()
    # One runner for all, so that --resume keeps the agents and the suites that were finished.
    with (
        output.prints_to_stderr(),
        Workers(args.workers, args.ray) as workers,
        MatchRunner(workers=workers, progress=True, resume=args.resume) as runner,
    ):
        # A typo in the last name fails before any match is played.
        loaded = {name: load(game, name) for name in args.agents or descriptions(game)}
        for title, suite in suites.items():
            rows = tables[title] = []
            for name, scores in _scores(args, suite, loaded, runner, most):
                rows.append(_row(scores))
                if args.update and game.lower_bound and _is_affordable(loaded[name]):
                    options = {"seed": suite.seed, "workers": workers, "progress": True}
                    bound = resolve_name(game.lower_bound)(name, **options)
                    rows[-1]["exploitability"] = str(bound.payoff)
                data += [
                    {"benchmark": title, "track": track, "partial": score.games < suite.games}
                    | score.as_dict()
                    for track, score in scores.items()
                ]
    if not output.print_as_data(args, data):
        shown = (
            Table(_ranked(rows, suites[title], most), _note(title, most, suites[title].games))
            for title, rows in tables.items()
            if rows
        )
        print(*shown, sep="\n\n")
    for title, section in sections.items():
        if tables[title]:
            by_agent = {row["agent"]: row for row in kept.get(title, []) + tables[title]}
            section.replace(Table(_ranked([*by_agent.values()], suites[title], most)).markdown())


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


def _scores(
    args: argparse.Namespace, suite: Suite, agents: dict[str, Agent], runner: MatchRunner, most: int
) -> list[tuple[str, arena.Scores]]:
    """Best first. A built-in agent that was not asked for by name is left out if it cannot play."""
    board = []
    for name, agent in agents.items():
        runner.games = min(most, suite.games)
        if is_slow(agent) and args.update:
            runner.games = min(_SLOW_GAMES, suite.games)
            if suite.preset and args.suite is None:
                continue
        elif is_slow(agent) and not args.agents:
            continue
        try:
            board.append((name, scores_on(suite, runner, args.game, name)))
        except CannotPlayError as error:
            if args.agents:
                raise
            output.say(f"left out of {suite.version}: {error}")
    return sorted(board, key=lambda entry: -next(iter(entry[1].values())).mean)


def _is_affordable(agent: Agent) -> bool:
    """Whether a response may ask it for its strategy, as it must not a language model."""
    return not is_slow(agent) or attribute_of(agent.policy, "mix") is not None


def _note(title: str, most: int, games: int) -> str:
    if most < games:
        title, played = f"{title}, partial", f"the first {most:,} of its {games:,}"
    else:
        played = f"{games:,}"
    return f"Benchmark {title}: payoff per game over {played} games, with 95% intervals."


def _row(scores: arena.Scores) -> Row:
    first = next(iter(scores.values()))
    return (
        {"agent": first.agent, "games": f"{first.games:,}"}
        | {track: str(score.payoff) for track, score in scores.items()}
        | _fallback_share(list(scores.values()))
    )


def _rows_in(section: Section, suite: Suite) -> list[Row]:
    """Those that a page has already."""
    rows = section.rows()
    for row in rows:
        if missing := [name for name in ("agent", *suite.tracks) if name not in row]:
            raise InputError(f"the table {section.name} in {section.page} lacks {missing[0]!r}")
        try:
            _ranking_score(row, suite)
        except ValueError:
            raise InputError(f"{section.page} has no score for {brief(row['agent'])}") from None
    return [{"agent": "", "games": f"{suite.games:,}"} | row for row in rows]


def _ranked(rows: list[Row], suite: Suite, most: int) -> list[Row]:
    """Best first, with the number of games only if some agent played fewer than the rest would."""
    rows = sorted(rows, key=lambda row: -_ranking_score(row, suite))
    if most < MAX_GAMES or all(row["games"] == f"{suite.games:,}" for row in rows):
        return [{name: cell for name, cell in row.items() if name != "games"} for row in rows]
    return rows


def _ranking_score(row: Row, suite: Suite) -> float:
    return float(row[next(iter(suite.tracks))].partition(" ")[0])


def _fallback_share(scores: list[arena.Score]) -> dict[str, str]:
    """A column, as a leaderboard has no note."""
    if "asked" not in scores[0].details:
        return {}
    asked, made = (sum(s.details[key].mean for s in scores) for key in ("asked", "fallbacks"))
    return {"moves by a fallback": f"{made / asked:.2%}"}
