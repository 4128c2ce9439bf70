"""One agent against others, two against the same, all against all, and the fixed benchmarks."""

import os
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from cardhall.envs.core.players import as_list, one_for_each
from cardhall.envs.core.registry import Game, Suite, find_game
from cardhall.support.errors import InputError, listed, unknown
from cardhall.support.options import plain_key
from cardhall.train.arena.agents import ArenaAgent, distinct
from cardhall.train.arena.duplicate import Match
from cardhall.train.arena.results import Comparison, Score, Scores, Tournament
from cardhall.train.arena.runner import MatchRunner
from cardhall.train.arena.runs import Runs, difference, method_score
from cardhall.train.arena.tally import Tally
from cardhall.train.report.estimate import Estimate
from cardhall.train.workers import Workers

MAX_AGENTS = 32


def evaluate(
    game: str | Game,
    agent: Any,
    against: Any,
    games: int | None = None,
    seed: int = 0,
    *,
    precision: float | None = None,
    workers: int | Workers | None = None,
    ray: str | None = None,
    progress: bool = False,
    record: str | os.PathLike[str] | None = None,
    deals: str | os.PathLike[str] | None = None,
    resume: bool = False,
    reduce_variance: Any = False,
    **rules: Any,
) -> Score:
    """Score `agent` against one agent in all the other seats, or a list with one for each.

    Agents are anything that `cardhall.agents.load` takes, and `agent` may also be `Runs`. `games`
    is rounded up to whole deals. With `precision`, play stops once the 95% interval is that narrow
    either way. `workers` processes play, on the Ray cluster at `ray` if that is given; pass a
    `Workers` to keep them for several matches. `deals` is a CSV file to write, with a row for each
    game. `resume` carries on with the same match where it stopped. `reduce_variance` takes the luck
    out of Big Small. The rest are switches of the rules, and `rules=` takes a whole `Rules`.
    """
    with MatchRunner(
        games, precision, workers, ray, progress, record, deals, resume, reduce_variance
    ) as runner:
        score: Score = play_against(runner, find_game(game), [agent], against, seed, rules)
    return score


def compare(
    game: str | Game,
    agent: Any,
    other: Any,
    against: Any,
    games: int | None = None,
    seed: int = 0,
    *,
    precision: float | None = None,
    workers: int | Workers | None = None,
    ray: str | None = None,
    progress: bool = False,
    record: str | os.PathLike[str] | None = None,
    deals: str | os.PathLike[str] | None = None,
    resume: bool = False,
    reduce_variance: Any = False,
    **rules: Any,
) -> Comparison:
    """How much more `agent` wins than `other` from the same opponents on the same deals."""
    with MatchRunner(
        games, precision, workers, ray, progress, record, deals, resume, reduce_variance
    ) as runner:
        both: Comparison = play_against(
            runner, find_game(game), [agent, other], against, seed, rules
        )
    return both


def tournament(
    game: str | Game,
    agents: Sequence[Any],
    games: int | None = None,
    seed: int = 0,
    *,
    precision: float | None = None,
    workers: int | Workers | None = None,
    ray: str | None = None,
    progress: bool = False,
    record: str | os.PathLike[str] | None = None,
    deals: str | os.PathLike[str] | None = None,
    resume: bool = False,
    reduce_variance: Any = False,
    **rules: Any,
) -> Tournament:
    """`games` is for each cell of the cross table, and `precision` is about the ratings.

    An agent that fails is withdrawn, and the others' table is as if it had never entered.
    """
    with MatchRunner(
        games, precision, workers, ray, progress, record, deals, resume, reduce_variance
    ) as runner:
        return play_tournament(runner, find_game(game), listed("agents", agents), seed, rules)


def play_tournament(
    runner: MatchRunner, game: Game, given: Sequence[Any], seed: int, rules: dict[str, Any]
) -> Tournament:
    if not 2 <= len(given) <= MAX_AGENTS:
        raise InputError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(given)}")
    in_force = game.rules(**rules)
    agents = _load(runner, game, in_force, given)
    names = distinct([each.agent.name for each in agents])
    cells = list(permutations(range(len(agents)), 2))
    pairings = tuple((row, *[column] * (in_force.players - 1)) for row, column in cells)

    def ratings(tally: Tally) -> dict[str, Estimate]:
        # The least-squares fit of payoff = own rating - opponents' rating, with a mean of zero.
        # It is a weighted sum of the cells, so the tally knows its interval.
        rows, columns = np.array(cells).T
        left = [index for index in range(len(names)) if index not in tally.withdrawn]
        weights = np.isin(range(len(cells)), tally.pairings) / (2 * len(left))
        return {
            names[i]: tally.payoff((1.0 * (rows == i) - (columns == i)) * weights) for i in left
        }

    tally = runner.play(
        "tournament",
        Match(game, in_force, pairings, seed, names),
        agents,
        lambda tally: max(rating.margin for rating in ratings(tally).values()),
        is_tournament=True,
    )
    scores = [tally.score([i], *(names[each] for each in cells[i])) for i in tally.pairings]
    best_first = sorted(ratings(tally).items(), key=lambda item: -item[1].mean)
    withdrawn = {names[agent]: reason for agent, reason in tally.withdrawn.items()}
    return Tournament(dict(best_first), scores, withdrawn)


def play_against(
    runner: MatchRunner,
    game: Game,
    sides: list[Any],
    against: Any,
    seed: int,
    rules: dict[str, Any],
) -> Any:
    """The `Score` of one side, or the `Comparison` of two. A side is an agent or `Runs`."""
    in_force = game.rules(**rules)
    opponents = as_list(against)
    scored: list[Any] = []
    pairings, contrast = [], []
    for side, sign in zip(sides, (1, -1), strict=False):
        runs = side.agents if isinstance(side, Runs) else [side]
        pairings.append(range(len(scored), len(scored) + len(runs)))
        contrast += [sign / len(runs)] * len(runs)
        scored += runs
    places = range(len(scored), len(scored) + len(opponents))  # among all the agents
    seats = one_for_each("against", places, in_force.players - 1)
    agents = _load(runner, game, in_force, [*scored, *opponents])
    labels = [each.agent.name for each in agents]
    # An opponent that fills several seats is still one agent, under one name.
    keys = [each if isinstance(each, str) else id(each) for each in opponents]
    different = dict(zip(keys, labels[len(scored) :], strict=True))
    names = distinct([*labels[: len(scored)], *different.values()])
    by_key = dict(zip(different, names[len(scored) :], strict=True))
    names = (*names[: len(scored)], *(by_key[key] for key in keys))
    lineups = tuple((index, *seats) for index in range(len(scored)))
    name = ",".join(labels[len(scored) :])
    tally = runner.play(
        f"against {name}",
        Match(game, in_force, lineups, seed, names),
        agents,
        lambda tally: tally.payoff(np.array(contrast)).margin,
    )

    scores = [
        method_score(tally, own, side.name, name)
        if isinstance(side, Runs)
        else tally.score(own, labels[own[0]], name)
        for side, own in zip(sides, pairings, strict=True)
    ]
    if len(sides) == 1:
        return scores[0]
    return Comparison(scores[0], scores[1], difference(tally, *pairings))


def _load(runner: MatchRunner, game: Game, rules: Any, given: Sequence[Any]) -> list[ArenaAgent]:
    if any(isinstance(each, Runs) for each in given):
        raise InputError("Runs can be evaluated or compared, but cannot be an opponent")
    return runner.load(game, rules, given)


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
    """An agent's score in each match of the game's benchmark, or of a preset's, such as "taiwan".

    `games` plays only that many in each, for a quick look that is no benchmark figure.
    """
    game, suite = find_game(game), find_suite(game, version)
    games = suite.games if games is None else games
    with MatchRunner(games, None, workers, ray, progress, resume=resume) as runner:
        return scores_on(suite, runner, game, agent)


def scores_on(suite: Suite, runner: MatchRunner, game: Game, agent: Any) -> Scores:
    scores = {
        name: play_against(runner, game, [agent], track.against, suite.seed, track.rules)
        for name, track in suite.tracks.items()
    }
    name = next(iter(scores.values())).agent
    part = " (partial)" if runner.games and runner.games < suite.games else ""
    return Scores(f"{name} on the benchmark {game.name}-{suite.version}{part}", scores)
