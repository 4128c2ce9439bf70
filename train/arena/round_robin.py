"""Every agent against a table of each other, on the same deals, and ratings from the results."""

import os
from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from cardhall.agents.loading import label
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError, listed
from cardhall.train.arena.duplicate import Contest
from cardhall.train.arena.matches import score_of
from cardhall.train.arena.results import Estimate, Tournament
from cardhall.train.arena.schedule import Schedule
from cardhall.train.arena.tally import Tally
from cardhall.train.workers import Workers

MAX_AGENTS = 32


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
    **rules: Any,
) -> Tournament:
    """`games` is for each cell of the cross table, and `precision` is about the ratings."""
    game, entrants = find_game(game), listed("agents", agents)
    if not 2 <= len(entrants) <= MAX_AGENTS:
        raise InputError(f"a tournament takes 2 to {MAX_AGENTS} agents, not {len(entrants)}")
    in_force, names = game.rules(**rules), _distinct([label(each) for each in entrants])
    cells = list(permutations(range(len(entrants)), 2))
    pairings = tuple((row, *[column] * (in_force.players - 1)) for row, column in cells)

    def ratings(tally: Tally) -> dict[str, Estimate]:
        # The least-squares fit of payoff = own rating - opponents' rating, with a mean of zero.
        # It is a weighted sum of the cells, so the tally knows its interval.
        rows, columns = np.array(cells).T
        return {
            name: tally.estimate("payoff", (1.0 * (rows == i) - (columns == i)) / (2 * len(names)))
            for i, name in enumerate(names)
        }

    tally = Schedule(games, precision, workers, ray, progress, record).play(
        "tournament",
        Contest(game, in_force, pairings, seed),
        entrants,
        lambda tally: max(rating.margin for rating in ratings(tally).values()),
    )
    scores = [
        score_of(tally, i, names[row], names[column]) for i, (row, column) in enumerate(cells)
    ]
    best_first = sorted(ratings(tally).items(), key=lambda item: -item[1].mean)
    return Tournament(dict(best_first), scores)


def _distinct(names: list[str]) -> list[str]:
    return [name if names.count(name) == 1 else f"{name}#{i + 1}" for i, name in enumerate(names)]
