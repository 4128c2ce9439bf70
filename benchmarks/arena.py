"""Whether the arena's intervals are right, what duplicate deals gain, and what a match costs."""

import time
import tracemalloc
from collections.abc import Callable

import numpy as np

from benchmarks.timing import Tables, one_core
from cardhall.envs import big2
from cardhall.train import arena

TIMED_GAMES = 100_000
SHORT_MATCHES, SHORT_GAMES, LONG_GAMES = 200, 400, 1_000_000
PAIRINGS = [
    ("big2", "greedy", "lowest"),
    ("big2", "expert", "lowest"),
    ("big2", "expert", "greedy"),
    ("big2", "lowest", "random"),
    ("big-small", "kelly", "bluffer"),
    ("big-small", "expert", "shield"),
]


def measure() -> Tables:
    with one_core():
        return {"coverage": _coverage(), "variance": _variance(), "cost": _cost()}


def _coverage() -> list[dict[str, str]]:
    def match(games: int, seed: int) -> arena.Score:
        return arena.evaluate("big2", "greedy", "lowest", games, seed, workers=1)

    def traced(games: int) -> tuple[arena.Score, float]:
        tracemalloc.start()
        score, (_, peak) = match(games, seed=0), tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return score, peak / 1e6

    match(SHORT_GAMES, seed=0)  # builds the tables, which are no part of a match
    (_, short_peak), (truth, long_peak) = traced(TIMED_GAMES), traced(LONG_GAMES)
    memory = f"{short_peak:.1f}, {long_peak:.1f}"
    intervals = [match(SHORT_GAMES, seed).interval for seed in range(1, SHORT_MATCHES + 1)]
    covered = sum(low <= truth.mean <= high for low, high in intervals)
    figures = {
        f"greedy against lowest, {LONG_GAMES:,} games": str(truth.payoff),
        f"of {SHORT_MATCHES} matches of {SHORT_GAMES} games, those that cover it": str(covered),
        f"peak MB allocated in a match of {TIMED_GAMES:,} games, and of {LONG_GAMES:,}": memory,
    }
    return [{"measure": what, "result": result} for what, result in figures.items()]


def _variance() -> list[dict[str, str]]:
    rows = []
    for game, agent, against in PAIRINGS:
        removed = arena.evaluate(game, agent, against, 40_000, workers=1).variance_removed
        rows.append(
            {
                "game": game,
                "match": f"{agent} against {against}",
                "variance removed": f"{round(100 * removed)}%",
            }
        )
    return rows


def _cost() -> list[dict[str, str]]:
    def among(name: str) -> float:
        return _seconds(lambda: arena.evaluate("big2", name, name, TIMED_GAMES, workers=1))

    bare, lowest, expert = _seconds(_bare_random_games), among("lowest"), among("expert")
    figures = [
        ("random moves on the bare engine", bare, ""),
        ("the arena, among lowest", lowest, f"{lowest / bare:.1f} x the bare engine"),
        ("the arena, among expert", expert, f"{expert / lowest:.1f} x among lowest"),
    ]
    title = f"{TIMED_GAMES:,} games of Big2"
    return [
        {title: what, "seconds": f"{each:.1f}", "ratio": ratio} for what, each, ratio in figures
    ]


def _bare_random_games() -> None:
    """The engine at its quickest: no observations, and a batch that is always full."""
    engine, rng, ended = big2.Engine(16_384, seed=0, auto_reset=True), np.random.default_rng(0), 0
    while ended < TIMED_GAMES:
        ended += len(engine.step(engine.view(history=False).legal.sample(rng)).games)


def _seconds(job: Callable[[], object]) -> float:
    started = time.perf_counter()
    job()
    return time.perf_counter() - started
