"""MaskablePPO on the native VecEnv, a rollout and an update at a time."""

import time
from contextlib import ExitStack

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from cardhall.agents.network import NetworkPolicy
from cardhall.entry_points import sb3_env
from cardhall.envs.core.registry import Game
from cardhall.support.memory import require_memory
from cardhall.train.callback import SelfPlayCallback
from cardhall.train.ppo.policy import MoveScoringPolicy, tuned_settings
from cardhall.train.runs.settings import PPOSettings
from cardhall.train.runs.trainer import Update

_FIGURES = ("policy_gradient_loss", "entropy_loss", "value_loss", "approx_kl")
_BYTES_A_STEP = 12_000  # its features, and their joined copy


class Learner:
    def __init__(self, game: Game, settings: PPOSettings, stack: ExitStack) -> None:
        self._steps = settings.envs * settings.rollout
        require_memory(settings.envs, _BYTES_A_STEP * settings.rollout)
        env = sb3_env(
            game, settings.envs, pool=settings.opponents, illegal="raise", **settings.rules
        )
        arguments = tuned_settings(
            env,
            n_steps=settings.rollout,
            batch_size=settings.batch_size,
            n_epochs=settings.epochs,
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"game": game, "width": settings.width},
        )
        self._model = MaskablePPO(MoveScoringPolicy, env, **arguments)
        self._model.set_logger(Logger(None, []))
        self._self_play = SelfPlayCallback(share=settings.self_play) if settings.self_play else None
        self._env = env
        self.module = self._model.policy
        self.optimizer = self._model.policy.optimizer
        self._started = False

    @staticmethod
    def default_threads(settings: PPOSettings) -> int:
        return 1  # more gain little on so small a network

    def begin(self) -> None:
        """A new run starts from the random weights."""

    def learn(self, steps: int, seed: int, learning_rate: float, entropy: float) -> Update:
        started = time.process_time()
        if not self._started:  # games in progress are not saved, so a resumed run deals new ones
            self._model.set_random_seed(seed % 2**32)
            self._env.seed(seed // 2)
            self._started = True
        self._model.lr_schedule = lambda _: learning_rate
        self._model.ent_coef = entropy
        self._model.learn(self._steps, self._self_play, reset_num_timesteps=False)
        logged = self._model.logger.name_to_value
        figures = {name: float(logged[f"train/{name}"]) for name in _FIGURES}
        return Update(self._steps, time.process_time() - started, figures)

    def export(self) -> NetworkPolicy:
        assert isinstance(self._model.policy, MoveScoringPolicy)
        return self._model.policy.export()
