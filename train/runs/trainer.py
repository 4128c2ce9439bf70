"""The training loop: one update at a time, with checks in between."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.utils.tensorboard import SummaryWriter

from cardhall.agents import Agent
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.saved import AGENT_FILE, save_policy
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.seeds import derive_seed
from cardhall.support.interrupts import deferred_interrupt
from cardhall.support.progress import progress_bar
from cardhall.train.arena import evaluate
from cardhall.train.runs.checkpoint import load_checkpoint, save_checkpoint
from cardhall.train.runs.folder import RunFolder


class Update(NamedTuple):
    steps: int
    core_seconds: float
    figures: dict[str, float]  # losses and the like, for TensorBoard


class Learner(Protocol):
    """A training algorithm. All that it has learned is in its module and its optimizer."""

    @property
    def module(self) -> nn.Module: ...

    @property
    def optimizer(self) -> Optimizer: ...

    def begin(self) -> None:
        """Prepare a new run, as against a resumed one."""

    def learn(self, seed: int, learning_rate: float, entropy: float) -> Update:
        """Play and update once."""

    def export(self) -> NetworkPolicy: ...


class Trainer:
    def __init__(
        self,
        folder: RunFolder,
        learner_type: Callable[[Game, Any, ExitStack], Learner],
        stack: ExitStack,  # closes what the run opens
    ) -> None:
        self._folder, self._settings = folder, folder.settings
        self._game = find_game(folder.settings.game)
        if folder.settings.threads:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(folder.settings.threads)
        torch.manual_seed(derive_seed(folder.settings.seed, "network"))
        self._learner = learner = learner_type(self._game, folder.settings, stack)
        self._standing = load_checkpoint(folder.path, learner.module, learner.optimizer)
        if not self._standing.curve:
            learner.begin()
        folder.write_settings()
        # The purge hides what a killed run had logged after its last checkpoint.
        purge = self._standing.steps + 1 if self._standing.curve else None
        board = SummaryWriter(folder.path / "tensorboard", purge_step=purge)
        self._board = stack.enter_context(board)

    def run(self, progress: bool) -> None:
        standing, checks = self._standing, self._settings.checks
        title = f"training {self._game.name}"
        with deferred_interrupt() as interrupt, progress_bar(title, progress) as report:
            if not standing.curve:
                self._check()
            started = time.monotonic() - standing.seconds
            while self._done < 1 and not interrupt.is_set():
                stretch = int(self._done * checks)
                self._learn()
                standing.seconds = time.monotonic() - started
                if int(self._done * checks) > stretch:
                    self._check()
                report(self._done, f"{standing.steps:,} steps, best check {standing.best:+.2f}")
            if standing.curve[-1]["steps"] < standing.steps:
                self._check()

    @property
    def _done(self) -> float:
        if self._settings.steps is not None:
            return min(self._standing.steps / self._settings.steps, 1)
        if self._settings.core_minutes is not None:
            return min(self._standing.core_seconds / (60 * self._settings.core_minutes), 1)
        return min(self._standing.seconds / (60 * self._settings.minutes), 1)

    def _learn(self) -> None:
        settings, standing = self._settings, self._standing
        # A seed for each update leaves no random state to save.
        update = self._learner.learn(
            derive_seed(settings.seed, "training", standing.steps),
            learning_rate=settings.learning_rate * (1 - 0.95 * self._done),
            entropy=settings.entropy * (1 - 0.75 * self._done),
        )
        standing.steps += update.steps
        standing.core_seconds += update.core_seconds
        for name, value in update.figures.items():
            self._board.add_scalar(f"update/{name}", value, standing.steps)

    def _check(self) -> None:
        """Score the agent on deals of its own, keep it if it is the best so far, and save."""
        settings, standing, learner = self._settings, self._standing, self._learner
        policy, seed = learner.export(), derive_seed(settings.seed, "checks")
        games, agent = settings.check_games, Agent(policy)
        scores = [
            evaluate(self._game, agent, name, games, seed, workers=1, **settings.rules)
            for name in settings.against
        ]
        for score in scores:
            point = {"steps": standing.steps, "seconds": round(standing.seconds, 1)}
            point["core_seconds"] = round(standing.core_seconds, 1)
            self._board.add_scalar(f"against/{score.against}", score.mean, standing.steps)
            standing.curve.append(
                point | {k: v for k, v in score.as_dict().items() if k != "agent"}
            )
        mean = float(np.mean([score.mean for score in scores]))
        if standing.best is None or mean >= standing.best or settings.keeps_latest:
            save_policy(self._game, policy, self._folder.path / AGENT_FILE)
        standing.best = mean if standing.best is None else max(standing.best, mean)
        save_checkpoint(self._folder.path, learner.module, learner.optimizer, standing)
        self._folder.write_curve(standing.curve)
        self._board.flush()
