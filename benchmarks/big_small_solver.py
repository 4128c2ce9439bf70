"""Times Big Small's solver and champion: `python benchmarks/big_small_solver.py`."""

import resource
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from cardhall import agents
from cardhall.agents.big_small.solver import solve, solve_matrix_game
from cardhall.envs.big_small import Engine, Position
from cardhall.envs.big_small.position import position_from
from cardhall.support.json_lines import read_objects

CASES = Path(__file__).parents[1] / "tests" / "cases" / "big_small_values.jsonl"
WARM_UP, MOVES = 40, 500
# A round whose payoffs all champions solve, with both stacks near their limits.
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
    rng = np.random.default_rng(0)
    for rounds, chips, count in ((6, 40, 10), (7, 10, 4)):
        times = [seconds(partial(solve, dealt(rounds, chips, rng))) for _ in range(count)]
        print(
            f"{count} positions with {rounds} rounds left and {chips} chips each: "
            f"median {np.median(times):.1f} s, slowest {max(times):.1f} s"
        )


def dealt(rounds: int, chips: int, rng: np.random.Generator) -> Position:
    """An endgame whose hands have kept their 0 and 10, so that the fewest bets are sure."""
    contests = (rounds + 1) // 2, rounds // 2
    hands, decks = ([rng.permutation(9)[:count] + 1 for count in contests] for _ in range(2))
    return Position([[0, *hand, 10] for hand in hands], decks, [chips, chips], 0, rounds)


def moves(name: str, rounds: int) -> None:
    """Against the first champion, since against itself a later one reuses the other seat's work."""
    champion, rival = (agents.load("big-small", each, seed=0) for each in (name, "champion-v1"))
    engine = Engine(seed=0, rounds=rounds, auto_reset=True)

    def timed() -> float:
        return 1000 * seconds(lambda: engine.step(champion.choose(engine.view())))

    times = []
    while len(times) < WARM_UP + MOVES:
        if engine.seat[0] == 0:
            times.append(timed())
        else:
            engine.step(rival.choose(engine.view()))
    times = times[WARM_UP:]
    engine.reset(0, {"position": RICH[rounds]})
    print(
        f"{name}, a move in {rounds} rounds: median {np.median(times):.1f} ms, mean "
        f"{np.mean(times):.1f}, slowest of {MOVES} {max(times):.0f}, at huge stacks {timed():.0f}"
    )


if __name__ == "__main__":
    matrix_games()
    exact_positions()
    for champion_name, length in product(("champion-v1", "champion-v2", "champion-v3"), RICH):
        moves(champion_name, length)
    print(f"peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")
