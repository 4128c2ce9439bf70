"""Memory, a second process, and start-up."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks import workloads
from benchmarks.timing import Tables, rate, spread
from cardhall.envs import Game, big2, big_small

GAMES, DECISIONS = 8192, 100_000_000
START_UP = """
import time, gymnasium, pettingzoo
started = time.perf_counter()
import cardhall
env = pettingzoo.make("aec", "{}")
env.reset()
env.step(int(env.last()[0]["action_mask"].argmax()))
print(time.perf_counter() - started)
"""


def measure() -> Tables:
    columns = {"Big2": _column(big2.GAME), "Big Small": _column(big_small.GAME)}
    rows = [
        {"measure": what} | {name: each[what] for name, each in columns.items()}
        for what in columns["Big2"]
    ]
    return {"scale": rows}


def _column(game: Game) -> dict[str, str]:
    code = START_UP.format(game.aec_id)
    start_ups = [float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7)]
    with TemporaryDirectory() as empty:
        environment = os.environ | {"NUMBA_CACHE_DIR": empty}
        cold = float(subprocess.check_output([sys.executable, "-c", code], env=environment))
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        early, late = pool.submit(_megabytes, game).result()
        totals = np.array([[sum(pool.map(_rate, [game] * n)) for n in (1, 2)] for _ in range(5)])
    return {
        "bytes that the engine holds for a game": f"{game.engine(GAMES).nbytes / GAMES:,.0f}",
        "resident MB after 10 and after 100 million decisions": f"{early:,.1f}, {late:,.1f}",
        "two processes against one": spread(totals[:, 1] / totals[:, 0]),
        "seconds for the import, a first reset and a first step": spread(np.array(start_ups)),
        "the same with nothing compiled yet": f"{cold:.1f}",
    }


def _rate(game: Game) -> float:
    return rate(workloads.engine(game, GAMES), seconds=2)


def _megabytes(game: Game) -> list[float]:
    step, decisions, sizes = workloads.engine(game, GAMES), 0, []
    for goal in (DECISIONS // 10, DECISIONS):
        while decisions < goal:
            decisions += step()
        sizes.append(psutil.Process().memory_info().rss / 1e6)
    return sizes
