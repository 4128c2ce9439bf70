"""PPO in which every seat learns, with a critic that sees all the cards.

The next games are played while the last ones are learned from, so the weights that play are one
update behind. That holds with a single worker too, so the workers never change a run.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import load
from cardhall.agents.features import Features, features_of
from cardhall.agents.network import NetworkPolicy, Shape
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import derive_seed
from cardhall.support.errors import InputError
from cardhall.support.memory import require_memory
from cardhall.train.runs.settings import PARTS, SelfPlaySettings
from cardhall.train.runs.torch_network import Layers, migrate_on_loading
from cardhall.train.runs.trainer import Update
from cardhall.train.self_play import devices
from cardhall.train.self_play.gpu import GpuRollouts
from cardhall.train.self_play.losses import Losses
from cardhall.train.self_play.rollout import Batch, Experience, Played, RolloutPolicy
from cardhall.train.soap import Soap
from cardhall.train.workers import Workers

_MOMENTUM, _WEIGHT_DECAY, _MAX_GRADIENT_NORM = 0.9, 0.02, 1.0
_WARM_UP_STEPS = 50  # the optimizer's first bases are poor, and would wreck a trained start
_SATURATION_WEIGHT, _STEPS_PER_STATISTICS = 0.4, 8
_MAGNET_WEIGHT = 0.7  # an agent that must mix is pulled towards its own average
_FORESIGHT_WEIGHT = 2.5
_TARGET_KL = 0.02  # above it, the actor's learning rate is lowered
_AVERAGED_SHARE = 0.05  # the saved agent is a moving average over this share of the steps
_CRITIC_STEP = 0.15  # the games are valued by a moving average of the critic, which is less noisy
_NICENESS = 4  # the workers give way to the learner, or they finish first and leave cores idle
_BYTES_A_GAME = 400_000  # its decisions' features, and their joined copy


class _Networks(nn.Module):
    """All that a checkpoint holds beside the optimizer."""

    updates: Tensor
    actor_rate: Tensor  # relative to the critic's

    def __init__(self, layers: Layers, baselines: int) -> None:
        super().__init__()
        self.present = layers
        units = layers.shape.width // (2 if layers.shape.by_seat else 1)  # the critic's first
        self.opponents = nn.Parameter(torch.zeros(baselines, units))
        self.behaviour = deepcopy(layers).requires_grad_(False)  # plays the next games
        self.register_buffer("behaviour_opponents", self.opponents.data.clone())
        self.average = deepcopy(layers).requires_grad_(False)
        self.register_buffer("updates", torch.tensor(0))
        self.register_buffer("actor_rate", torch.tensor(1.0))
        self.register_load_state_dict_pre_hook(_from_format_2)  # type: ignore[no-untyped-call]

    def advance_behaviour(self) -> None:
        self.updates += 1
        step = min(max(_CRITIC_STEP, 10 / int(self.updates)), 1)  # a new critic changes quickly
        actor = self.present.actor_tensors
        _move_towards(self.behaviour, self.present, 1, slice(actor))
        _move_towards(self.behaviour, self.present, step, slice(actor, None))
        self.get_buffer("behaviour_opponents").lerp_(self.opponents.data, step)


def _move_towards(layers: Layers, goal: Layers, share: float, part: slice = slice(None)) -> None:
    for own, other in list(zip(layers.parameters(), goal.parameters(), strict=True))[part]:
        own.lerp_(other.data, share)


class Learner:
    def __init__(self, game: Game, chosen: SelfPlaySettings, stack: ExitStack) -> None:
        self._game = game
        self._settings = settings = chosen.sized()
        self._device = device = devices.device_named(settings.device)
        bfloat16 = devices.has_bfloat16(device) if settings.bfloat16 is None else settings.bfloat16
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        require_memory(settings.games, _BYTES_A_GAME)
        self._features = features = features_of(game)
        self._baselines = [load(game, name) for name in settings.opponents]
        self._variants = _rules_to_mix(game, settings, features)
        # Games against nothing but baselines need no mix.
        self._has_magnet = features.stochastic and settings.pool < 1

        parts = {part: part not in settings.without for part in PARTS}
        parts["by_seat"] &= features.seat_size > 0
        parts["foresight"] &= not features.stochastic
        parts["guess"] = bool(settings.guess and features.hidden_size)
        layers = Layers(Shape(settings.width, critic=True, depth=settings.depth, **parts), features)
        self.module = _Networks(layers, len(self._baselines)).to(device)
        learned = [*layers.parameters(), self.module.opponents]
        actor = layers.actor_tensors
        groups = [{"params": learned[:actor]}, {"params": learned[actor:]}]
        self.optimizer = Soap(groups, _MOMENTUM, _WEIGHT_DECAY)
        migrate_on_loading(self.optimizer, layers)
        self.optimizer.register_load_state_dict_pre_hook(_forget_moments_of_format_2)

        workers = stack.enter_context(Workers(settings.workers, settings.ray, niceness=_NICENESS))
        workers.start()  # a wrong address should fail before the run has a folder
        self._rollouts = (
            GpuRollouts(workers.size, stack, self.module.behaviour, self._dtype)
            if device.type == "cuda" and settings.ray is None
            else devices.Rollouts(workers, stack)
        )
        self._next_games: Callable[[], list[Played]] | None = None

    @staticmethod
    def default_threads(settings: SelfPlaySettings) -> int:
        """The other cores play the next games."""
        on_cpu = devices.device_named(settings.device).type == "cpu"
        return max(torch.get_num_threads() // 2, 1) if on_cpu else 1

    def begin(self) -> None:
        module = self.module
        if start := self._settings.starting_policy():
            weights = {name: torch.tensor(array) for name, array in start.weights.items()}
            module.present.load_state_dict(weights, strict=False)  # it may lack a critic
        for copy in (module.behaviour, module.average):
            _move_towards(copy, module.present, 1)

    def learn(self, steps: int, seed: int, learning_rate: float, entropy: float) -> Update:
        started = time.process_time()
        games = self._next_games or self._rollouts.start(self._batches())
        self.module.advance_behaviour()
        self._next_games = self._rollouts.start(self._batches())
        played, figures = games(), {}
        # An update counts for a step at least, as the next one's seed comes from the count.
        new_steps = max(sum(each.decisions for each in played), 1)
        if found := [each.experience for each in played if each.experience is not None]:
            experience = devices.joined(found, self._device)
            figures = self._improve(experience, np.random.default_rng(seed), learning_rate, entropy)
            share = min(new_steps / (_AVERAGED_SHARE * (steps + new_steps)), 1)
            _move_towards(self.module.average, self.module.present, share)
        seconds = time.process_time() - started + self._rollouts.seconds_elsewhere(played)
        return Update(new_steps, seconds, figures)

    def export(self) -> NetworkPolicy:
        learned_rules = tuple(dict.fromkeys(self._variants))
        return replace(self.module.average.exported(), learned_rules=learned_rules)

    def _batches(self) -> list[Batch]:
        """Each has one set of rules and one opponent, so that its games move in large steps."""
        settings, module = self._settings, self.module
        rng = np.random.default_rng(derive_seed(settings.seed, "games", int(module.updates)))
        biases = module.get_buffer("behaviour_opponents").cpu().numpy().copy()
        policy, batches = RolloutPolicy(**vars(module.behaviour.exported())), []
        pooled = round(settings.games * settings.pool)
        for games, is_pooled in ((settings.games - pooled, False), (pooled, True)):
            parts = min(max(round(settings.batches * games / settings.games), 1), games)
            for part in range(parts):
                rules = self._variants[rng.integers(len(self._variants))]
                size, seed = (games + part) // parts, int(rng.integers(2**63))
                batch = Batch(self._game, rules, size, seed, policy, settings.gae_lambda)
                if is_pooled:
                    index = int(rng.integers(len(self._baselines)))
                    batch = replace(
                        batch,
                        opponent=self._baselines[index],
                        opponent_index=1 + index,
                        opponent_bias=biases[index],
                    )
                else:
                    batch = replace(batch, alternatives=settings.alternatives)
                batches.append(batch)
        return batches

    def _improve(
        self, experience: Experience, rng: np.random.Generator, rate: float, entropy: float
    ) -> dict[str, float]:
        settings, module = self._settings, self.module
        magnet = module.average if self._has_magnet else None
        losses_of = Losses(module.present, module.opponents, experience, self._dtype, magnet)
        weights = {"policy_loss": 1, "entropy": -entropy, "value_loss": 1}
        weights |= {"guess_loss": settings.guess, "magnet_kl": _MAGNET_WEIGHT}
        weights |= {"foresight_loss": _FORESIGHT_WEIGHT, "saturation": _SATURATION_WEIGHT}
        actor_rate, seen = float(module.actor_rate), defaultdict(list)
        for minibatch in losses_of.minibatches(settings.batch_size, int(rng.integers(2**63))):
            is_due = self.optimizer.steps % _STEPS_PER_STATISTICS == 0
            losses = (losses_of.with_unit_statistics if is_due else losses_of)(minibatch)
            terms = [weights[name] * losses[name] for name in weights if name in losses]
            self._descend(torch.stack(terms).sum(), rate * actor_rate, rate)
            for name, loss in losses.items():
                seen[name].append(loss.detach())
        figures = {name: float(torch.stack(each).mean()) for name, each in seen.items()}
        change = 0.8 if figures["approx_kl"] > _TARGET_KL else 1.1
        module.actor_rate.mul_(change).clamp_(0.05, 1)
        return figures | {"actor_rate": actor_rate}

    def _descend(self, loss: Tensor, actor_rate: float, critic_rate: float) -> None:
        warm_up = min((self.optimizer.steps + 1) / _WARM_UP_STEPS, 1)
        actor, critic = self.optimizer.param_groups
        actor["lr"] = actor_rate * warm_up
        critic["lr"] = critic_rate * warm_up
        self.optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(actor["params"] + critic["params"], _MAX_GRADIENT_NORM)
        self.optimizer.step()


def _rules_to_mix(game: Game, settings: SelfPlaySettings, features: Features) -> list[Any]:
    """The chosen rules win over the game's own mix, such as its mix of table sizes."""
    if settings.all_rules and not features.all_rules:
        raise InputError(f"all_rules needs features that tell the rules, which {game.name} lacks")
    variants = features.all_rules if settings.all_rules else game.variants
    return [game.rules(**each | settings.rules) for each in variants]


def _from_format_2(module: _Networks, state: dict[str, Tensor], *unused: Any) -> None:
    """Such a checkpoint has past policies, and two more rows of opponents: itself, and those."""
    if "opponents.weight" not in state:
        return
    state["opponents"] = state["behaviour_opponents"] = state.pop("opponents.weight")[2:]
    state["updates"] = torch.tensor(100)  # enough that its critic does not count as new
    state["actor_rate"] = torch.ones(())
    for name in list(state):
        part, _, inner = name.partition(".")
        if part == "past":
            del state[name]
        elif part == "present":
            state[f"behaviour.{inner}"] = state[name]
            state.setdefault(f"average.{inner}", state[name])


def _forget_moments_of_format_2(optimizer: Any, saved: dict[str, Any]) -> None:
    """Those of the opponents, whose rows have changed."""
    last = saved["param_groups"][-1]["params"][-1]
    rows = len(optimizer.param_groups[-1]["params"][-1])
    if last in saved["state"] and len(saved["state"][last]["mean"]) != rows:
        del saved["state"][last]
