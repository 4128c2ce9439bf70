"""Measures the chosen parts, all by default, and rewrites their published tables."""

import argparse
import importlib
import os
from pathlib import Path

PARTS = ("speed", "sb3", "ppo", "self_play_env", "scale", "arena", "cluster", "records")
PARTS += ("puzzles", "champion", "review")
DOCS = Path(__file__).parent.parent / "docs"
MEASUREMENTS = Path(__file__).with_name("README.md")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="may repeat")
    parts = parser.parse_args().only or PARTS
    # The numerical libraries read these when they load, so nothing is imported before.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    from benchmarks.timing import machine, processor
    from cardhall.support.tables import Table

    for part in parts:
        for name, rows in importlib.import_module(f"benchmarks.{part}").measure().items():
            print(f"\n{Table(rows).markdown()}", flush=True)
            publish(name, Table(rows).markdown())
        publish(f"only {part}", f"`python -m benchmarks --only {part}`, on {processor()}.")
    if "speed" in parts:
        publish("machine", machine())


def publish(name: str, text: str) -> None:
    """Into the page that has a section of that name."""
    from cardhall.train.report.markdown import Section

    pages = [MEASUREMENTS, *DOCS.glob("*.md")]
    marked = (each for each in pages if f"<!-- {name} -->" in each.read_text("utf-8"))
    Section.find(next(marked, MEASUREMENTS), name).replace(text)


if __name__ == "__main__":
    main()
