"""Times Big Small's solver and champion: `python benchmarks/big_small_solver.py`."""

import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from cardhall import agents
from cardhall.agents.big_small.solver import solve, solve_matrix_game
from cardhall.envs.big_small import Engine, Position, View
from cardhall.envs.big_small.position import position_from
from cardhall.support.json_lines import read_objects
from cardhall.train.arena import evaluate

CASES = Path(__file__).parents[1] / "tests" / "cases" / "big_small_values.jsonl"
# The slowest moves: the first round whose payoffs are solved, with both stacks near their limits.
RICH = {
    18: Position([[0, 3, 6, 10], [0, 5, 10]], [[2, 7], [4]], [3000, 3000], 0, 3),
    10: Position(
        [[0, 1, 3, 5, 6, 7, 9, 10], [0, 2, 3, 5, 6, 8, 10]],
        [[2, 3, 4, 6, 7, 8], [2, 4, 5, 6, 8]],
        [170, 180],
        0,
        3,
    ),
}


def seconds(job: Callable[[], object]) -> float:
    start = time.process_time()
    job()
    return time.process_time() - start


def matrix_games() -> None:
    games = np.random.default_rng(0).uniform(-1, 1, (200, 11, 62))
    solve_matrix_game(games[0])
    ours = seconds(lambda: [solve_matrix_game(game) for game in games])
    scipy = seconds(lambda: [linprog(-np.ones(62), game + 2, np.ones(11)) for game in games])
    print(f"an 11 x 62 matrix game: {ours / 200 * 1e6:.0f} us; SciPy {scipy / 200 * 1e6:.0f} us")


def exact_positions() -> None:
    cases = [position_from(entry.fields) for entry in read_objects(CASES)]
    solve(cases[0])
    print(f"{len(cases)} known values: {seconds(lambda: list(map(solve, cases))):.2f} s")
    large = Position([range(5)] * 2, [range(1, 4)] * 2, [13, 13], 0, 6)
    print(f"3 dealer cards and 13 chips, near the limit: {seconds(partial(solve, large)):.1f} s")


def moves(rounds: int) -> None:
    champion, times = agents.load("big-small", "champion", seed=0), []

    def timed(view: View) -> float:
        return 1000 * seconds(partial(champion.choose, view))

    engine = Engine(seed=0, rounds=rounds, auto_reset=True)
    for _ in range(1000):
        move = champion.choose(view := engine.view())  # untimed, so nothing is still to load
        times.append(timed(view))
        engine.step(move)
    engine.reset(0, {"position": RICH[rounds]})
    print(
        f"a move in {rounds} rounds: median {np.median(times):.1f} ms, slowest of 1,000 "
        f"{max(times):.1f} ms, at huge stacks {timed(engine.view()):.0f} ms"
    )


def match() -> None:
    job = partial(evaluate, "big-small", "champion", "expert", 20_000, workers=1)
    print(f"20,000 games against expert on one core: {seconds(job):.0f} s")


if __name__ == "__main__":
    matrix_games()
    exact_positions()
    moves(18)
    moves(10)
    match()
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
