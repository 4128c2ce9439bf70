"""Stable-Baselines3 callbacks for self-play and for scores in the arena. This loads torch."""

import math
import os
import pickle
from abc import abstractmethod
from collections import Counter
from copy import deepcopy
from dataclasses import asdict, replace
from fractions import Fraction
from statistics import fmean
from typing import Any, cast

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from cardhall.agents.agent import Agent, Policy
from cardhall.agents.foreign.networks import ModelPolicy
from cardhall.agents.foreign.sb3 import game_of, zipped_with_setup
from cardhall.agents.loading import label
from cardhall.envs.adapters.sb3 import SB3Env
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import Player
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, brief, whole_number
from cardhall.support.files import user_path, write_atomically, writing
from cardhall.train.arena import evaluate
from cardhall.train.curve import Curve, Point
from cardhall.train.workers.tasks import on_one_thread

__all__ = ["ArenaCallback", "SelfPlayCallback"]


class _Periodic(BaseCallback):
    """Acts at the start, and then about `every` so many steps."""

    def __init__(self, every: int) -> None:
        super().__init__()
        self._every = whole_number("every", every, 1, 2**62)
        self._last_steps: int | None = None

    # Only between rollouts has the model learned from all the steps that it has taken.
    def _on_rollout_start(self) -> None:
        last, steps = self._last_steps, self.model.num_timesteps
        if last is None or steps // self._every != last // self._every:
            self._last_steps = steps
            self._act()

    def _on_step(self) -> bool:
        return True

    @abstractmethod
    def _act(self) -> None: ...


class SelfPlayCallback(_Periodic):
    """Adds a frozen copy of the model to the env's pool, about `every` so many steps.

    The latest `keep` copies play a `share` of the games, and the env's own opponents the rest.
    """

    def __init__(self, *, every: int = 1000, keep: int = 1, share: float = 0.9) -> None:
        super().__init__(every)
        if not isinstance(share, int | float | np.number) or not 0.01 <= share <= 1:
            raise InputError(f"share must be a number from 0.01 to 1, not {brief(share)}")
        self._keep: int = whole_number("keep", keep, 1, 1000)
        self._share: Fraction = Fraction(float(share)).limit_denominator(100)

    def _act(self) -> None:
        env = self.training_env
        game, _ = game_of(env)
        name = f"snapshot at {self.model.num_timesteps:,} steps"
        snapshot = _Snapshot(self._frozen_policy(), name, game=game.name)
        shares_a_pool = isinstance(env.unwrapped, SB3Env)
        for index in range(1 if shares_a_pool else env.num_envs):
            pool = self._with_snapshot(env.get_attr("pool", index)[0], snapshot)
            env.env_method("set_opponents", pool=pool, indices=None if shares_a_pool else index)

    def _frozen_policy(self) -> Policy:
        network: Any = self.model.policy
        game, encoding = game_of(self.training_env)
        if hasattr(network, "exports_for") and network.exports_for(encoding):  # MoveScoringPolicy
            return cast(Policy, network.export())
        policy = ModelPolicy.of(game, self.model, label(self.model))
        # The last distribution is part of a graph, which torch cannot copy.
        last = vars(network.action_dist).get("distribution")
        left_out = {id(network.optimizer): None, id(last): None}
        return replace(policy, act=deepcopy(policy.act, left_out))

    def _with_snapshot(self, pool: list[list[Player]], latest: Agent) -> list[list[Player]]:
        """A pool is drawn from uniformly, so shares are made by repeating its lineups."""
        by_identity = {tuple(map(id, lineup)): lineup for lineup in pool}
        counts = Counter(tuple(map(id, each)) for each in pool if type(each[0]) is not _Snapshot)
        snapshots = [each for key, each in by_identity.items() if key not in counts]
        snapshots.append([latest])
        del snapshots[: -self._keep]
        repeats = math.gcd(*counts.values())
        own = [by_identity[key] for key, count in counts.items() for _ in range(count // repeats)]
        if not own or self._share == 1:
            return snapshots
        odds = self._share / (1 - self._share) * len(own) / len(snapshots)
        return own * odds.denominator + snapshots * odds.numerator


class _Snapshot(Agent):
    def choose(self, view: View) -> Ints:
        """On more threads, NumPy's and torch's would spin against each other."""
        moves: Ints = on_one_thread(super().choose, view)
        return moves


class ArenaCallback(_Periodic):
    """Checks the model at the start, about `every` so many steps, and at the end.

    Every check plays the same deals, under the env's rules. Their seed is a hash, so neither
    training nor a later evaluation meets them. The scores go to `curve`, and to SB3's logger.
    The model with the highest mean score so far is saved to the zip file `best`.
    """

    def __init__(
        self,
        *against: Any,
        every: int = 20_000,
        games: int = 2000,
        best: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(every)
        if not against:
            raise InputError("name at least one agent to be checked against")
        self._against = against
        self._games = games
        self._best_file = None if best is None else user_path(best)
        if self._best_file and (self._best_file.is_dir() or not self._best_file.name):
            raise InputError(f"best must name a file, such as best.zip, not the folder {best}")
        self._best_mean = -math.inf
        self._points: list[Point] = []

    @property
    def curve(self) -> Curve:
        """Its title is the model's `name`, if it has one, as in the arena."""
        title = label(self.model) if self._points else "Training"
        return Curve(title, list(self._points))

    def _on_training_end(self) -> None:
        if self._last_steps != self.model.num_timesteps:
            self._last_steps = self.model.num_timesteps
            self._act()

    def _act(self) -> None:
        game, encoding = game_of(self.training_env)
        match = self._games, derive_seed(0, "checks")
        scores = [
            evaluate(game, self.model, opponent, *match, workers=1, **asdict(encoding.rules))
            for opponent in self._against
        ]
        for opponent, score in zip(self._against, scores, strict=True):
            self._points.append({"steps": self.model.num_timesteps} | score.as_dict())
            self.logger.record(f"arena/{label(opponent)}", score.mean)
        if (mean := fmean(score.mean for score in scores)) > self._best_mean:
            self._best_mean = mean
            self._save()

    def _save(self) -> None:
        if (path := self._best_file) is None:
            return
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        zipped = zipped_with_setup(game_of(self.training_env)[0], self.model, label(self.model))
        write_atomically(path if path.suffix else path.with_suffix(".zip"), zipped)
        if normaliser := self.model.get_vec_normalize_env():  # to train on with
            statistics = path.with_name(f"{path.stem}_vecnormalize.pkl")
            write_atomically(statistics, pickle.dumps(normaliser))
