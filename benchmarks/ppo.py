"""What `cardhall train` and the README's example reach against `expert`, which they never meet."""

import re
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.timing import Tables
from cardhall.train import arena, ppo
from cardhall.train.curve import read_curve
from cardhall.train.workers import Workers

SETTINGS: dict[str, dict[str, Any]] = {  # as in `make train`
    "big2": {"core_minutes": 3},
    "big-small": {"core_minutes": 1, "epochs": 1, "width": 96, "gae_lambda": 0.5, "entropy": 0.12},
}
SEEDS = {"big2": (1, 2, 3), "big-small": (4, 5, 6)}  # which the settings were not tuned on
GAMES, MATCH_SEED = 24_000, 2029
README = Path(__file__).parent.parent / "README.md"


def measure() -> Tables:
    runs = [(game, seed) for game in SETTINGS for seed in SEEDS[game]]
    with Workers() as workers:
        return {"ppo": [*workers.map(trained, runs), readme_example()]}


def trained(run: tuple[str, int]) -> dict[str, str]:
    game, seed = run
    settings = ppo.Settings(game, seed=seed, checks=1, **SETTINGS[game])
    with TemporaryDirectory() as folder:
        last = read_curve(ppo.train(settings, folder)).points[-1]
        name = f"{game}, seed {seed}"
        return _row(name, last["core_seconds"], last["steps"], game, folder)


def readme_example() -> dict[str, str]:
    """Its time includes its own match."""
    blocks = re.findall(r"```python\n(.*?)```", README.read_text(), re.DOTALL)
    names: dict[str, Any] = {}
    started = time.process_time()
    exec(next(block for block in blocks if "MaskablePPO" in block), names)
    seconds, model = time.process_time() - started, names["model"]
    return _row("the README's example", seconds, model.num_timesteps, "big2", model)


def _row(name: str, seconds: float, steps: int, game: str, agent: Any) -> dict[str, str]:
    score = arena.evaluate(game, agent, "expert", GAMES, MATCH_SEED, workers=1)
    return {
        "training": name,
        "CPU seconds": f"{seconds:.0f}",
        "steps": f"{steps:,}",
        "against expert": str(score.payoff),
    }
