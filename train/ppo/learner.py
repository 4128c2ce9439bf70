"""MaskablePPO on the native VecEnv, a rollout and an update at a time."""

import time
from contextlib import ExitStack
from dataclasses import replace

from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from cardhall.agents import load
from cardhall.agents.features import features_of
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.adapters.sb3 import SB3Env
from cardhall.envs.core.registry import Game
from cardhall.support.memory import require_memory
from cardhall.train.ppo.policy import MoveScoringPolicy
from cardhall.train.runs.settings import PPOSettings
from cardhall.train.runs.trainer import Update

_FIGURES = ("policy_gradient_loss", "entropy_loss", "value_loss", "approx_kl")


class Learner:
    def __init__(self, game: Game, settings: PPOSettings, stack: ExitStack) -> None:
        self._steps = settings.envs * settings.rollout
        pool = [load(game, name) for name in settings.against]
        env = SB3Env(game, settings.envs, pool, illegal="raise", **settings.rules)
        # SB3 keeps a rollout's observations and masks as floats, and copies them to shuffle.
        floats = env.encoding.layout.size + env.encoding.action_count
        require_memory(settings.envs, 2 * 4 * floats * settings.rollout)
        self._rules = env.encoding.rules
        self._env = _ScaledRewards(env, features_of(game).reward_scale(game, self._rules))
        self._model = MaskablePPO(
            MoveScoringPolicy,
            self._env,
            n_steps=settings.rollout,
            batch_size=_batch_size(settings.batch_size, self._steps),
            n_epochs=settings.epochs,
            gamma=1.0,  # a payoff is worth the same however long the game takes
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"game": game, "width": settings.width, "rules": settings.rules},
            device="cpu",  # the features are NumPy's work, and the network is small
        )
        self._model.set_logger(Logger(None, []))
        self.module = self._model.policy
        self.optimizer = self._model.policy.optimizer
        self._started = False

    def begin(self) -> None:
        """A new run starts from the random weights."""

    def learn(self, seed: int, learning_rate: float, entropy: float) -> Update:
        started = time.process_time()
        if not self._started:  # games in progress are not saved, so a resumed run deals new ones
            self._model.set_random_seed(seed % 2**32)
            self._env.seed(seed // 2)
            self._started = True
        self._model.lr_schedule = lambda _: learning_rate
        self._model.ent_coef = entropy
        self._model.learn(self._steps, reset_num_timesteps=False)
        logged = self._model.logger.name_to_value
        figures = {name: float(logged[f"train/{name}"]) for name in _FIGURES}
        return Update(self._steps, time.process_time() - started, figures)

    def export(self) -> NetworkPolicy:
        assert isinstance(self._model.policy, MoveScoringPolicy)
        return replace(self._model.policy.export(), learned_rules=(self._rules,))


def _batch_size(wanted: int, steps: int) -> int:
    """A last minibatch of one step has no spread, and SB3 would divide by that."""
    return next(size for size in range(min(wanted, steps), steps + 1) if steps % size != 1)


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, env: VecEnv, scale: float) -> None:
        super().__init__(env)
        self._scale = scale

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards / self._scale, dones, infos
