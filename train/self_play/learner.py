"""PPO in which every seat learns, with a critic that sees all the cards."""

import time
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import nn

from cardhall.agents import Agent, load
from cardhall.agents.features import Features, features_of
from cardhall.agents.network import NetworkPolicy, Shape
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError
from cardhall.support.memory import require_memory
from cardhall.train.runs.settings import SelfPlaySettings
from cardhall.train.runs.torch_network import (
    Bfloat16Policy,
    Layers,
    device_named,
    has_bfloat16,
    joined,
    migrate_on_loading,
)
from cardhall.train.runs.trainer import Update
from cardhall.train.self_play.experience import Experience
from cardhall.train.self_play.games import Batch, Played, play
from cardhall.train.self_play.losses import Losses
from cardhall.train.soap import Soap
from cardhall.train.workers import Workers

_MOMENTUM, _DECAY, _LARGEST_GRADIENT = 0.9, 0.02, 1.0
_SATURATION_WEIGHT, _STEPS_PER_WATCH = 0.04, 4
_WARM_UP_STEPS = 50  # the optimizer's first bases are poor, and would wreck a trained start
_PAST_SELVES, _SNAPSHOT_CHANCE = 6, 0.05
_BYTES_A_GAME = 300_000  # its decisions' features, and their joined copy


class Learner:
    def __init__(self, game: Game, settings: SelfPlaySettings, stack: ExitStack) -> None:
        self._device = device_named(settings.device)
        asked = settings.bfloat16
        self._bfloat16 = has_bfloat16(self._device) if asked is None else asked
        require_memory(settings.games, _BYTES_A_GAME)
        self._game = game
        self._settings = settings
        self._features = features_of(game)
        if settings.look_ahead and not self._features.hidden_size:
            raise InputError(f"look_ahead needs a critic that sees all, which {game.name} lacks")
        self._baselines = [load(game, name) for name in settings.against]
        self._variants = _rules_to_mix(game, settings, self._features)
        guesses = bool(settings.guess and self._features.hidden_size)
        shape = Shape(settings.width, settings.history, critic=True, guess=guesses)
        self._layers = Layers(shape, self._features)
        actor = Shape(settings.width, settings.history)
        self._past = nn.ModuleList(Layers(actor, self._features) for _ in range(_PAST_SELVES))
        # For the critic: the learner itself, which stays 0; a past self; and each baseline.
        self._opponents = nn.Embedding(2 + len(self._baselines), settings.width, padding_idx=0)
        nn.init.zeros_(self._opponents.weight)
        self._learned = nn.ModuleDict({"present": self._layers, "opponents": self._opponents})
        self._learned.to(self._device)
        self.module = nn.ModuleDict({**self._learned, "past": self._past})
        self._average = self._layers
        if settings.average:
            self._average = self.module["average"] = deepcopy(self._layers)
        learned, split = list(self._learned.parameters()), 2 * len(actor.layers(self._features))
        # The actor's weights come first.
        groups = [{"params": learned[:split]}, {"params": learned[split:]}]
        self.optimizer = Soap(groups, _MOMENTUM, _DECAY, self._bfloat16)
        migrate_on_loading(self.optimizer, self._layers)
        self._workers = stack.enter_context(Workers(settings.workers, settings.ray))
        self._workers.start()  # a wrong address should fail before the run has a folder
        self._thread = stack.enter_context(ThreadPoolExecutor(1))  # waits for the games ahead
        self._ahead: Future[list[Played]] | None = None

    def begin(self) -> None:
        if start := self._settings.starting_policy():
            self._layers.start_from(start)
            self._layers.soften(self._settings.soften)
        self._average.load_state_dict(self._layers.state_dict())

    def learn(self, seed: int, learning_rate: float, entropy: float) -> Update:
        rng = np.random.default_rng(seed)
        if not self.optimizer.state or rng.random() < _SNAPSHOT_CHANCE:
            self._remember(rng)
        played = self._ahead.result() if self._ahead else self._play(self._batches(rng))
        if self._settings.overlap and not self._workers.in_this_process:
            self._ahead = self._thread.submit(self._play, self._batches(rng))
        started, figures = time.process_time(), {}
        if found := [each.experience for each in played if each.experience is not None]:
            figures = self._improve(joined(found, self._device), rng, learning_rate, entropy)
        seconds = time.process_time() - started + sum(each.core_seconds for each in played)
        # An update counts for a step at least, as the next one's seed comes from the count.
        return Update(max(sum(each.decisions for each in played), 1), seconds, figures)

    def export(self) -> NetworkPolicy:
        learned = tuple(dict.fromkeys(self._variants))
        return NetworkPolicy(self._average.weights(), self._features, learned)

    def _play(self, batches: list[Batch]) -> list[Played]:
        return list(self._workers.map(play, batches))

    def _remember(self, rng: np.random.Generator) -> None:
        """Overwriting a past self at random keeps some recent ones and a few old ones."""
        one = [self._past[int(rng.integers(_PAST_SELVES))]]
        for past in one if self.optimizer.state else self._past:
            past.load_state_dict(self._layers.state_dict(), strict=False)

    def _batches(self, rng: np.random.Generator) -> list[Batch]:
        """Each has one set of rules and one opponent, so that its games move in large steps."""
        settings, batches = self._settings, []
        kind = Bfloat16Policy if settings.bfloat16 else NetworkPolicy
        learner = kind(self._layers.weights(), self._features)
        biases = self._opponents.weight.detach().cpu().numpy()
        for games in np.array_split(range(settings.games), min(settings.batches, settings.games)):
            index, opponent = self._opponent(rng)
            batch = Batch(
                game=self._game,
                rules=self._variants[rng.integers(len(self._variants))],
                games=len(games),
                seed=int(rng.integers(2**63)),
                learner=learner,
                opponent=opponent,
                opponent_index=index,
                opponent_bias=biases[index],
                pool=settings.pool,
                gae_lambda=settings.gae_lambda,
                keep=settings.keep,
                look_ahead=settings.look_ahead,
            )
            batches.append(batch)
        return batches

    def _opponent(self, rng: np.random.Generator) -> tuple[int, Agent]:
        if rng.random() < self._settings.past:
            past = self._past[int(rng.integers(_PAST_SELVES))]
            assert isinstance(past, Layers)
            return 1, Agent(NetworkPolicy(past.weights(), self._features), "a past self")
        index = int(rng.integers(len(self._baselines)))
        return 2 + index, self._baselines[index]

    def _improve(
        self,
        experience: Experience[torch.Tensor],
        rng: np.random.Generator,
        rate: float,
        entropy: float,
    ) -> dict[str, float]:
        settings = self._settings
        losses_of = Losses(self._layers, self._opponents, experience, self._bfloat16)
        seen = defaultdict(list)
        shares = {"gain": -1, "entropy": -entropy, "value_error": 1, "guess_error": settings.guess}
        shares["saturation"] = _SATURATION_WEIGHT
        for _ in range(settings.epochs):
            for minibatch in losses_of.minibatches(settings.batch_size, int(rng.integers(2**63))):
                losses = losses_of(minibatch, watch=self.optimizer.steps % _STEPS_PER_WATCH == 0)
                parts = [shares.get(name, 0) * loss for name, loss in losses.items()]
                self._descend(torch.stack(parts).sum(), rate)
                for name, loss in losses.items():
                    seen[name].append(loss.detach())
        return {name: float(torch.stack(each).mean()) for name, each in seen.items()}

    def _descend(self, loss: torch.Tensor, rate: float) -> None:
        steps = self.optimizer.steps
        actor, others = self.optimizer.param_groups
        others["lr"] = rate * min((steps + 1) / _WARM_UP_STEPS, 1)
        actor["lr"] = others["lr"] * self._settings.actor_rate
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(self._learned.parameters(), _LARGEST_GRADIENT)
        self.optimizer.step()
        if span := self._settings.average:
            share = 1 / min(span, 1 + steps / 10)  # the first steps are soon out of date
            for mean, present in zip(
                self._average.parameters(), self._layers.parameters(), strict=True
            ):
                mean.data.lerp_(present.data, share)


def _rules_to_mix(game: Game, settings: SelfPlaySettings, features: Features) -> list[Any]:
    """The chosen rules win over the game's own mix, such as its mix of table sizes."""
    if settings.all_rules and not features.all_rules:
        raise InputError(f"all_rules needs features that tell the rules, which {game.name} lacks")
    variants = features.all_rules if settings.all_rules else game.variants
    return [game.rules(**each | settings.rules) for each in variants]
