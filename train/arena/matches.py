"""One agent against a table of others, two against the same table, and all against all."""

import os
from collections.abc import Callable, Sequence
from itertools import permutations
from typing import Any

import numpy as np

from cardhall.agents.loading import label
from cardhall.envs.core.players import as_list, one_for_each
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError, listed
from cardhall.support.options import build
from cardhall.train.arena.duplicate import Contest
from cardhall.train.arena.entrants import distinct
from cardhall.train.arena.results import Comparison, Score, Tournament
from cardhall.train.arena.runs import Runs, difference, method_score
from cardhall.train.arena.schedule import Schedule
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
    with Schedule(
        games, precision, workers, ray, progress, record, deals, resume, reduce_variance
    ) as schedule:
        return score_against(schedule, find_game(game), agent, against, seed, rules)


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
    with Schedule(
        games, precision, workers, ray, progress, record, deals, resume, reduce_variance
    ) as schedule:
        return compare_against(schedule, find_game(game), agent, other, against, seed, rules)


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
    """`games` is for each cell of the cross table, and `precision` is about the ratings."""
    game, entrants = find_game(game), listed("agents", agents)
    if not 2 <= len(entrants) <= MAX_AGENTS:
        raise InputError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(entrants)}")
    in_force = rules_of(game, rules)
    names = _names(entrants)
    cells = list(permutations(range(len(entrants)), 2))
    pairings = tuple((row, *[column] * (in_force.players - 1)) for row, column in cells)

    def ratings(tally: Tally) -> dict[str, Estimate]:
        # The least-squares fit of payoff = own rating - opponents' rating, with a mean of zero.
        # It is a weighted sum of the cells, so the tally knows its interval.
        rows, columns = np.array(cells).T
        return {
            name: tally.payoff((1.0 * (rows == i) - (columns == i)) / (2 * len(names)))
            for i, name in enumerate(names)
        }

    with Schedule(
        games, precision, workers, ray, progress, record, deals, resume, reduce_variance
    ) as schedule:
        tally = schedule.play(
            "tournament",
            Contest(game, in_force, pairings, seed, names),
            entrants,
            lambda tally: max(rating.margin for rating in ratings(tally).values()),
        )
    scores = [tally.score([i], names[row], names[column]) for i, (row, column) in enumerate(cells)]
    best_first = sorted(ratings(tally).items(), key=lambda item: -item[1].mean)
    return Tournament(dict(best_first), scores)


def rules_of(game: Game, options: dict[str, Any]) -> Any:
    """From switches, which override a whole `Rules` under the key "rules"."""
    switches = {name: value for name, value in options.items() if name != "rules"}
    return build(game.engine.rules_type, switches, base=options.get("rules"), what="rule")


def score_against(
    schedule: Schedule, game: Game, agent: Any, against: Any, seed: int, rules: dict[str, Any]
) -> Score:
    _, (pairings,), score = _play(schedule, game, [agent], against, seed, rules)
    return score(agent, pairings)


def compare_against(
    schedule: Schedule,
    game: Game,
    agent: Any,
    other: Any,
    against: Any,
    seed: int,
    rules: dict[str, Any],
) -> Comparison:
    tally, (first, second), score = _play(schedule, game, [agent, other], against, seed, rules)
    return Comparison(score(agent, first), score(other, second), difference(tally, first, second))


def _play(
    schedule: Schedule, game: Game, sides: list[Any], against: Any, seed: int, rules: dict[str, Any]
) -> tuple[Tally, list[range], Callable[[Any, range], Score]]:
    """The tally, each side's pairings in it, and what makes a side's score from them."""
    in_force = rules_of(game, rules)
    opponents = as_list(against)
    scored: list[Any] = []
    pairings, contrast = [], []
    for side, sign in zip(sides, (1, -1), strict=False):
        runs = side.agents if isinstance(side, Runs) else [side]
        pairings.append(range(len(scored), len(scored) + len(runs)))
        contrast += [sign / len(runs)] * len(runs)
        scored += runs
    places = range(len(scored), len(scored) + len(opponents))  # among all the entrants
    seats = one_for_each("against", places, in_force.players - 1)
    entrants = [*scored, *opponents]
    # An opponent that fills several seats is still one agent, under one name.
    keys = [each if isinstance(each, str) else id(each) for each in opponents]
    different = dict(zip(keys, opponents, strict=True))
    names = _names([*scored, *different.values()])
    by_key = dict(zip(different, names[len(scored) :], strict=True))
    names = (*names[: len(scored)], *(by_key[key] for key in keys))
    tables = tuple((index, *seats) for index in range(len(scored)))
    name = ",".join(map(label, opponents))
    tally = schedule.play(
        f"against {name}",
        Contest(game, in_force, tables, seed, names),
        entrants,
        lambda tally: tally.payoff(np.array(contrast)).margin,
    )

    def score(side: Any, own: range) -> Score:
        if isinstance(side, Runs):
            return method_score(tally, own, side.name, name)
        return tally.score(own, label(side), name)

    return tally, pairings, score


def _names(entrants: Sequence[Any]) -> tuple[str, ...]:
    if any(isinstance(each, Runs) for each in entrants):
        raise InputError("Runs can be evaluated or compared, but cannot be an opponent")
    return distinct([label(each) for each in entrants])
