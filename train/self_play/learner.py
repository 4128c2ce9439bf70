"""PPO in which every seat learns, with a critic that sees all the cards."""

from collections import Counter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import Agent, load, network
from cardhall.agents.catalog import shelf
from cardhall.agents.features import features_of
from cardhall.envs.arrays import Ints, join_rows
from cardhall.envs.legal import LegalMoves
from cardhall.envs.memory import require_memory
from cardhall.envs.players import EMPTY_SEAT
from cardhall.envs.registry import Game
from cardhall.train.runs.settings import SelfPlaySettings
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.experience import Collector, Experience

_CLIP, _LARGEST_GRADIENT = 0.2, 1.0
_PAST_SELVES, _SNAPSHOT_CHANCE = 6, 0.05
_BYTES_A_GAME = 300_000  # its decisions' features, and their joined copy


class Learner:
    def __init__(self, game: Game, settings: SelfPlaySettings) -> None:
        require_memory(settings.games, _BYTES_A_GAME)
        self._game, self._settings, self._features = game, settings, features_of(game)
        self._baselines = [load(game, name) for name in settings.against]
        # The chosen rules win over the game's own mix, such as its mix of table sizes.
        variants = (game.rules(**variant | settings.rules) for variant in shelf(game).variants)
        self._variants = Counter(variants)
        sizes = network.layer_sizes(self._features, settings.width)
        self._layers = Layers(sizes | network.critic_sizes(self._features, settings.width))
        self._past = nn.ModuleList(Layers(sizes) for _ in range(_PAST_SELVES))
        self.module = nn.ModuleDict({"present": self._layers, "past": self._past})
        self.optimizer = torch.optim.Adam(self._layers.parameters(), eps=1e-5)

    def learn(self, seed: int, learning_rate: float, entropy: float) -> int:
        rng = np.random.default_rng(seed)
        torch.manual_seed(seed)
        if not self.optimizer.state or rng.random() < _SNAPSHOT_CHANCE:
            self._remember(rng)
        parts = [part for rules in self._variants for part in self._play(rules, rng)]
        experience = join_rows(parts)
        self.optimizer.param_groups[0]["lr"] = learning_rate
        decisions = len(experience.counts)
        starts = experience.counts.cumsum() - experience.counts
        for _ in range(self._settings.epochs):
            batches = max(round(decisions / self._settings.batch_size), 1)
            for rows in np.array_split(rng.permutation(decisions), batches):
                self.optimizer.zero_grad()
                self._loss(experience, rows, starts[rows], entropy).backward()  # type: ignore[no-untyped-call]
                nn.utils.clip_grad_norm_(self._layers.parameters(), _LARGEST_GRADIENT)
                self.optimizer.step()
        return decisions

    def export(self) -> network.NetworkPolicy:
        return self._policy(self._layers)

    def _policy(self, layers: Any) -> network.NetworkPolicy:
        return network.NetworkPolicy(layers.weights(), self._features, self._game.configure())

    def _remember(self, rng: np.random.Generator) -> None:
        """Overwriting a past self at random keeps some recent ones and a few old ones."""
        chosen = (
            [self._past[int(rng.integers(_PAST_SELVES))]] if self.optimizer.state else self._past
        )
        for past in chosen:
            past.load_state_dict(self._layers.state_dict(), strict=False)

    def _play(self, rules: Any, rng: np.random.Generator) -> list[Experience]:
        settings = self._settings
        games = max(settings.games * self._variants[rules] // self._variants.total(), 1)
        past_self = Agent(self._policy(self._past[int(rng.integers(_PAST_SELVES))]))
        opponents = [past_self, self._baselines[rng.integers(len(self._baselines))]]
        for opponent in opponents:
            opponent.reseed(int(rng.integers(2**63)))
        # In a game against the pool, the learner keeps seat 0 and one opponent takes the rest.
        shares = [1 - settings.pool, settings.pool / 2, settings.pool / 2]
        seating = rng.choice([EMPTY_SEAT, 0, 1], (games, 1), p=shares).repeat(rules.players, axis=1)
        seating[:, 0] = EMPTY_SEAT
        engine = self._game.engine(games, rules, seed=int(rng.integers(2**63)))
        encoding = self._game.encoding(rules)
        collector = Collector(self._layers, self._features, encoding, settings.gae_lambda)
        return collector.play(engine, opponents, seating)

    def _loss(self, past: Experience, rows: Ints, starts: Ints, entropy: float) -> Tensor:
        legal, tensor = LegalMoves.from_runs(starts, past.counts[rows]), torch.from_numpy
        whole, returns = tensor(past.whole[rows]), tensor(past.returns[rows])
        summary = self._layers.summarise(whole[:, : self._features.state_size])
        choice = self._layers.choice(summary, tensor(past.moves[legal.moves]), tensor(legal.rows))
        log_probs = choice.log_probs.index_select(0, tensor(legal.offsets[:-1] + past.chosen[rows]))
        ratio = (log_probs - tensor(past.log_probs[rows])).exp()
        advantages = returns[:, 0] - tensor(past.values[rows, 0])
        advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)
        gain = torch.min(ratio * advantages, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantages)
        error = nn.functional.mse_loss(network.judge(self._layers, torch.relu, whole), returns)
        return error - gain.mean() - entropy * choice.entropy().mean()
