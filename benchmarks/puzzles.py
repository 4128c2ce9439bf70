"""How long one core takes to make puzzles."""

import json
import time

from benchmarks.timing import Tables, one_core
from cardhall.train import puzzles

_COUNTS = {"big2": 10_000, "big-small": 500}


def measure() -> Tables:
    rows = []
    with one_core():
        for game, count in _COUNTS.items():
            next(puzzles.generate(game, 1, seed=1))  # loads the compiled code
            started, size, exact = time.process_time(), 0, 0
            for puzzle in puzzles.generate(game, count):
                size += len(json.dumps(puzzle)) + 1
                exact += puzzle["exact"]
            rows.append(
                {
                    "game": game,
                    "puzzles": f"{count:,}",
                    "CPU seconds": f"{time.process_time() - started:.0f}",
                    "MB": f"{size / 1e6:.1f}",
                    "exact": f"{exact / count:.0%}",
                }
            )
    return {"puzzle-speed": rows}
