"""A MaskablePPO policy that scores each legal move, rather than having an output per action.

What it learns about one pair or straight then carries over to all the others, and its cost follows
the few legal moves instead of the size of the action space.
"""

from typing import Any

import numpy as np
import torch
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.agents.features import features_of, legal_actions
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.registry import Game, find_game
from cardhall.train.runs.torch_network import Choice, Layers

__all__ = ["MoveScoringPolicy"]


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """Use as `MaskablePPO(MoveScoringPolicy, env, policy_kwargs={"game": "big2"})`."""

    def __init__(self, *args: Any, game: str | Game, width: int = 192, **kwargs: Any) -> None:
        self._game, self._width = find_game(game), width
        self._features = features_of(self._game)
        super().__init__(*args, **kwargs)

    def export(self) -> network.NetworkPolicy:
        """The same policy in NumPy, as it plays without torch."""
        return network.NetworkPolicy(self.actor.weights(), self._features)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, choice, values = self._judge(obs, action_masks)
        scores = choice.log_probs.detach().cpu().numpy() if deterministic else choice.noisy()
        actions = legal.best(scores)
        return self._tensor(actions), values, self._of_actions(legal, choice.log_probs, actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, choice, values = self._judge(obs, action_masks)
        log_probs = self._of_actions(legal, choice.log_probs, actions.cpu().numpy())
        return values, log_probs, choice.entropy()

    def predict_values(self, obs: Any) -> Tensor:
        nothing = np.zeros(0, np.int64)
        states, _ = self._features.of_observations(obs.cpu().numpy(), nothing, nothing)
        values: Tensor = self.critic(self.actor.summarise(self._tensor(states)))
        return values

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        legal, (log_probs, _, _), _ = self._judge(obs, action_masks)
        logits = log_probs.new_full((len(legal), self._game.configure().action_count), -1e8)
        logits[self._tensor(legal.rows), self._tensor(legal.moves)] = log_probs
        return self.action_dist.proba_distribution(logits)

    def _build(self, lr_schedule: Any) -> None:
        sizes = network.Shape(self._width).layers(self._features)
        self.actor = Layers(sizes)
        summary = sizes["state_2"][1]
        self.critic = nn.Sequential(nn.Linear(summary, summary), nn.ReLU(), nn.Linear(summary, 1))
        self.optimizer = torch.optim.Adam(self.parameters(), lr=lr_schedule(1), eps=1e-5)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {
            "game": self._game.name,
            "width": self._width,
        }

    def _judge(self, obs: Tensor, masks: Any) -> tuple[LegalMoves, Choice, Tensor]:
        """The legal actions, the choice among them, and each observation's value."""
        if masks is None:
            raise ValueError("this policy scores the legal moves, so it needs action_masks")
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        rows, actions = legal_actions(masks.reshape(len(obs), -1))
        states, moves = self._features.of_observations(obs.cpu().numpy(), rows, actions)
        summary = self.actor.summarise(self._tensor(states))
        choice = self.actor.choice(summary, self._tensor(moves), self._tensor(rows))
        return LegalMoves.from_rows(rows, actions, len(obs)), choice, self.critic(summary)

    def _of_actions(self, legal: LegalMoves, log_probs: Tensor, actions: np.ndarray) -> Tensor:
        return log_probs[self._tensor(np.flatnonzero(legal.moves == actions[legal.rows]))]

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)
