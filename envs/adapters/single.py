"""The Gymnasium env of any game: one learner, with the opponents inside."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from cardhall.envs.adapters.learner_seat import LearnerSeat, Lineup, WithOpponents
from cardhall.envs.adapters.one_game import OneGame
from cardhall.envs.adapters.rendering import render_metadata
from cardhall.envs.core.arrays import Bools
from cardhall.envs.core.encoding import ObservationForm, action_space
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import checked_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import one_of


class SingleEnv(OneGame, WithOpponents, gymnasium.Env[Any, Any]):
    """An illegal action forfeits the game at the worst reward, unless `illegal` says otherwise.

    With `uniform_info=True` every info has the keys of a game's last one, which are 0 until then.
    """

    metadata = render_metadata()

    def __init__(
        self,
        game: Game,
        pool: Sequence[Lineup],
        observation: str = "flat",
        *,
        uniform_info: bool = False,
        **options: Any,
    ) -> None:
        one_of("uniform_info", uniform_info, [False, True])
        self.metadata = render_metadata()
        self._form = ObservationForm(observation)
        self._learner = learner = LearnerSeat(game, 1, pool, **options)
        self.game, self.encoding, self.engine = game, learner.encoding, learner.engine
        self._renderer = learner.renderer
        self.observation_space = self._form.space(self.encoding)
        self.action_space = action_space(self.encoding)
        results = ["payoff", *learner.no_outcome.details] if uniform_info else []
        self._results_to_come = dict.fromkeys(results, 0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        seed = None if seed is None else checked_seed(seed)
        if isinstance(options, dict):  # Minari's DataCollector passes its own option on
            options = {name: each for name, each in options.items() if name != "minari_autoseed"}
        self._learner.reset(self._learner.all, seed, options)
        super().reset(seed=seed)
        return self._observe(illegal=False)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        result = self._learner.step(action, self._learner.all)
        observation, info = self._observe(bool(result.illegal[0]))
        if len(result.outcome.games):
            info |= result.outcome.summary(0, self._learner.seat)
        return observation, float(result.rewards[0]), bool(result.ended[0]), False, info

    def action_masks(self) -> Bools:
        mask: Bools = self._learner.masks().view(np.bool_)[0]
        return mask

    def view(self) -> View:
        return self._learner.view()

    def render(self) -> Any:
        return self._learner.render(0)

    def _observe(self, illegal: bool) -> tuple[Any, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._learner.observe_with_masks()
        observation, info = self._form.pack(observations[0], masks[0])
        return observation, {**info, "illegal_action": illegal, **self._results_to_come}
