"""MaskablePPO with its default MLP, on the native VecEnv and on DummyVecEnv."""

import time
from functools import partial
from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecEnvWrapper

import cardhall
from benchmarks.timing import Tables, one_core, spread
from cardhall.envs import big2, big_small

ENVS, ROLLOUT, ROUNDS = 64, 64, 3
UPDATES = {
    "4 epochs, minibatch 1,024": {"n_epochs": 4, "batch_size": 1024},
    "10 epochs, minibatch 64": {},  # SB3's defaults
}


class _Timed(VecEnvWrapper):
    """Adds up the time spent on steps and masks."""

    seconds = 0.0

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        return self._timed(self.venv.step_wait)

    def env_method(self, *args: Any, **kwargs: Any) -> Any:
        return self._timed(partial(self.venv.env_method, *args, **kwargs))

    def _timed(self, call: Any) -> Any:
        started = time.perf_counter()
        result = call()
        self.seconds += time.perf_counter() - started
        return result


def measure() -> Tables:
    torch.set_num_threads(1)
    matches = ((big2.GAME, "lowest"), (big_small.GAME, "counter"))
    with one_core():
        return {"sb3": [_row(*match, update) for match in matches for update in UPDATES]}


def _row(game: cardhall.Game, opponents: str, update: str) -> dict[str, str]:
    single = partial(gymnasium.make, game.gymnasium_id, opponents=opponents)
    envs = cardhall.sb3_env(game, ENVS, opponents), DummyVecEnv([single] * ENVS)
    runs = np.array([[_train(env, UPDATES[update]) for env in envs] for _ in range(ROUNDS)])
    native, dummy = (f"{rate:,.0f} ({share:.0%})" for rate, share in np.median(runs, axis=0))
    ratio = spread(runs[:, 0, 0] / runs[:, 1, 0])
    return {
        "game": game.name,
        "update": update,
        "native": native,
        "DummyVecEnv": dummy,
        "ratio": ratio,
    }


def _train(env: VecEnv, settings: dict[str, int]) -> tuple[float, float]:
    """Steps a second, and the env's share of the time."""
    timed = _Timed(env)
    model = MaskablePPO("MlpPolicy", timed, n_steps=ROLLOUT, seed=0, device="cpu", **settings)
    started = time.perf_counter()
    model.learn(ENVS * ROLLOUT)
    seconds = time.perf_counter() - started
    return ENVS * ROLLOUT / seconds, timed.seconds / seconds
