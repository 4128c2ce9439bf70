"""Measures the chosen parts, all by default, and rewrites their tables in the manual."""

import argparse
import importlib
import os
from pathlib import Path

PARTS = {
    "speed": "performance.md",
    "sb3": "performance.md",
    "ppo": "training.md",
    "self_play_env": "performance.md",
    "scale": "performance.md",
    "arena": "arena.md",
    "cluster": "cluster.md",
    "records": "performance.md",
    "puzzles": "language-models.md",
    "champion": "big2-champion.md",
    "review": "review.md",
}
DOCS = Path(__file__).parent.parent / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="may repeat")
    parts = parser.parse_args().only or PARTS
    # The numerical libraries read these when they load, so nothing is imported before.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    from benchmarks.timing import machine
    from cardhall.support.tables import Table
    from cardhall.train.report.markdown import Section

    for part in parts:
        for name, rows in importlib.import_module(f"benchmarks.{part}").measure().items():
            print(f"\n{Table(rows).markdown()}", flush=True)
            Section.find(DOCS / PARTS[part], name).replace(Table(rows).markdown())
    Section.find(DOCS / "performance.md", "machine").replace(machine())


if __name__ == "__main__":
    main()
