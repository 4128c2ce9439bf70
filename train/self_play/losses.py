"""The losses of PPO, of the critic and of the guess, on whichever device holds the network."""

from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.legal import LegalMoves
from cardhall.train.runs.torch_network import Layers, padded
from cardhall.train.self_play.experience import Experience

_CLIP = 0.2
_ROWS_WATCHED, _MOST_OFF_CENTRE = 128, 1.25  # in standard deviations


class _WatchedRelu:
    """Measures how far units have drifted to being always on or always off.

    A choice does not depend on what all its moves share, so nothing else holds them back, and a
    layer of such units is linear.
    """

    def __init__(self) -> None:
        self.saturations: list[Tensor] = []

    def __call__(self, inputs: Tensor) -> Tensor:
        sample = inputs[:: max(len(inputs) // _ROWS_WATCHED, 1)].float()
        mean = sample.mean(dim=0)
        spread = ((sample - mean).square().mean(dim=0) + 1e-4).sqrt()
        self.saturations.append((mean.abs() / spread - _MOST_OFF_CENTRE).relu().square().mean())
        return inputs.relu_()


class Losses:
    def __init__(
        self,
        layers: Layers,
        opponents: nn.Embedding,
        experience: Experience,
        bfloat16: bool = False,
    ) -> None:
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        self._layers, self._opponents, self._past = layers, opponents, experience
        self._starts = experience.counts.cumsum() - experience.counts
        weights, advantages = experience.weights, experience.advantages
        self._weights = weights / weights.mean()
        centred = advantages - np.average(advantages, weights=weights)
        self._advantages = centred / (np.average(centred**2, weights=weights) ** 0.5 + 1e-8)

    def __call__(self, rows: Ints, watch: bool = True) -> dict[str, Tensor]:
        """The means over a minibatch, by name. Only with `watch` is the saturation among them."""
        device = self._opponents.weight.device.type
        with torch.autocast(device, self._dtype) if self._dtype != torch.float32 else nullcontext():
            return self._means(rows, watch)

    def _means(self, rows: Ints, watch: bool) -> dict[str, Tensor]:
        past, layers, tensor = self._past, self._layers, self._tensor
        options = LegalMoves.from_runs(self._starts[rows], past.counts[rows])
        states, hidden = tensor(past.states, rows), tensor(past.hidden, rows)
        watched = _WatchedRelu()
        relu = watched if watch else torch.relu_
        summary = layers.summarise(states, relu)
        moves = tensor(past.moves, padded(options.moves))
        choice = layers.choice(summary, moves, tensor(options.rows), relu)
        chosen = choice.log_probs.index_select(0, tensor(options.offsets[:-1] + past.chosen[rows]))
        drift, advantages = chosen - tensor(past.log_chances, rows), tensor(self._advantages, rows)
        ratio = drift.exp()
        seen = states[:, : layers["critic_1"].in_features - hidden.shape[1]]  # type: ignore[operator]
        opponents = self._opponents(tensor(past.opponents, rows)).to(states.dtype)
        values = network.estimate(layers, relu, torch.cat((seen, hidden), dim=1), opponents).float()
        each = {
            "gain": torch.min(ratio * advantages, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantages),
            "entropy": choice.entropy(),
            "value_error": (values - tensor(past.returns, rows)).square().mean(dim=1),
            "divergence": (ratio - 1 - drift).detach(),
        }
        if past.decoys.shape[1]:
            # Telling the real cards from a fair decoy fits the log of their likelihood.
            gap = hidden - tensor(past.decoys, rows)
            odds = (network.guess(layers, relu, summary) * gap).sum(dim=1).float()
            like_itself = tensor(past.opponents, rows) <= 1  # a baseline's moves mean other things
            each["guess_error"] = nn.functional.softplus(-odds) * like_itself
        weights = tensor(self._weights, rows)
        means = {name: (weights * losses).mean() for name, losses in each.items()}
        return means | ({"saturation": torch.stack(watched.saturations).sum()} if watch else {})

    def _tensor(self, array: np.ndarray, rows: Ints | None = None) -> Tensor:
        taken = torch.from_numpy(array if rows is None else array.take(rows, axis=0))
        taken = taken.to(self._opponents.weight.device)
        return taken.view(torch.bfloat16).to(self._dtype) if taken.dtype == torch.int16 else taken
