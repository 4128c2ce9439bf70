"""One agent against a table of others, and two agents against the same table."""

import os
from typing import Any

import numpy as np

from cardhall.agents.loading import label
from cardhall.envs.core.players import as_list, one_for_each
from cardhall.envs.core.registry import Game, find_game
from cardhall.train.arena.duplicate import Contest
from cardhall.train.arena.results import Comparison, Score
from cardhall.train.arena.schedule import Schedule
from cardhall.train.arena.tally import Tally
from cardhall.train.workers import Workers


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
    **rules: Any,
) -> Score:
    """Score `agent` against one agent in all the other seats, or a list with one for each.

    Agents are anything that `cardhall.agents.load` takes. `games` is rounded up to whole deals.
    With `precision`, play stops once the 95% interval is that narrow either way.
    `workers` processes play, on the Ray cluster at `ray` if that is given. Pass a `Workers` to keep
    them for several matches.
    """
    schedule = Schedule(games, precision, workers, ray, progress, record)
    tally, opponents = _play(find_game(game), [agent], against, seed, schedule, rules, [1.0])
    return score_of(tally, 0, label(agent), opponents)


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
    **rules: Any,
) -> Comparison:
    """How much more `agent` wins than `other` from the same opponents on the same deals."""
    schedule, contrast = Schedule(games, precision, workers, ray, progress, record), [1.0, -1.0]
    tally, opponents = _play(
        find_game(game), [agent, other], against, seed, schedule, rules, contrast
    )
    first, second = (
        score_of(tally, index, label(each), opponents) for index, each in enumerate((agent, other))
    )
    return Comparison(first, second, tally.estimate("payoff", np.array(contrast)))


def score_of(tally: Tally, pairing: int, agent: str, against: str) -> Score:
    only = (np.arange(tally.sums.shape[1]) == pairing).astype(np.float64)
    estimates = {name: tally.estimate(name, only) for name in tally.statistics}
    payoff, win, square = estimates.pop("payoff"), estimates.pop("win"), estimates.pop("square")
    game_variance = square.mean - payoff.mean**2
    return Score(agent, against, tally.games, payoff, win, estimates, game_variance)


def _play(
    game: Game,
    scored: list[Any],
    against: Any,
    seed: int,
    schedule: Schedule,
    switches: dict[str, Any],
    contrast: list[float],
) -> tuple[Tally, str]:
    rules, opponents = game.rules(**switches), as_list(against)
    places = range(len(scored), len(scored) + len(opponents))  # among all the entrants
    seats = one_for_each("against", places, rules.players - 1)
    contest = Contest(game, rules, tuple((index, *seats) for index in range(len(scored))), seed)
    name = ",".join(map(label, opponents))
    tally = schedule.play(
        f"against {name}",
        contest,
        [*scored, *opponents],
        lambda tally: tally.estimate("payoff", np.array(contrast)).margin,
    )
    return tally, name
