"""Whether the arena's intervals are right, what its estimators gain, and what a match costs."""

import os
import subprocess
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.timing import Tables, one_core
from cardhall.agents import from_text
from cardhall.envs import big2
from cardhall.train import arena

TIMED_GAMES = 100_000
SHORT_MATCHES, SHORT_GAMES, LONG_GAMES = 200, 400, 1_000_000
LUCK_GAMES = 2000
REPLY_SECONDS, REPLIES_AT_ONCE, TEXT_GAMES = 0.2, 32, 128
BOT, PROGRAM_GAMES = Path(__file__).parents[1] / "examples/bot.c", 4000
PAIRINGS = [
    ("big2", "expert", "greedy"),
    ("big2", "lowest", "random"),
    ("big-small", "kelly", "bluffer"),
]


def measure() -> Tables:
    with one_core():
        return {
            "coverage": _coverage(),
            "variance": _variance(),
            "luck": _luck(),
            "luck coverage": _luck_coverage(),
            "replies": _replies(),
            "programs": _programs(),
            "cost": _cost(),
        }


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
    matches = f"{SHORT_MATCHES} matches of {SHORT_GAMES} games"
    figures = {
        f"greedy against lowest, {LONG_GAMES:,} games": str(truth.payoff),
        f"of {matches}, the intervals that hold it": str(covered),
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


def _luck() -> list[dict[str, str]]:
    rows = []
    for against in ("champion-v1", "expert-v1"):
        match = partial(arena.evaluate, "big-small", "champion-v1", against, seed=1, workers=1)
        match(4, reduce_variance=True)  # compiles
        started = time.process_time()
        plain = match(LUCK_GAMES)
        halfway = time.process_time()
        reduced = match(LUCK_GAMES, reduce_variance=True)
        cost = (time.process_time() - halfway) / (halfway - started)
        rows.append(
            {
                f"champion-v1 against, {LUCK_GAMES:,} games": against,
                "times fewer games": f"{(plain.stderr / reduced.stderr) ** 2:.1f}",
                "times the CPU per game": f"{cost:.1f}",
            }
        )
    return rows


def _luck_coverage() -> list[dict[str, str]]:
    """Between equal agents the true score is 0, and against another a long plain match tells it."""
    match = partial(arena.evaluate, "big-small", "champion-v1", workers=1)
    parts, deals = 100, 25
    rows = []
    for against in ("champion-v1", "expert-v1"):
        plain = None if against == "champion-v1" else match(against, 40_000, seed=2).payoff
        score = match(against, 2 * parts * deals, seed=3, reduce_variance=True)
        by_deal = score.deals.values["payoff_less_luck"].mean(axis=1).reshape(parts, deals)
        estimates = [arena.Estimate.of(each, np.arange(deals)) for each in by_deal]
        covered = sum(abs(e.mean - (plain.mean if plain else 0)) <= e.margin for e in estimates)
        rows.append(
            {
                "champion-v1 against": against,
                "true score": f"{plain} (40,000 plain games)" if plain else "0",
                f"reduced, {score.games:,} games": str(score.payoff),
                f"of {parts} parts, the intervals that hold it": str(covered),
            }
        )
    return rows


def _replies() -> list[dict[str, str]]:
    """One by one, a match would take at least the sum of its replies' times."""

    def ask(prompt: str) -> str:
        time.sleep(REPLY_SECONDS)
        return prompt.split("\n\n")[-2].splitlines()[2]  # its second legal move

    agent = from_text(ask, at_once=REPLIES_AT_ONCE)
    rows = []
    for game in ("big2", "big-small"):
        match = partial(arena.evaluate, game, agent, "expert-v1")
        match(1)  # compiles
        started = time.perf_counter()
        score = match(TEXT_GAMES)
        seconds = time.perf_counter() - started
        replies = round(score.details["asked"].mean * score.games)
        rows.append(
            {
                f"{TEXT_GAMES} games against expert-v1": game,
                "times as fast as one by one": f"{replies * REPLY_SECONDS / seconds:.1f}",
            }
        )
    return rows


def _programs() -> list[dict[str, str]]:
    """Whole matches, with the program's starts and its opponents. Forced turns do not count."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", "-O2", "-o", f"{folder}/bot", BOT], check=True)
        for game in ("big2", "big-small"):
            match = partial(arena.evaluate, game, f"run:{folder}/bot", "random", workers=1)
            match(1)  # compiles
            started = sum(os.times()[:4])  # CPU time, with that of the program
            score = match(PROGRAM_GAMES)
            seconds = sum(os.times()[:4]) - started
            rate = score.details["asked"].mean * score.games / seconds
            title = f"{PROGRAM_GAMES:,} games of the C example against random"
            rows.append({title: game, "its decisions per CPU second": f"{round(rate, -2):,.0f}"})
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
