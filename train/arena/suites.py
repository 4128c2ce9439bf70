"""The fixed benchmarks. A version never changes, so that numbers from any two papers compare."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from cardhall.agents.loading import label
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError, unknown
from cardhall.train.arena.matches import evaluate
from cardhall.train.arena.results import Scores
from cardhall.train.workers.pool import Workers, using


@dataclass(frozen=True)
class Track:
    against: str
    rules: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Suite:
    version: str
    games: int  # for each track
    seed: int
    tracks: dict[str, Track]  # the first one ranks the leaderboard


# By game, oldest first.
SUITES = {
    "big2": [
        Suite(
            "v1",
            games=24_000,
            seed=2_052_018_878,
            tracks={
                "expert": Track("expert-v1"),
                "greedy": Track("greedy"),
                "lowest": Track("lowest"),
                "random": Track("random"),
                "expert, 3 players": Track("expert-v1", {"players": 3}),
                "expert, 2 players": Track("expert-v1", {"players": 2}),
                "expert, winner paid": Track("expert-v1", {"payment": "winner"}),
                "random, winner paid": Track("random", {"payment": "winner"}),
            },
        )
    ],
    "big-small": [
        Suite(
            "v1",
            games=20_000,
            seed=1_809_012_384,
            tracks={
                "expert": Track("expert-v1"),
                "shield": Track("shield-v1"),
                "bluffer": Track("bluffer-v1"),
                "kelly": Track("kelly-v1"),
                "counter": Track("counter"),
                "random": Track("random"),
                "expert, quick": Track("expert-v1", {"rounds": 10}),
            },
        )
    ],
}


def find_suite(game: str | Game, version: str | None = None) -> Suite:
    """That version of a game's benchmark, or its newest."""
    name = find_game(game).name
    if name not in SUITES:
        raise InputError(f"{name} has no benchmark")
    suites = {suite.version: suite for suite in SUITES[name]}
    if version is not None and version.lower() not in suites:
        raise unknown("benchmark version", version, suites)
    return SUITES[name][-1] if version is None else suites[version.lower()]


def benchmark(
    game: str | Game,
    agent: Any,
    version: str | None = None,
    *,
    games: int | None = None,
    workers: int | Workers | None = None,
    ray: str | None = None,
    progress: bool = False,
) -> Scores:
    """An agent's score on each track of the game's benchmark.

    `games` plays only that many a track, for a quick look that is no benchmark figure.
    """
    suite = find_suite(game, version)
    games = suite.games if games is None else games
    with using(workers, ray) as kept:
        play = partial(evaluate, game, agent, workers=kept, progress=progress)
        scores = {
            name: play(track.against, games, suite.seed, **track.rules)
            for name, track in suite.tracks.items()
        }
    return Scores(f"{label(agent)} on the benchmark {find_game(game).name}-{suite.version}", scores)
