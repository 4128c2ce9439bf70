"""The fixed benchmarks. A version never changes, so that numbers from any two papers compare."""

from dataclasses import dataclass, field
from typing import Any

from cardhall.agents.loading import label
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError, unknown
from cardhall.support.options import plain_key
from cardhall.train.arena.matches import score_against
from cardhall.train.arena.results import Scores
from cardhall.train.arena.schedule import Schedule
from cardhall.train.workers import Workers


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
    preset: str | None = None  # the rules of all its tracks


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


# A preset's benchmark is smaller, and is played only when it is named.
SUITES["big2"] += [
    Suite(
        f"{preset}-v1",
        games=4_000,
        seed=1_316_472_905,
        tracks={
            name: Track(against, {"preset": preset})
            for name, against in (
                ("expert", "expert-v1"),
                ("greedy", "greedy"),
                ("random", "random"),
            )
        },
        preset=preset,
    )
    for preset in ("charlesworth", "patwa", "hong-kong", "taiwan")
]


def find_suite(game: str | Game, version: str | None = None) -> Suite:
    """That version of a game's benchmark, a preset's newest, or the newest of the default rules."""
    name = find_game(game).name
    if name not in SUITES:
        raise InputError(f"{name} has no benchmark")
    versions = {suite.version: suite for suite in SUITES[name]}
    suites = {suite.preset: suite for suite in SUITES[name]} | versions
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
