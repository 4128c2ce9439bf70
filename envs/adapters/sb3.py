"""The native Stable-Baselines3 vector env of any game. Importing this loads torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from cardhall.envs.adapters.learner_seat import LearnerSeat, Lineup
from cardhall.envs.core import spaces
from cardhall.envs.core.arrays import Bools, Floats, where_true
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import game_seeds


class SB3Env(VecEnv):
    """Steps all its games in one engine, and offers the masks that MaskablePPO asks for."""

    def __init__(self, game: Game, num_envs: int, pool: Sequence[Lineup], **options: Any) -> None:
        self._learner = learner = LearnerSeat(game, num_envs, pool, **options)
        self.game, self.encoding, self.engine = game, learner.encoding, learner.engine
        self.render_mode = learner.render_mode
        observations = spaces.observation_box(self.encoding)
        super().__init__(len(learner.all), observations, spaces.action_space(self.encoding))
        self._actions: Any = None

    def reset(self) -> Floats:
        learner, given = self._learner, self._options
        seeds = None if None in self._seeds else game_seeds(self._seeds, self.num_envs)  # type: ignore[arg-type]
        self._reset_seeds()
        self._reset_options()
        learner.reset(learner.all, seeds, given)
        return learner.observe()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        learner = self._learner
        result = learner.step(self._actions, learner.all)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ended := where_true(result.ended)):
            for game, observation in zip(ended.tolist(), learner.observe(ended), strict=True):
                infos[game] = {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": False,
                    "illegal_action": bool(result.illegal[game]),
                }
            for row, game in enumerate(result.outcome.games.tolist()):
                infos[game] |= result.outcome.summary(row, learner.seat)
            learner.reset(ended)
        return learner.observe(), result.rewards, result.ended, infos

    def action_masks(self) -> Bools:
        return self._learner.masks().view(np.bool_)

    def state(self) -> Floats:
        """Every whole game, hidden cards included, for centralised critics."""
        return self.encoding.state(self.engine)

    def get_images(self) -> list[Any]:
        return [self._learner.render(game) for game in range(self.num_envs)]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """There are no inner envs, so only the methods that answer for every game exist."""
        methods = {
            "action_masks": self.action_masks,
            "state": self.state,
            "render": self.get_images,
        }
        if method_name not in methods:
            raise AttributeError(f"env_method knows {', '.join(methods)}, not {method_name!r}")
        answers: Any = methods[method_name]()
        return [answers[game] for game in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if len(set(self._get_indices(indices))) < self.num_envs:
            raise AttributeError("the games share their attributes, so set_attr takes all or none")
        setattr(self, attr_name, value)

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""
