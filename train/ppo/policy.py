"""A MaskablePPO policy that scores each legal move, rather than having an output per action.

What it learns about one pair or straight then carries over to all the others, and its cost follows
the few legal moves instead of the size of the action space.
"""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.agents.features import Inputs, features_of, legal_actions
from cardhall.agents.foreign.sb3 import PlainObservations, game_of
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError
from cardhall.train.ppo.buffer import MoveScoringBuffer
from cardhall.train.runs.settings import PPOSettings
from cardhall.train.runs.torch_network import Choice, Layers, migrate_on_loading
from cardhall.train.soap import Soap

__all__ = ["MoveScoringPolicy", "tuned_settings"]


def tuned_settings(env: VecEnv, **changes: Any) -> dict[str, Any]:
    """MaskablePPO's arguments for `MoveScoringPolicy` in `env`, as `cardhall train` has them.

    `changes` replace any of them, and `policy_kwargs` are merged.
    """
    game, encoding = game_of(env)
    normaliser = unwrap_vec_normalize(env)
    is_scaled = normaliser is not None and normaliser.norm_reward
    scale = 1.0 if is_scaled else features_of(game).reward_scale(game, encoding.rules)
    tuned = PPOSettings(game.name)
    policy = {"game": game.name, "rules": asdict(encoding.rules), "width": tuned.width}
    return {
        "policy_kwargs": policy | {"value_scale": scale} | changes.pop("policy_kwargs", {}),
        "rollout_buffer_class": MoveScoringBuffer,
        "n_steps": max(tuned.envs * tuned.rollout // env.num_envs, tuned.rollout),
        "batch_size": tuned.batch_size,
        "n_epochs": tuned.epochs,
        "learning_rate": LinearSchedule(tuned.learning_rate, tuned.learning_rate / 20, 1),
        "ent_coef": tuned.entropy / 2,  # which a run anneals
        "vf_coef": 0.5 / scale**2,
        "gamma": 1.0,  # a payoff is worth the same however long the game takes
        "gae_lambda": tuned.gae_lambda,
        "device": "cpu",  # the features are NumPy's work, and the network is small
    } | changes


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """Use as `MaskablePPO(MoveScoringPolicy, env, **tuned_settings(env))`.

    It reads the env's plain observations and default actions. Give it any house `rules` of the env.
    `value_scale` multiplies the critic's output. The optimizer is SOAP, unless you name another.
    """

    def __init__(
        self,
        *args: Any,
        game: str | Game,
        width: int = 192,
        rules: Mapping[str, Any] | None = None,
        value_scale: float = 1.0,
        **kwargs: Any,
    ) -> None:
        self._game = find_game(game)
        self._width = width
        self._switches = dict(rules or {})
        self._value_scale = value_scale
        self._encoding = self._game.encoding(self._game.rules(**self._switches))
        self._features = features_of(self._game).under(self._encoding.rules)
        self._plain = PlainObservations(self._game, self._encoding)
        if not kwargs.keys() & {"optimizer_class", "optimizer_kwargs"}:
            kwargs |= {"optimizer_class": Soap, "optimizer_kwargs": {"momentum": 0.9}}
        super().__init__(*args, **kwargs)

    def export(self) -> network.NetworkPolicy:
        """The same policy in NumPy, as it plays without torch."""
        return replace(self.actor.exported(), learned_rules=(self._encoding.rules,))

    def exports_for(self, encoding: Encoding[Any]) -> bool:
        """Whether the export sees what that encoding shows; with `tracker=False` it sees more."""
        return bool(replace(encoding, rules=self._encoding.rules) == self._encoding)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        inputs = self._read(obs, action_masks)
        choice, values = self._weigh(inputs)
        scores = choice.log_probs.detach().cpu().numpy() if deterministic else choice.noisy()
        actions = inputs.options.best(scores)
        log_probs = self._of_actions(inputs.options, choice.log_probs, actions)
        # SB3 hands this tensor to the rollout buffer, and has no other way from here to there.
        log_probs.inputs = inputs  # type: ignore[attr-defined]
        return self._tensor(actions), values, log_probs

    def evaluate_actions(
        self, obs: Tensor | Inputs, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        inputs = obs if isinstance(obs, Inputs) else self._read(obs, action_masks)
        choice, values = self._weigh(inputs)
        log_probs = self._of_actions(inputs.options, choice.log_probs, actions.cpu().numpy())
        return values, log_probs, choice.entropy()

    def predict_values(self, obs: Any) -> Tensor:
        nothing = np.zeros(0, np.int64)
        states, _ = self._describe(self._checked(obs), nothing, nothing)
        return self._values(self.actor.summarise(self._tensor(states)))

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        inputs = self._read(obs, action_masks)
        (log_probs, rows, games, _), _ = self._weigh(inputs)
        logits = log_probs.new_full((games, self._action_count), -1e8)
        logits[rows, self._tensor(inputs.options.moves)] = log_probs
        return self.action_dist.proba_distribution(logits)

    def _predict(
        self, observation: Any, deterministic: bool = False, action_masks: Any = None
    ) -> Tensor:
        """Without the dense distribution, which would take most of the time."""
        return self.forward(observation, deterministic, action_masks)[0]

    def _build(self, lr_schedule: Any) -> None:
        self._check_spaces()
        self.actor = Layers(network.Shape(self._width), self._features)
        summary = self._width // 2
        self.critic = nn.Sequential(nn.Linear(summary, summary), nn.ReLU(), nn.Linear(summary, 1))
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)
        migrate_on_loading(self.optimizer, self.actor)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {
            "game": self._game.name,
            "width": self._width,
            "rules": self._switches,
            "value_scale": self._value_scale,
        }

    @property
    def _action_count(self) -> int:
        return int(getattr(self.action_space, "n", 0))

    def _check_spaces(self) -> None:
        space = self.observation_space
        shape = (space["observation"] if isinstance(space, Dict) else space).shape
        encoding = self._encoding
        if shape != (encoding.layout.size,):
            raise InputError(
                f"MoveScoringPolicy reads {self._game.name}'s default observation of "
                f"{encoding.layout.size} numbers, with no frame stack or history, not shape {shape}"
            )
        only_space = len(encoding.action_spaces()) == 1  # which other rules may make smaller
        count = self._action_count
        if count > encoding.action_count or (count < encoding.action_count and not only_space):
            raise InputError(
                f"MoveScoringPolicy takes {self._game.name}'s default action space, of "
                f"{encoding.action_count} actions, not {count}: leave out actions='full' and "
                "stakes='exact', and give it the env's house rules as `rules`"
            )

    def _checked(self, obs: Any) -> Floats:
        is_traced = torch.jit.is_tracing()  # type: ignore[attr-defined, no-untyped-call]
        if is_traced or torch.compiler.is_exporting():
            raise InputError(
                "MoveScoringPolicy cannot be traced or exported to ONNX, as it makes its features "
                "outside torch; its export() plays in NumPy, without torch"
            )
        observations: Floats = (obs["observation"] if isinstance(obs, dict) else obs).cpu().numpy()
        if not self._plain.include(observations):
            raise InputError(
                "MoveScoringPolicy reads the cards from plain observations, and a wrapper has "
                "normalised or changed these; under VecNormalize, pass norm_obs=False"
            )
        return observations

    def _describe(self, observations: Floats, rows: Ints, actions: Ints) -> tuple[Floats, Floats]:
        try:
            return self._features.of_observations(observations, rows, actions)
        except InputError as error:
            remedy = "give MoveScoringPolicy the env's house rules as `rules`"
            raise InputError(f"{error}; {remedy}") from None

    def _read(self, obs: Tensor, masks: Any) -> Inputs:
        """The options are action ids."""
        observations = self._checked(obs)
        if masks is None:
            raise ValueError("this policy scores the legal moves, so it needs action_masks")
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        games = len(observations)
        rows, actions = legal_actions(masks.reshape(games, self._action_count))
        options = LegalMoves.from_rows(rows, actions, games)
        return Inputs(options, *self._describe(observations, rows, actions))

    def _weigh(self, inputs: Inputs) -> tuple[Choice, Tensor]:
        """The choice among the legal actions, and each position's value."""
        summary = self.actor.summarise(self._tensor(inputs.states))
        moves, rows = self._tensor(inputs.moves), self._tensor(inputs.options.rows)
        return self.actor.choice(summary, moves, rows), self._values(summary)

    def _values(self, summary: Tensor) -> Tensor:
        values: Tensor = self.critic(summary) * self._value_scale
        return values

    def _of_actions(self, legal: LegalMoves, log_probs: Tensor, actions: np.ndarray) -> Tensor:
        return log_probs[self._tensor(np.flatnonzero(legal.moves == actions[legal.rows]))]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
