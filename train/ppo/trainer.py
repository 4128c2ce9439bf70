"""The training loop: a rollout and an update at a time, with checks in between."""

import time

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from cardhall.agents import Agent, load
from cardhall.agents.saved import AGENT_FILE, save_policy
from cardhall.envs.memory import require_memory
from cardhall.envs.registry import find_game
from cardhall.envs.sb3 import SB3Env
from cardhall.envs.seeds import derive_seed
from cardhall.train.arena import evaluate
from cardhall.train.interrupts import deferred_interrupt
from cardhall.train.ppo.checkpoint import Standing, load_checkpoint, save_checkpoint
from cardhall.train.ppo.policy import MoveScoringPolicy
from cardhall.train.ppo.run_folder import RunFolder
from cardhall.train.progress import progress_bar


class Trainer:
    def __init__(self, folder: RunFolder, fresh: bool) -> None:
        self._folder, self._settings = folder, folder.settings
        self._game = find_game(folder.settings.game)
        if folder.settings.threads:
            torch.set_num_threads(folder.settings.threads)
        self._model = self._new_model()
        # A run that was killed before its first check has no checkpoint, and starts again.
        resumes = not fresh and folder.checkpoint.exists()
        self._standing = load_checkpoint(folder.checkpoint, self._model) if resumes else Standing()
        # Games in progress are not saved, so a resumed run deals new ones.
        seed = derive_seed(folder.settings.seed, "training", self._standing.steps)
        self._model.set_random_seed(seed % 2**32)
        self._model.env.seed(seed // 2)  # type: ignore[union-attr]

    def run(self, progress: bool) -> None:
        standing, checks = self._standing, self._settings.checks
        started = time.monotonic() - standing.seconds
        title = f"training {self._game.name}"
        with deferred_interrupt() as interrupt, progress_bar(title, progress) as report:
            self._folder.write_settings()
            if not standing.curve:
                self._check()
            while self._done < 1 and not interrupt.is_set():
                stretch = int(self._done * checks)
                self._learn()
                standing.seconds = time.monotonic() - started
                if int(self._done * checks) > stretch:
                    self._check()
                report(self._done, f"{standing.steps:,} steps, best {standing.best:+.2f} a game")
            if standing.curve[-1]["steps"] < standing.steps:
                self._check()

    @property
    def _done(self) -> float:
        if self._settings.steps is not None:
            return min(self._standing.steps / self._settings.steps, 1)
        return min(self._standing.seconds / (60 * self._settings.minutes), 1)

    def _learn(self) -> None:
        settings, model = self._settings, self._model
        rate = settings.learning_rate * (1 - 0.95 * self._done)
        model.lr_schedule = lambda _: rate
        model.ent_coef = settings.entropy * (1 - 0.75 * self._done)
        steps = settings.envs * settings.rollout
        model.learn(steps, reset_num_timesteps=False)
        self._standing.steps += steps

    def _check(self) -> None:
        """Score the agent on deals of its own, keep it if it is the best so far, and save."""
        settings, standing = self._settings, self._standing
        assert isinstance(self._model.policy, MoveScoringPolicy)
        policy, seed = self._model.policy.export(), derive_seed(settings.seed, "checks")
        agent = Agent(policy)
        scores = [
            evaluate(
                self._game, agent, name, settings.check_games, seed, workers=1, **settings.rules
            )
            for name in settings.against
        ]
        for score in scores:
            point = {
                "steps": standing.steps,
                "seconds": round(standing.seconds, 1),
            } | score.as_dict()
            standing.curve.append({key: value for key, value in point.items() if key != "agent"})
        mean = float(np.mean([score.mean for score in scores]))
        if standing.best is None or mean >= standing.best:
            standing.best = mean
            save_policy(self._game, policy, self._folder.path / AGENT_FILE)
        save_checkpoint(self._folder.checkpoint, self._model, standing)
        self._folder.write_curve(standing.curve)

    def _new_model(self) -> MaskablePPO:
        settings = self._settings
        steps = settings.envs * settings.rollout
        model = MaskablePPO(
            MoveScoringPolicy,
            self._new_env(),
            n_steps=settings.rollout,
            batch_size=min(settings.batch_size, steps),
            n_epochs=settings.epochs,
            gamma=1.0,  # a payoff is worth the same however long the game takes
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"game": self._game, "width": settings.width},
            seed=settings.seed % 2**32,
            device="cpu",  # the features are NumPy's work, and the network is small
        )
        model.set_logger(Logger(None, []))
        return model

    def _new_env(self) -> VecEnv:
        settings = self._settings
        pool = [load(self._game, name) for name in settings.against]
        env = SB3Env(self._game, settings.envs, pool, illegal="raise", **settings.rules)
        # SB3 keeps a rollout's observations and masks as floats, and copies them to shuffle.
        floats = env.encoding.layout.size + env.encoding.action_count
        require_memory(settings.envs, 2 * 4 * floats * settings.rollout)
        return _ScaledRewards(env, max(1, -env.encoding.worst_reward / 4))


class _ScaledRewards(VecEnvWrapper):
    """Brings payoffs to about unit size, so that the value loss does not drown the policy's."""

    def __init__(self, env: VecEnv, scale: float) -> None:
        super().__init__(env)
        self._scale = scale

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards / self._scale, dones, infos
