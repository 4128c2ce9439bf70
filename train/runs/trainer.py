"""The training loop: one update at a time, with checks in between."""

import time
from contextlib import ExitStack
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer

from cardhall.agents import Agent
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.saved import AGENT_FILE, load_policy, save_policy
from cardhall.envs.core.registry import Game, find_game
from cardhall.envs.core.seeds import derive_seed
from cardhall.support.errors import InputError
from cardhall.support.progress import deferred_interrupt, progress_bar
from cardhall.train.arena import Score, evaluate
from cardhall.train.runs.charts import Charts
from cardhall.train.runs.checkpoint import load_checkpoint, save_checkpoint, set_aside
from cardhall.train.runs.folder import RunFolder
from cardhall.train.training_state import EXPLOITABILITY, TrainingState


class Update(NamedTuple):
    steps: int
    core_seconds: float
    figures: dict[str, float]  # losses and the like, for TensorBoard


class Learner(Protocol):
    """A training algorithm. All that it has learned is in its module and its optimizer."""

    def __init__(self, game: Game, settings: Any, stack: ExitStack) -> None: ...

    @staticmethod
    def default_threads(settings: Any) -> int:
        """Of torch's."""

    @property
    def module(self) -> nn.Module: ...

    @property
    def optimizer(self) -> Optimizer: ...

    def begin(self) -> None:
        """Prepare a new run, as against a resumed one."""

    def learn(self, steps: int, seed: int, learning_rate: float, entropy: float) -> Update:
        """Play and update once, after so many steps."""

    def export(self) -> NetworkPolicy: ...


class Trainer:
    def __init__(
        self,
        folder: RunFolder,
        learner_type: type[Learner],
        stack: ExitStack,  # closes what the run opens
    ) -> None:
        """Writes nothing, so that settings which the learner refuses leave no trace."""
        self._folder = folder
        self._settings = settings = folder.settings
        self._game = find_game(settings.game)
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        torch.set_num_threads(settings.threads or learner_type.default_threads(settings))
        torch.manual_seed(derive_seed(settings.seed, "network"))
        self._learner = learner_type(self._game, settings, stack)
        self._charts = Charts(folder.path, f"{settings.game}, trained by {settings.algo}")
        self._state = TrainingState()

    def run(self, progress: bool) -> None:
        """The caller holds the folder's lock."""
        learner = self._learner
        self._state = load_checkpoint(self._folder.path, learner.module, learner.optimizer)
        state = self._state
        if not state.curve:
            learner.begin()
        self._folder.write_settings()
        self._charts.begin(state.steps if state.curve else None)
        checks = self._settings.checks
        title = f"training {self._game.name}"
        with deferred_interrupt() as interrupt, progress_bar(title, progress) as report:
            if state.curve:
                self._recover_agent()
            else:
                self._check()
            started = time.monotonic() - state.seconds
            while self._done < 1 and not interrupt.is_set():
                stretch = int(self._done * checks)
                self._learn()
                state.seconds = time.monotonic() - started
                if int(self._done * checks) > stretch:
                    self._check()
                report(self._done, f"{state.steps:,} steps, best check {state.best:+.2f}")
            if state.curve[-1]["steps"] < state.steps:
                self._check()

    @property
    def _done(self) -> float:
        if self._settings.steps is not None:
            return min(self._state.steps / self._settings.steps, 1)
        if self._settings.core_minutes is not None:
            return min(self._state.core_seconds / (60 * self._settings.core_minutes), 1)
        return min(self._state.seconds / (60 * self._settings.minutes), 1)

    def _learn(self) -> None:
        settings = self._settings
        state = self._state
        # A seed for each update leaves no random state to save.
        update = self._learner.learn(
            state.steps,
            derive_seed(settings.seed, "training", state.steps),
            learning_rate=settings.learning_rate * (1 - 0.95 * self._done),
            entropy=settings.entropy * (1 - 0.75 * self._done),
        )
        state.steps += update.steps
        state.core_seconds += update.core_seconds
        self._charts.log("update", update.figures, state.steps)
        if not all(weights.isfinite().all() for weights in self._learner.module.parameters()):
            raise InputError(
                f"the network's weights are no longer finite after {state.steps:,} steps, as "
                f"happens when the learning rate is too high; {self._folder.path} keeps the agent "
                "and the checkpoint of its last check"
            )

    def _check(self) -> None:
        """Score the agent on deals of its own, keep it if it is the best so far, and save."""
        state = self._state
        learner = self._learner
        policy = learner.export()
        scores = self._scores(policy)
        point = {"steps": state.steps, "seconds": round(state.seconds, 1)}
        point["core_seconds"] = round(state.core_seconds, 1)
        bound = self._exploitability(policy) if self._settings.exploitability else {}
        for score in scores:
            own = {key: value for key, value in score.as_dict().items() if key != "agent"}
            state.curve.append(point | own | bound)
        mean = _mean(scores)
        if state.best is None or mean >= state.best or self._settings.keeps_latest:
            self._save_agent(policy)
        state.best = mean if state.best is None else max(state.best, mean)
        save_checkpoint(self._folder.path, learner.module, learner.optimizer, state)
        self._charts.log("against", {each.against: each.mean for each in scores}, state.steps)
        if bound:
            self._charts.log("response", {EXPLOITABILITY[0]: bound[EXPLOITABILITY[0]]}, state.steps)
        self._charts.write_curve(state.curve)

    def _recover_agent(self) -> None:
        """On resuming. The saved agent may be lost, or newer and better than the checkpoint."""
        path = self._folder.path / AGENT_FILE
        try:
            policy = load_policy(self._game, path)
        except InputError as error:
            set_aside(path, f"{error}. The checkpoint's network takes its place.")
            policy = self._learner.export()
            self._save_agent(policy)
        if not self._settings.keeps_latest:
            self._state.best = _mean(self._scores(policy))
        self._charts.write_curve(self._state.curve)

    def _save_agent(self, policy: NetworkPolicy) -> None:
        save_policy(self._game, policy, self._folder.path / AGENT_FILE)

    def _scores(self, policy: NetworkPolicy) -> list[Score]:
        settings = self._settings
        match = settings.check_games, derive_seed(settings.seed, "checks")
        agent = Agent(policy)
        scores = []
        for name, exact in zip(settings.against, settings.opponents, strict=True):
            score = evaluate(self._game, agent, exact, *match, workers=1, **settings.rules)
            scores.append(score if exact == name else replace(score, against=name))
        return scores

    def _exploitability(self, policy: NetworkPolicy) -> dict[str, float]:
        settings = self._settings
        match = settings.check_games, derive_seed(settings.seed, "response")
        bound = resolve_name(str(self._game.lower_bound))(
            policy, self._game.rules(**settings.rules), *match, method="trained", workers=1
        )
        return dict(zip(EXPLOITABILITY, (bound.mean, *bound.interval), strict=True))


def _mean(scores: list[Score]) -> float:
    return float(np.mean([score.mean for score in scores]))
