"""A MaskablePPO policy that scores each legal move, rather than having an output per action.

What it learns about one pair or straight then carries over to all the others, and its cost follows
the few legal moves instead of the size of the action space.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.agents.features import features_of, legal_actions
from cardhall.agents.foreign.sb3 import PlainObservations
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError
from cardhall.train.runs.torch_network import Choice, Layers, migrate_on_loading

__all__ = ["MoveScoringPolicy"]


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """Use as `MaskablePPO(MoveScoringPolicy, env, policy_kwargs={"game": "big2"})`.

    It reads the env's plain observations and default actions. Give it any house `rules` of the env.
    """

    def __init__(
        self,
        *args: Any,
        game: str | Game,
        width: int = 192,
        rules: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self._game = find_game(game)
        self._width = width
        self._switches = dict(rules or {})
        self._encoding = self._game.encoding(self._game.rules(**self._switches))
        self._features = features_of(self._game).under(self._encoding.rules)
        self._plain = PlainObservations(self._game, self._encoding)
        super().__init__(*args, **kwargs)

    def export(self) -> network.NetworkPolicy:
        """The same policy in NumPy, as it plays without torch."""
        return replace(self.actor.exported(), learned_rules=(self._encoding.rules,))

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, choice, values = self._weigh(obs, action_masks)
        scores = choice.log_probs.detach().cpu().numpy() if deterministic else choice.noisy()
        actions = legal.best(scores)
        return self._tensor(actions), values, self._of_actions(legal, choice.log_probs, actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, choice, values = self._weigh(obs, action_masks)
        log_probs = self._of_actions(legal, choice.log_probs, actions.cpu().numpy())
        return values, log_probs, choice.entropy()

    def predict_values(self, obs: Any) -> Tensor:
        nothing = np.zeros(0, np.int64)
        states, _ = self._describe(self._checked(obs), nothing, nothing)
        values: Tensor = self.critic(self.actor.summarise(self._tensor(states)))
        return values

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        legal, (log_probs, _, _), _ = self._weigh(obs, action_masks)
        logits = log_probs.new_full((len(legal), self._action_count), -1e8)
        logits[self._tensor(legal.rows), self._tensor(legal.moves)] = log_probs
        return self.action_dist.proba_distribution(logits)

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

    def _weigh(self, obs: Tensor, masks: Any) -> tuple[LegalMoves, Choice, Tensor]:
        """The legal actions, the choice among them, and each observation's value."""
        if masks is None:
            raise ValueError("this policy scores the legal moves, so it needs action_masks")
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        observations = self._checked(obs)
        games = len(observations)
        rows, actions = legal_actions(masks.reshape(games, self._action_count))
        states, moves = self._describe(observations, rows, actions)
        summary = self.actor.summarise(self._tensor(states))
        choice = self.actor.choice(summary, self._tensor(moves), self._tensor(rows))
        return LegalMoves.from_rows(rows, actions, games), choice, self.critic(summary)

    def _of_actions(self, legal: LegalMoves, log_probs: Tensor, actions: np.ndarray) -> Tensor:
        return log_probs[self._tensor(np.flatnonzero(legal.moves == actions[legal.rows]))]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
