"""The losses of the policy, the critic and the guess, on whichever device holds the network."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.train.runs.torch_network import Layers, precision, round_length
from cardhall.train.self_play.experience import Experience

_CLIP = 0.2
_ROWS_WATCHED, _MOST_OFF_CENTRE = 128, 1.25  # in standard deviations


class Minibatch(NamedTuple):
    rows: Tensor  # of the experience
    options: Tensor  # the rows of their moves, and then padding
    owners: Tensor  # for each option, the place of its decision among `rows`
    chosen: Tensor  # for each decision, the place of its move among `options`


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
        experience: Experience[Tensor],
        bfloat16: bool = False,
    ) -> None:
        self._bfloat16 = bfloat16
        self._layers, self._opponents, self._past = layers, opponents, experience
        self._weights = weights = experience.weights / experience.weights.mean()
        advantages, surprises = (
            each - (weights * each).mean() for each in (experience.advantages, experience.surprises)
        )
        spread = (weights * advantages**2).mean().sqrt() + 1e-8
        self._surprises, self._worths = surprises / spread, experience.worths / spread

    def minibatches(self, size: int, seed: int) -> Iterator[Minibatch]:
        """Every decision once, in random order. A device is waited for only at the start."""
        past, device = self._past, self._weights.device
        shuffling = torch.Generator(device).manual_seed(seed)
        order = torch.randperm(len(past.counts), generator=shuffling, device=device)
        counts = past.counts[order]
        offsets = nn.functional.pad(counts.cumsum(0), (1, 0))
        owners = torch.repeat_interleave(counts)
        moved_by = (past.counts.cumsum(0) - past.counts)[order] - offsets[:-1]
        options = moved_by[owners] + torch.arange(len(owners), device=device)
        chosen = offsets[:-1] + past.chosen[order]
        cuts = np.linspace(0, len(order), max(round(len(order) / size), 1) + 1).astype(int).tolist()
        for (first, start), (last, end) in pairwise(zip(cuts, offsets[cuts].tolist(), strict=True)):
            padded = nn.functional.pad(
                options[start:end], (0, round_length(end - start) - end + start)
            )
            places = owners[start:end] - first, chosen[first:last] - start
            yield Minibatch(order[first:last], padded, *places)

    def __call__(self, minibatch: Minibatch, watch: bool = True) -> dict[str, Tensor]:
        """The means over a minibatch, by name. Only with `watch` is the saturation among them."""
        with precision(self._weights.device, self._bfloat16):
            return self._means(minibatch, watch)

    def _means(self, minibatch: Minibatch, watch: bool) -> dict[str, Tensor]:
        past, layers, taken, rows = self._past, self._layers, self._taken, minibatch.rows
        states, hidden = taken(past.states, rows), taken(past.hidden, rows)
        watched = _WatchedRelu()
        relu = watched if watch else torch.relu_
        summary = layers.summarise(states, relu)
        choice = layers.choice(
            summary, taken(past.moves, minibatch.options), minibatch.owners, relu
        )
        drift = choice.log_probs.index_select(0, minibatch.chosen) - taken(past.log_probs, rows)
        ratio, surprises = drift.exp(), taken(self._surprises, rows)
        sampled = torch.min(ratio * surprises, ratio.clamp(1 - _CLIP, 1 + _CLIP) * surprises)
        # The worths cover every likely move, and so need no clip against one lucky sample.
        worths = taken(self._worths, minibatch.options[: len(minibatch.owners)])
        opponents = taken(past.opponents, rows)
        # As a product, its gradient is far quicker than that of a lookup in so few rows.
        kinds = torch.arange(1, self._opponents.num_embeddings, device=rows.device)
        bias = (opponents[:, None] == kinds).to(states.dtype) @ self._opponents.weight[1:]
        values = layers.estimate(states, hidden, bias, relu)
        each = {
            "gain": sampled + choice.mean_of(worths),
            "entropy": choice.entropy(),
            "value_error": (values - taken(past.returns, rows)).square().mean(dim=1),
            "divergence": (ratio - 1 - drift).detach(),
        }
        if past.decoys.shape[1]:
            # Telling the real cards from a fair decoy fits the log of their likelihood.
            gap = hidden - taken(past.decoys, rows)
            odds = (network.guess(layers, relu, summary) * gap).sum(dim=1).float()
            like_itself = opponents <= 1  # a baseline's moves mean other things
            each["guess_error"] = nn.functional.softplus(-odds) * like_itself
        weights = taken(self._weights, rows)
        means = {name: (weights * losses).mean() for name, losses in each.items()}
        return means | ({"saturation": torch.stack(watched.saturations).sum()} if watch else {})

    def _taken(self, numbers: Tensor, rows: Tensor) -> Tensor:
        taken = numbers.index_select(0, rows)
        return taken.float() if taken.dtype == torch.bfloat16 and not self._bfloat16 else taken
