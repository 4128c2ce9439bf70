"""The speed of MaskablePPO, with its default MLP and with the policy that scores moves."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

import cardhall
from benchmarks.timing import Tables
from cardhall.envs import big2, big_small
from cardhall.train.callback import SelfPlayCallback
from cardhall.train.ppo.policy import MoveScoringPolicy, tuned_settings

ROUNDS = 3


def measure() -> Tables:
    torch.set_num_threads(1)
    return {"sb3": [*_rows(big2.GAME, "greedy"), *_rows(big_small.GAME, "counter")]}


def _rows(game: cardhall.Game, opponents: str) -> list[dict[str, str]]:
    def mlp(env: Any) -> MaskablePPO:
        return MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=512, seed=0, device="cpu")

    def scoring(**changes: Any) -> MaskablePPO:
        env = cardhall.sb3_env(game, 1024, opponents)
        return MaskablePPO(MoveScoringPolicy, env, seed=0, **tuned_settings(env, **changes))

    single = partial(gymnasium.make, game.gymnasium_id, opponents=opponents)
    recipes = {
        "MlpPolicy, DummyVecEnv": _timer(mlp(DummyVecEnv([single] * 64))),
        "MlpPolicy": _timer(mlp(cardhall.sb3_env(game, 64, opponents))),
        "MoveScoringPolicy, SB3's buffer": _timer(scoring(rollout_buffer_class=None)),
        "MoveScoringPolicy, tuned": _timer(scoring()),
        "the same in self-play": _timer(scoring(), SelfPlayCallback()),
    }
    # They take turns, and the first round warms them up.
    _, *rounds = ([timer() for timer in recipes.values()] for _ in range(1 + ROUNDS))
    rates = dict(zip(recipes, np.transpose(rounds), strict=True))
    return [
        {
            "game": game.name,
            "recipe": name,
            "steps per second": f"{np.median(each):,.0f}",
        }
        for name, each in rates.items()
    ]


def _timer(model: MaskablePPO, callback: Any = None) -> Callable[[], float]:
    def steps_a_second() -> float:
        """Of one rollout and its update, in CPU time."""
        steps, started = model.n_envs * model.n_steps, time.process_time()
        model.learn(steps, callback, reset_num_timesteps=False)
        return steps / (time.process_time() - started)

    return steps_a_second
