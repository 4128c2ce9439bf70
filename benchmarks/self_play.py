"""Self-play's strength against CPU time, and what each of its parts adds.

    python -m benchmarks.self_play runs/lengths lengths
    python -m benchmarks.self_play runs/ablations ablations

A run that is finished is only scored again, and one that was stopped is resumed.
"""

import sys
from pathlib import Path
from typing import Any

from cardhall.support.tables import Table
from cardhall.train import arena, self_play

SEEDS_BY_CORE_MINUTES = {5: (41, 42, 43), 30: (41, 42), 120: (41,)}
ABLATIONS: dict[str, dict[str, Any]] = {
    "the defaults": {},
    "no alternatives": {"alternatives": 0},
    "a dense critic": {"without": ("by_seat",)},
    "no foresight": {"without": ("foresight",)},
    "half the entropy": {"entropy": 0.12},
}
OPPONENT, GAMES, MATCH_SEED = "champion-v2", 24_000, 9200


def scored_run(out: Path, core_minutes: float, seed: int, **settings: Any) -> str:
    if out.exists():
        self_play.resume(out)
    else:
        chosen = self_play.Settings("big2", seed=seed, core_minutes=core_minutes, **settings)
        self_play.train(chosen, out)
    payoff = arena.evaluate("big2", out, OPPONENT, GAMES, MATCH_SEED).payoff
    return f"{payoff.mean:+.2f} ± {payoff.margin:.2f}"


def lengths(root: Path) -> list[dict[str, Any]]:
    return [
        {
            "core-minutes": minutes,
            "by seed": ", ".join(scored_run(root / f"{minutes}-{s}", minutes, s) for s in seeds),
        }
        for minutes, seeds in SEEDS_BY_CORE_MINUTES.items()
    ]


def ablations(root: Path) -> list[dict[str, Any]]:
    return [
        {"run": name}
        | {f"seed {s}": scored_run(root / f"{name}-{s}", 5, s, **changes) for s in (1, 2, 3)}
        for name, changes in ABLATIONS.items()
    ]


if __name__ == "__main__":
    measure = {"lengths": lengths, "ablations": ablations}[sys.argv[2]]
    print(Table(measure(Path(sys.argv[1]))).markdown())
