"""PPO's losses for the policy and the critic, and the actor's two auxiliary losses."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from cardhall.agents import network
from cardhall.train.runs.torch_network import Layers
from cardhall.train.self_play.rollout import Experience

_CLIP = 0.2
_MOST_LOG_RATIO = 10  # or a move that had next to no probability could overflow
_DEAD_BELOW = 0.01  # a unit that is on in a smaller share of the positions
_ROWS_SAMPLED = 256
_MOST_OFF_CENTRE = 1.25  # in standard deviations


class Minibatch(NamedTuple):
    valued: Tensor  # the critic's decisions
    kept: Tensor  # the actor's, as places among those that are kept
    options: Tensor  # the rows of their moves, and then padding
    owners: Tensor  # for each option, the place of its decision among `kept`


class Losses:
    def __init__(
        self,
        layers: Layers,
        opponents: Tensor,  # the critic's bias for each baseline
        experience: Experience,
        dtype: torch.dtype,  # in which products are made
        magnet: Layers | None = None,  # a policy to stay near
    ) -> None:
        self._layers = layers
        self._opponents = opponents
        self._experience = experience
        self._dtype = dtype
        self._magnet = magnet
        self._weights = experience.weights / experience.weights.mean()
        self._kept = torch.nonzero_static(experience.is_kept, size=len(self._weights))[:, 0]

    def minibatches(self, size: int, seed: int) -> Iterator[Minibatch]:
        """Every decision once, in random order. A device is waited for only at the start."""
        experience, device = self._experience, self._weights.device
        shuffling = torch.Generator(device).manual_seed(seed)
        shuffled = partial(torch.randperm, generator=shuffling, device=device)
        order = shuffled(len(experience.counts))
        counts = experience.counts[order]
        offsets = nn.functional.pad(counts.cumsum(0), (1, 0))
        owners = torch.repeat_interleave(counts)
        moved_by = (experience.counts.cumsum(0) - experience.counts)[order] - offsets[:-1]
        options = moved_by[owners] + torch.arange(len(owners), device=device)
        parts = max(round(len(order) / size), 1)
        cuts = np.linspace(0, len(order), parts + 1).astype(int).tolist()
        bounds = pairwise(zip(cuts, offsets[cuts].tolist(), strict=True))
        valued = shuffled(len(experience.returns)).tensor_split(parts)
        for rows, ((first, start), (last, end)) in zip(valued, bounds, strict=True):
            padding = _round_length(end - start) - (end - start)
            padded = nn.functional.pad(options[start:end], (0, padding))
            yield Minibatch(rows, order[first:last], padded, owners[start:end] - first)

    def __call__(self, minibatch: Minibatch) -> dict[str, Tensor]:
        """The means over a minibatch, by name."""
        each, kept = self._actor_losses(minibatch), minibatch.kept
        means = torch.stack(list(each.values())) @ self._weights[kept] / len(kept)
        value_loss = self._value_loss(minibatch.valued)
        return dict(zip(each, means, strict=True)) | {"value_loss": value_loss}

    def _actor_losses(self, minibatch: Minibatch) -> dict[str, Tensor]:
        experience, layers, owners = self._experience, self._layers, minibatch.owners
        rows, options = self._kept[minibatch.kept], minibatch.options[: len(owners)]
        states = self._taken(experience.states, rows)
        moves = self._taken(experience.moves, minibatch.options)
        summary = layers.summarise(states)
        policy = layers.choice(summary, moves, owners)
        before, advantages = experience.log_probs[options], experience.advantages[options]
        log_ratio = policy.log_probs - before
        ratio = log_ratio.clamp(max=_MOST_LOG_RATIO).exp()
        clipped = ratio.clamp(1 - _CLIP, 1 + _CLIP)
        losses = {
            "policy_loss": -policy.sum_of(torch.min(ratio * advantages, clipped * advantages)),
            "entropy": policy.entropy(),
            "approx_kl": -policy.sum_of(before.exp() * log_ratio.detach()),
        }
        if (magnet := self._magnet) is not None:
            reference = magnet.choice(magnet.summarise(states), moves, owners)
            losses["magnet_kl"] = policy.mean_of(policy.log_probs - reference.log_probs)
        if layers.shape.foresight:
            # A move's worth says far more than its noisy advantage, and shapes the same layers.
            errors = layers.linear("foresight_1", policy.keys)[:, 0] - experience.outcomes[options]
            losses["foresight_loss"] = policy.sum_of(errors**2 * experience.is_valued[options])
        if layers.shape.guess:
            # Telling the real cards from a fair decoy fits their log-likelihood.
            decoys = self._taken(experience.decoys, minibatch.kept)
            gap = self._taken(experience.hidden, rows) - decoys
            logits = (network.guess(layers, summary) * gap).sum(dim=1)
            losses["guess_loss"] = nn.functional.softplus(-logits)
        return losses

    def _value_loss(self, rows: Tensor) -> Tensor:
        experience = self._experience
        hidden = self._taken(experience.hidden, rows)
        states = None if self._layers.shape.by_seat else self._taken(experience.states, rows)
        # As a product, its gradient is far quicker than that of a lookup in so few rows.
        baselines = torch.arange(1, len(self._opponents) + 1, device=rows.device)
        flags = (experience.opponents[rows, None] == baselines).to(self._dtype)
        values = self._layers.estimate(states, hidden, flags @ self._opponents.to(self._dtype))
        return nn.functional.mse_loss(values, experience.returns[rows])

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
