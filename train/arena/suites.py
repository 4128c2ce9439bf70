"""Scores an agent on a game's fixed benchmark."""

from typing import Any

from cardhall.agents.loading import label
from cardhall.envs.core.registry import Game, Suite, find_game
from cardhall.support.errors import InputError, unknown
from cardhall.support.options import plain_key
from cardhall.train.arena.matches import score_against
from cardhall.train.arena.results import Scores
from cardhall.train.arena.schedule import Schedule
from cardhall.train.workers import Workers


def find_suite(game: str | Game, version: str | None = None) -> Suite:
    """That version of a game's benchmark, a preset's newest, or the newest of the default rules."""
    game = find_game(game)
    if not game.benchmarks:
        raise InputError(f"{game.name} has no benchmark")
    versions = {suite.version: suite for suite in game.benchmarks}
    suites = {suite.preset: suite for suite in game.benchmarks} | versions
    key = None if version is None else plain_key(version).replace("_", "-")
    if key not in suites:
        raise unknown("benchmark version", version, versions)
    return suites[key]


def benchmark(
    game: str | Game,
    agent: Any,
    version: str | None = None,
    *,
    games: int | None = None,
    workers: int | Workers | None = None,
    ray: str | None = None,
    progress: bool = False,
    resume: bool = False,
) -> Scores:
    """An agent's score on each track of the game's benchmark, or of a preset's, such as "taiwan".

    `games` plays only that many a track, for a quick look that is no benchmark figure.
    """
    game, suite = find_game(game), find_suite(game, version)
    games = suite.games if games is None else games
    with Schedule(games, None, workers, ray, progress, resume=resume) as schedule:
        return scores_on(suite, schedule, game, agent)


def scores_on(suite: Suite, schedule: Schedule, game: Game, agent: Any) -> Scores:
    scores = {
        name: score_against(schedule, game, agent, track.against, suite.seed, track.rules)
        for name, track in suite.tracks.items()
    }
    return Scores(f"{label(agent)} on the benchmark {game.name}-{suite.version}", scores)
