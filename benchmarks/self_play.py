"""Self-play's strength against CPU time, and what each of its parts adds.

    python -m benchmarks.self_play runs/self-play lengths
    python -m benchmarks.self_play runs/self-play ablations

Each rewrites its published table, and the first also the chart. A run that is finished is only
scored again, and one that was stopped is resumed.
"""

import sys
from pathlib import Path
from typing import Any

from benchmarks.__main__ import DOCS, publish
from cardhall.support.tables import Table
from cardhall.train import arena, self_play
from cardhall.train.report import plots
from cardhall.train.report.estimate import Estimate

SEEDS_BY_CORE_MINUTES = {5: (41, 42, 43), 30: (41, 42), 120: (41,)}
ABLATIONS: dict[str, dict[str, Any]] = {
    "no shared weights in the critic": {"without": ("by_seat",)},
    "no foresight": {"without": ("foresight",)},
    "no alternatives": {"alternatives": 0},
    "half the entropy bonus": {"entropy": 0.12},
}
CHAMPION, GAMES, MATCH_SEED = "champion-v2", 24_000, 9200
ABLATION_GAMES = 96_000  # the differences are small


def trained(out: Path, core_minutes: float, seed: int, **settings: Any) -> Path:
    if out.exists():
        return self_play.resume(out)
    chosen = self_play.Settings("big2", seed=seed, core_minutes=core_minutes, **settings)
    return self_play.train(chosen, out)


def payoff(run: Path, against: str, games: int = GAMES) -> Estimate:
    return arena.evaluate("big2", run, against, games, MATCH_SEED).payoff


def lengths(root: Path) -> list[dict[str, Any]]:
    rows, points = [], []
    for minutes, seeds in SEEDS_BY_CORE_MINUTES.items():
        for seed in seeds:
            run = trained(root / f"{minutes}-{seed}", minutes, seed)
            scores = {name: payoff(run, name) for name in (CHAMPION, "expert")}
            columns = {f"against three {name}": str(each) for name, each in scores.items()}
            rows.append({"core-minutes": minutes, "seed": seed} | columns)
            points.append((minutes, scores[CHAMPION].mean, scores[CHAMPION].margin))
    draw(points)
    return rows


def draw(points: list[tuple[int, float, float]]) -> None:
    note = f"Each point is a run from scratch, over {GAMES:,} games, with its 95% interval."
    figure, axes = plots.new_plot(f"Big2 self-play against three {CHAMPION}", 6, 3.2, note)
    axes.errorbar(*zip(*points, strict=True), fmt="o", alpha=0.7, capsize=3)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="core-minutes of training", ylabel="payoff per game")
    ticks = sorted({minutes for minutes, *_ in points})
    axes.set_xticks(ticks, map(str, ticks))
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    figure.savefig(DOCS / "images" / "self-play.png")


def ablations(root: Path) -> list[dict[str, Any]]:
    minutes, seeds = min(SEEDS_BY_CORE_MINUTES.items())
    rows = []
    for name, change in ({"none": {}} | ABLATIONS).items():
        rows.append({"change": name})
        for seed in seeds:
            run = trained(root / f"{name if change else minutes}-{seed}", minutes, seed, **change)
            rows[-1][f"seed {seed}"] = str(payoff(run, CHAMPION, ABLATION_GAMES))
    return rows


if __name__ == "__main__":
    folder, name = sys.argv[1:]
    measure = {"lengths": lengths, "ablations": ablations}[name]
    table = Table(measure(Path(folder))).markdown()
    publish(name, table)
    print(table)
