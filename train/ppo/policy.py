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
from cardhall.agents.features import features_of
from cardhall.envs.legal import LegalMoves
from cardhall.envs.registry import Game, find_game


class MoveScoringPolicy(MaskableActorCriticPolicy):
    """Use as `MaskablePPO(MoveScoringPolicy, env, policy_kwargs={"game": "big2"})`."""

    def __init__(self, *args: Any, game: str | Game, width: int = 192, **kwargs: Any) -> None:
        self._game, self._width = find_game(game), width
        self._features = features_of(self._game)
        super().__init__(*args, **kwargs)

    def export(self) -> network.NetworkPolicy:
        """The same policy in NumPy, as it plays without torch."""
        weights = {
            name: each.cpu().numpy().copy() for name, each in self.actor.state_dict().items()
        }
        return network.NetworkPolicy(weights, self._features, self._game.configure())

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, log_probs, values = self._judge(obs, action_masks)
        scores = (
            log_probs
            if deterministic
            else log_probs - torch.empty_like(log_probs).exponential_().log()
        )
        actions = legal.best(scores.detach().cpu().numpy())
        return self._tensor(actions), values, self._of_actions(legal, log_probs, actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        legal, log_probs, values = self._judge(obs, action_masks)
        entropy = _sum_by_row(-log_probs * log_probs.exp(), self._tensor(legal.rows), len(legal))
        return values, self._of_actions(legal, log_probs, actions.cpu().numpy()), entropy

    def predict_values(self, obs: Any) -> Tensor:
        nothing = np.zeros(0, np.int64)
        states, _ = self._features(obs.cpu().numpy(), nothing, nothing)
        values: Tensor = self.critic(
            network.summarise(self._layer, torch.relu, self._tensor(states))
        )
        return values

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        legal, log_probs, _ = self._judge(obs, action_masks)
        logits = log_probs.new_full((len(legal), self._game.configure().action_count), -1e8)
        logits[self._tensor(legal.rows), self._tensor(legal.moves)] = log_probs
        return self.action_dist.proba_distribution(logits)

    def _build(self, lr_schedule: Any) -> None:
        sizes = network.layer_sizes(self._features, self._width)
        self.actor = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
        summary = sizes["state_2"][1]
        self.critic = nn.Sequential(nn.Linear(summary, summary), nn.ReLU(), nn.Linear(summary, 1))
        self.optimizer = torch.optim.Adam(self.parameters(), lr=lr_schedule(1), eps=1e-5)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {
            "game": self._game.name,
            "width": self._width,
        }

    def _judge(self, obs: Tensor, masks: Any) -> tuple[LegalMoves, Tensor, Tensor]:
        """The legal actions, their log-probabilities, and each observation's value."""
        if masks is None:
            raise ValueError("this policy scores the legal moves, so it needs action_masks")
        masks = masks.cpu().numpy() if isinstance(masks, Tensor) else np.asarray(masks)
        rows, actions = network.legal_actions(masks.reshape(len(obs), -1))
        states, moves = self._features(obs.cpu().numpy(), rows, actions)
        summary = network.summarise(self._layer, torch.relu, self._tensor(states))
        row_index = self._tensor(rows)
        scores = network.score(self._layer, torch.relu, summary, self._tensor(moves), row_index)
        legal = LegalMoves.from_rows(rows, actions, len(obs))
        return legal, _log_softmax_by_row(scores, row_index, len(obs)), self.critic(summary)

    def _of_actions(self, legal: LegalMoves, log_probs: Tensor, actions: np.ndarray) -> Tensor:
        return log_probs[self._tensor(np.flatnonzero(legal.moves == actions[legal.rows]))]

    def _layer(self, name: str, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.actor[name](inputs)
        return outputs

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)


def _sum_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, rows, values)


def _log_softmax_by_row(scores: Tensor, rows: Tensor, count: int) -> Tensor:
    tops = scores.new_zeros(count).scatter_reduce(
        0, rows, scores.detach(), "amax", include_self=False
    )
    scores = scores - tops[rows]
    return scores - _sum_by_row(scores.exp(), rows, count).log().index_select(0, rows)
