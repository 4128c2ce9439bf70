"""The native Gymnasium vector env of any game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import vector
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from cardhall.envs.adapters.learner_seat import LearnerSeat, Lineup, Transition, WithOpponents
from cardhall.envs.adapters.rendering import Frame, render_metadata
from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.encoding import ObservationForm, action_space
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import checked_seed, game_seeds
from cardhall.support.errors import InputError, listed, one_of, whole_number

Info = dict[str, Any]


class VectorEnv(WithOpponents, vector.VectorEnv[Any, Any, Any]):
    """Steps all its games in one engine. Game `i` is seeded with `seed + i`, or `seed[i]`.

    `max_episode_steps` truncates games as Gymnasium's `TimeLimit` does; -1 is no limit there too.
    """

    def __init__(
        self,
        game: Game,
        num_envs: int,
        pool: Sequence[Lineup],
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        observation: str = "flat",
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self._step_limit = 2**62
        if max_episode_steps not in (None, -1):
            self._step_limit = whole_number("max_episode_steps", max_episode_steps, 1, 2**62)
        if not isinstance(autoreset_mode, AutoresetMode):
            one_of("autoreset_mode", autoreset_mode, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(autoreset_mode)  # TorchRL reads this, not the metadata
        self._form = ObservationForm(observation)
        self.render_mode = options.get("render_mode")
        if keeps_frames := self.render_mode in ("ansi_list", "rgb_array_list"):
            options["render_mode"] = options["render_mode"].removesuffix("_list")
        self._learner = learner = LearnerSeat(game, num_envs, pool, **options)
        self.game, self.encoding, self.engine = game, learner.encoding, learner.engine
        self.metadata = {**render_metadata(), "autoreset_mode": self.autoreset_mode}
        self.num_envs = len(learner.all)
        # As Gymnasium's `RenderCollection` keeps them: since the game began, or the last `render`.
        self._frames: list[list[Frame]] = [[] for _ in learner.all] if keeps_frames else []
        self.single_observation_space = self._form.space(self.encoding)
        self.single_action_space = action_space(self.encoding)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._steps = np.zeros(self.num_envs, np.int64)  # the learner's, in each game
        self._started = False

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Any, Info]:
        games = self._learner.all
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            games = self._masked(options.pop("reset_mask"))
        self._learner.reset(games, self._seeds_of(games, seed), options)
        self._steps[games] = 0
        self._keep_frames(games, games)
        super().reset(seed=checked_seed(seed) if np.isscalar(seed) else None)
        self._started = True
        return self._observe()

    def step(self, actions: Any) -> tuple[Any, Floats, Bools, Bools, Info]:
        learner = self._learner
        # Only now, so that a truncated game's last observation came with its mask.
        learner.over[self._steps >= self._step_limit] = True
        if self.autoreset_mode == AutoresetMode.NEXT_STEP and self._started:
            dealt = where_true(learner.over)
            result = learner.step(actions, where_true(~learner.over), dealt)
        else:
            dealt = learner.all[:0]
            result = learner.step(actions, learner.all)
        self._steps += 1
        self._steps[dealt] = 0
        truncated = self._steps >= self._step_limit
        info = self._results(result)
        last = result.ended | truncated
        if self.autoreset_mode == AutoresetMode.SAME_STEP and last.any():
            info = {name: info[name] for name in ("illegal_action", "_illegal_action")}
            info |= self._final(result, last)
            learner.reset(dealt := where_true(last))
            self._steps[dealt] = 0
        self._keep_frames(learner.all, dealt)
        observations, masks = self._observe()
        return observations, result.rewards, result.ended, truncated, masks | info

    def action_masks(self) -> Bools:
        """A finished game's mask is all zero, and `step` ignores its action."""
        return self._learner.masks().view(np.bool_)

    def state(self) -> Floats:
        """Every whole game, hidden cards included, for centralised critics."""
        return self.encoding.state(self.engine)

    def render(self) -> tuple[Any, ...] | None:
        if self._frames:
            kept = tuple(self._frames)
            self._frames = [[] for _ in kept]
            return kept
        frames = tuple(self._learner.render(game) for game in range(self.num_envs))
        return None if frames[0] is None else frames

    def _keep_frames(self, games: Ints, dealt: Ints) -> None:
        if self._frames:
            for game in dealt:
                self._frames[game] = []
            for game in games.tolist():
                self._frames[game].append(self._learner.render(game))

    def _seeds_of(self, games: Ints, seed: Any) -> Any:
        if isinstance(seed, list | tuple):  # which may hold None
            seeds = listed("seed", seed, self.num_envs)
            return [seeds[game] for game in games]
        return None if seed is None else game_seeds(seed, self.num_envs)[games]

    def _observe(self) -> tuple[Any, Info]:
        if self.render_mode == "human":
            self.render()
        observations, info = self._form.pack(*self._learner.observe_with_masks())
        return observations, info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}

    def _results(self, result: Transition) -> Info:
        """Gymnasium pairs each key with a mask `_key` of the games that have a value."""
        info: Info = {"illegal_action": result.illegal}
        info["_illegal_action"] = result.ended | result.illegal
        outcome = result.outcome
        settled = np.zeros(self.num_envs, np.bool_)
        settled[outcome.games] = True
        for name, values in {"payoff": outcome.payoffs, **outcome.details}.items():
            info[name], info[f"_{name}"] = np.zeros(self.num_envs, np.int64), settled.copy()
            info[name][outcome.games] = values[:, self._learner.seat]
        return info

    def _final(self, result: Transition, last: Bools) -> Info:
        """For the games whose last step this was. Only a truncated one still has legal actions."""
        games = where_true(last)
        observations, masks = self._learner.observe_with_masks(games)
        final_obs, final_info = np.full(self.num_envs, None, object), self._results(result)
        for game, observation, mask in zip(games, observations, masks, strict=True):
            final_obs[game], _ = self._form.pack(observation, mask)
        if self._form.name == "flat" and masks.any():
            final_info["action_mask"] = self._learner.masks()
            final_info["_action_mask"] = last.copy()
        return {
            "final_obs": final_obs,
            "_final_obs": last.copy(),
            "final_info": final_info,
            "_final_info": last.copy(),
        }

    def _masked(self, mask: Any) -> Ints:
        mask = np.asarray(mask)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        return where_true(mask)
