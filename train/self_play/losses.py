"""PPO's losses for the policy and the critic, and the loss of the guess at the hidden cards."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.rollout import Experience

_CLIP = 0.2
_DEAD_BELOW = 0.01  # a unit that is on in a smaller share of the positions
_ROWS_SAMPLED = 256
_MOST_OFF_CENTRE = 1.25  # in standard deviations


class Minibatch(NamedTuple):
    rows: Tensor  # of the experience
    options: Tensor  # the rows of their moves, and then padding
    owners: Tensor  # for each option, the place of its decision among `rows`
    chosen: Tensor  # for each decision, the place of its move among `options`


class Losses:
    def __init__(
        self, layers: Layers, opponents: Tensor, experience: Experience, dtype: torch.dtype
    ) -> None:
        """`opponents` has the critic's bias for each baseline. Products are made in `dtype`."""
        self._layers = layers
        self._opponents = opponents
        self._experience = experience
        self._dtype = dtype
        self._weights = experience.weights / experience.weights.mean()

    def minibatches(self, size: int, seed: int) -> Iterator[Minibatch]:
        """Every decision once, in random order. A device is waited for only at the start."""
        experience, device = self._experience, self._weights.device
        shuffling = torch.Generator(device).manual_seed(seed)
        order = torch.randperm(len(experience.counts), generator=shuffling, device=device)
        counts = experience.counts[order]
        offsets = nn.functional.pad(counts.cumsum(0), (1, 0))
        owners = torch.repeat_interleave(counts)
        moved_by = (experience.counts.cumsum(0) - experience.counts)[order] - offsets[:-1]
        options = moved_by[owners] + torch.arange(len(owners), device=device)
        chosen = offsets[:-1] + experience.chosen[order]
        cuts = np.linspace(0, len(order), max(round(len(order) / size), 1) + 1).astype(int).tolist()
        for (first, start), (last, end) in pairwise(zip(cuts, offsets[cuts].tolist(), strict=True)):
            padding = _round_length(end - start) - (end - start)
            padded = nn.functional.pad(options[start:end], (0, padding))
            places = owners[start:end] - first, chosen[first:last] - start
            yield Minibatch(order[first:last], padded, *places)

    def __call__(self, minibatch: Minibatch) -> dict[str, Tensor]:
        """The means over a minibatch, by name."""
        experience, layers, rows = self._experience, self._layers, minibatch.rows
        states, hidden = self._taken(experience.states, rows), self._taken(experience.hidden, rows)
        summary = network.summarise(layers, states)
        moves = self._taken(experience.moves, minibatch.options)
        policy = layers.choice(summary, moves, minibatch.owners)
        log_ratio = policy.log_probs.index_select(0, minibatch.chosen) - experience.log_probs[rows]
        ratio, advantages = log_ratio.exp(), experience.advantages[rows]
        clipped = ratio.clamp(1 - _CLIP, 1 + _CLIP)

        # As a product, its gradient is far quicker than that of a lookup in so few rows.
        baselines = torch.arange(1, len(self._opponents) + 1, device=rows.device)
        flags = (experience.opponents[rows, None] == baselines).to(self._dtype)
        values = layers.estimate(states, hidden, flags @ self._opponents.to(self._dtype))
        each = {
            "policy_loss": -torch.min(ratio * advantages, clipped * advantages),
            "entropy": policy.entropy(),
            "value_loss": (values - experience.returns[rows]).square().mean(dim=1),
            "approx_kl": (ratio - 1 - log_ratio).detach(),
        }
        if layers.shape.guess:
            # Telling the real cards from a fair decoy fits their log-likelihood.
            gap = hidden - self._taken(experience.decoys, rows)
            logits = (network.guess(layers, summary) * gap).sum(dim=1)
            each["guess_loss"] = nn.functional.softplus(-logits)
        means = torch.stack(list(each.values())) @ self._weights[rows] / len(rows)
        return dict(zip(each, means, strict=True))

    def with_unit_statistics(self, minibatch: Minibatch) -> dict[str, Tensor]:
        """Also how far the units are from being on half of the time, and the worst layer's dead.

        A choice does not depend on what all its moves share, so only a penalty keeps units from
        drifting to being always on or always off.
        """
        samples: list[Tensor] = []

        def note(_: nn.Module, inputs: tuple[Tensor]) -> None:
            sample = inputs[0][:: max(len(inputs[0]) // _ROWS_SAMPLED, 1)]
            samples.append(sample.to(torch.float32, copy=True))

        with self._layers.activation.register_forward_pre_hook(note):
            losses = self(minibatch)
        offsets = [each.mean(0) / (each.var(0, correction=0) + 1e-4).sqrt() for each in samples]
        excess = (torch.cat(offsets).abs() - _MOST_OFF_CENTRE).relu()
        on = [(each > 0).float().mean(0) for each in samples]
        dead = torch.stack([(each < _DEAD_BELOW).float().mean() for each in on])
        return losses | {"saturation": excess.square().mean(), "dead_units": dead.max()}

    def _taken(self, features: Tensor, rows: Tensor) -> Tensor:
        return features.index_select(0, rows).to(self._dtype)


def _round_length(length: int) -> int:
    """One of a few lengths, as torch plans a bfloat16 product anew for each shape."""
    step = max(1 << length.bit_length() >> 5, 32)
    return -(-length // step) * step
