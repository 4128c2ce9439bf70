"""Self-play's experiments: one setting changed at a time, head to head at equal CPU time.

python -m benchmarks.self_play runs/experiments
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from cardhall.train import arena, self_play
from cardhall.train.workers import Workers

SEEDS, CORE_MINUTES, GAMES = (1, 2, 3), 1.5, 8000
BASE = {"width": 256, "history": True, "guess": 0.3, "pool": 0.2}
CHANGES = {
    "base": {},
    "no history": {"history": False},
    "no guess": {"guess": 0},
    "width 128": {"width": 128},
    "width 384": {"width": 384},
    "no pool": {"pool": 0},
    "pool 0.5": {"pool": 0.5},
}
ONE_CORE = {"threads": 1, "workers": 1, "games": 1024, "batches": 1}


def folder(root: Path, name: str, seed: int) -> Path:
    return root / f"{name.replace(' ', '-')}-{seed}"


def train(root: Path, seed: int, name: str) -> Path:
    out = folder(root, name, seed)
    if out.exists():
        return self_play.resume(out)
    chosen = BASE | CHANGES[name] | ONE_CORE | {"checks": 1, "check_games": 8}
    settings = self_play.Settings("big2", seed=seed, core_minutes=CORE_MINUTES, **chosen)
    return self_play.train(settings, out)


def scores(root: Path, name: str, against: str | None) -> list[arena.Score]:
    """For each seed, against three of the base from that seed, or three of `against`."""
    return [
        arena.evaluate(
            "big2",
            folder(root, name, seed),
            against or folder(root, "base", seed),
            GAMES,
            50 + seed,
        )
        for seed in SEEDS
    ]


def summary(found: list[arena.Score]) -> str:
    each = ", ".join(f"{score.mean:+.2f}" for score in found)
    widest = max(score.payoff.margin for score in found)
    return f"**{np.mean([score.mean for score in found]):+.2f}** ({each}; ± {widest:.2f})"


def main(root: Path) -> None:
    # A seed's runs go side by side, so that a busy machine slows them all alike.
    with Workers(len(CHANGES)) as workers:
        for seed in SEEDS:
            list(workers.map(partial(train, root, seed), CHANGES))
    print("| run | against the base | against `expert` |\n|---|---|---|")
    for name in CHANGES:
        head_to_head = summary(scores(root, name, None)) if CHANGES[name] else ""
        print(f"| {name} | {head_to_head} | {summary(scores(root, name, 'expert'))} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
