"""The native Stable-Baselines3 vector env of any game. Importing this loads torch."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from cardhall.envs.adapters.learner_seat import LearnerSeat, Lineup, WithOpponents
from cardhall.envs.adapters.rendering import render_metadata
from cardhall.envs.core.arrays import Bools, Floats, where_true
from cardhall.envs.core.encoding import action_space, observation_box
from cardhall.envs.core.registry import Game


class SB3Env(WithOpponents, VecEnv):
    """Steps all its games in one engine, and offers the masks that MaskablePPO asks for."""

    def __init__(self, game: Game, num_envs: int, pool: Sequence[Lineup], **options: Any) -> None:
        self._learner = learner = LearnerSeat(game, num_envs, pool, **options)
        self.game, self.encoding, self.engine = game, learner.encoding, learner.engine
        self.render_mode = learner.render_mode
        observations = observation_box(self.encoding)
        super().__init__(len(learner.all), observations, action_space(self.encoding))
        self.metadata["render_fps"] = render_metadata()["render_fps"]
        self._actions: Any = None
        self._lengths = np.zeros(self.num_envs, np.int64)  # the learner's steps in each game
        self._started = time.time()

    def reset(self) -> Floats:
        learner = self._learner
        seeds: Any = self._seeds
        options = self._options
        self._reset_seeds()
        self._reset_options()
        learner.reset(learner.all, seeds, options)
        self._lengths[:] = 0
        return self._observe()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        learner = self._learner
        result = learner.step(self._actions, learner.all)
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if self.illegal == "substitute":
            infos = [{"illegal_action": flag} for flag in result.illegal.tolist()]
        if len(ended := where_true(result.ended)):
            rewards, lengths = result.rewards.tolist(), self._lengths.tolist()
            seconds = round(time.time() - self._started, 6)
            for game, observation in zip(ended.tolist(), learner.observe(ended), strict=True):
                infos[game] = {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": False,
                    "illegal_action": bool(result.illegal[game]),
                    # As SB3's Monitor gives it. A game's only reward is its last.
                    "episode": {"r": rewards[game], "l": lengths[game], "t": seconds},
                }
            for row, game in enumerate(result.outcome.games.tolist()):
                infos[game] |= result.outcome.summary(row, learner.seat)
            if self.render_mode == "human":  # how they ended, before they are dealt again
                for game in ended.tolist():
                    learner.render(game)
            learner.reset(ended)
            self._lengths[ended] = 0
        return self._observe(), result.rewards, result.ended, infos

    def action_masks(self) -> Bools:
        return self._learner.masks().view(np.bool_)

    def state(self) -> Floats:
        """Every whole game, hidden cards included, for centralised critics."""
        return self.encoding.state(self.engine)

    def render(self, mode: str | None = None) -> Any:
        """In the "ansi" mode, for which SB3 itself returns nothing, the games as one text."""
        if self.render_mode == "ansi" and mode in (None, "ansi"):
            return "\n\n".join(self.get_images())
        return super().render(mode)

    def get_images(self) -> list[Any]:
        return [self._learner.render(game) for game in range(self.num_envs)]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """There are no inner envs, so only the methods that answer for every game exist."""
        if method_name == "set_opponents":
            self._require_all(indices)
            self.set_opponents(*args, **kwargs)
            return [None] * self.num_envs
        methods = {
            "action_masks": self.action_masks,
            "state": self.state,
            "render": self.get_images,
        }
        if method_name not in methods:
            known = ", ".join([*methods, "set_opponents"])
            raise AttributeError(f"env_method knows {known}, not {method_name!r}")
        answers: Any = methods[method_name]()
        return [answers[game] for game in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._require_all(indices)
        if attr_name == "opponents":
            self.set_opponents(value)
        elif attr_name in ("pool", "illegal"):
            setattr(self, attr_name, value)
        else:
            raise AttributeError(
                f"set_attr can change opponents, pool and illegal; {attr_name!r} needs a new env"
            )

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        """It does a Monitor's work. Told otherwise, SB3 would report normalised rewards."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""

    def _require_all(self, indices: VecEnvIndices) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise AttributeError("the games share their settings, so change all of them or none")

    def _observe(self) -> Floats:
        if self.render_mode == "human":
            self.render()
        return self._learner.observe()
