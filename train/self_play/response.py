"""How exploitable an agent is: what a network wins once it has trained against nothing else."""

from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

from cardhall.agents.loading import is_name, load
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.registry import Game, find_game
from cardhall.train import runs
from cardhall.train.runs.settings import SelfPlaySettings

_FROM_SCRATCH: dict[str, Any] = {"pool": 1, "guess": 0, "checks": 10}
# Small steps from large batches: a response should add to its start, not shake it.
_FROM_THE_CHAMPION = _FROM_SCRATCH | {
    "start": "champion",
    "games": 8192,
    "batches": 2,
    "batch_size": 2048,
    "learning_rate": 6e-4,
    "entropy": 0.01,
    "gae_lambda": 0.9,
    "check_games": 8000,
}


def train_response(
    game: str | Game,
    agent: str | PathLike[str],
    out: str | Path,
    minutes: float,
    progress: bool = False,
    **settings: Any,
) -> Path:
    """Train for `minutes` of CPU time against a table of `agent`, into the run folder `out`.

    The response starts from the champion's weights, if it has any. `settings` change those of
    self-play.
    """
    game = find_game(game)
    # Spelling out every rule keeps self-play from mixing in other table sizes.
    rules = asdict(game.rules(**settings.pop("rules", {})))
    champion = load(game, "champion").policy if is_name(game, "champion") else None
    recipe = _FROM_THE_CHAMPION if isinstance(champion, NetworkPolicy) else _FROM_SCRATCH
    chosen: dict[str, Any] = recipe | {"core_minutes": minutes} | settings
    chosen |= {"against": (str(agent),), "rules": rules}
    return runs.train(SelfPlaySettings(game.name, **chosen), out, progress)
