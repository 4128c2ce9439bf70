"""How quickly records replay, in how much memory, and how soon advice comes."""

import os
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import Tables, one_core, spread
from cardhall.train import arena

FEW, MANY = 10_000, 100_000
ADVICE = {
    "big2": "--hand 3D 4D 5D 6D 7D 8D 9C 9H JD JS KD AC 2S",
    "big-small": "--role bettor --dealer-card 5",
}
# A child's peak memory counts its parent's, so it is started from a bare interpreter.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure() -> Tables:
    with TemporaryDirectory() as folder, one_core():
        few, many = Path(folder, "few.jsonl"), Path(folder, "many.jsonl")
        arena.evaluate("big2", "random", "random", MANY, record=many, workers=1)
        with many.open() as lines:
            few.write_text("".join(islice(lines, FEW)))
        (_, small), (seconds, large) = (_run("replay", path, "--json") for path in (few, many))
        figures = {
            f"games per second, replaying {MANY:,} random games of Big2": f"{MANY / seconds:,.0f}",
            f"peak MB for {FEW:,} of them, and for all": f"{small:,.0f}, {large:,.0f}",
        }
        for game, flags in ADVICE.items():
            times = [_run("advise", game, *flags.split())[0] for _ in range(6)]
            figures[f"seconds to advise on an opening of {game}"] = spread(np.array(times[1:]))
    return {"records": [{"measure": what, "result": result} for what, result in figures.items()]}


def _run(*arguments: str | os.PathLike[str]) -> tuple[float, float]:
    """A command's seconds, and its peak memory in MB."""
    started = time.perf_counter()
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "cardhall", *arguments]
    peak = int(subprocess.check_output(command))
    return time.perf_counter() - started, peak / (1e6 if sys.platform == "darwin" else 1e3)
