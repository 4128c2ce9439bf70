"""Scores a Stable-Baselines3 model in the arena as it learns. Importing this loads torch."""

from dataclasses import asdict
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from cardhall.agents.loading import label
from cardhall.envs.core.seeds import derive_seed
from cardhall.support.errors import InputError, whole_number
from cardhall.train.arena import evaluate
from cardhall.train.curve import Curve, Point

__all__ = ["ArenaCallback"]


class ArenaCallback(BaseCallback):
    """Checks the model at the start, about `every` so many steps, and at the end.

    Every check plays the same deals, under the env's rules. Their seed is a hash, so neither
    training nor a later evaluation meets them. The scores go to `curve`, and to SB3's logger.
    """

    def __init__(self, *against: Any, every: int = 20_000, games: int = 2000) -> None:
        super().__init__()
        if not against:
            raise InputError("name at least one agent to be checked against")
        self._against = against
        self._games = games
        self._every = whole_number("every", every, 1, 2**62)
        self._points: list[Point] = []

    @property
    def curve(self) -> Curve:
        """Its title is the model's `name`, if it has one, as in the arena."""
        title = label(self.model) if self._points else "Training"
        return Curve(title, list(self._points))

    # Only between rollouts has the model learned from all the steps that it has taken.
    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        if not self._points or steps // self._every != self._points[-1]["steps"] // self._every:
            self._check()

    def _on_training_end(self) -> None:
        if not self._points or self._points[-1]["steps"] != self.model.num_timesteps:
            self._check()

    def _on_step(self) -> bool:
        return True

    def _check(self) -> None:
        try:
            game, encoding = (self.training_env.get_attr(n, [0])[0] for n in ("game", "encoding"))
        except AttributeError:
            raise InputError("the arena can only check a model that has a cardhall env") from None
        seed = derive_seed(0, "checks")
        rules = asdict(encoding.rules)
        for opponent in self._against:
            score = evaluate(game, self.model, opponent, self._games, seed, workers=1, **rules)
            self._points.append({"steps": self.model.num_timesteps} | score.as_dict())
            self.logger.record(f"arena/{label(opponent)}", score.mean)
