"""The networks of `cardhall.agents.network`, in torch so that they can learn."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from llvmlite.binding import get_host_cpu_features
from torch import Tensor, nn
from torch.optim import Optimizer

from cardhall.agents import network
from cardhall.agents.features import Features, Inputs
from cardhall.agents.migration import migrated, widening
from cardhall.agents.network import NetworkPolicy, Relu, Shape
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.errors import InputError, brief
from cardhall.train.soap import SIDES

# Of He's initial weights. Small ones leave less noise to unlearn.
_GAIN, _OUTPUT_GAIN = 0.4, 0.02


class Choice(NamedTuple):
    """A distribution over each row's legal moves."""

    log_probs: Tensor  # (moves,)
    rows: Tensor  # (moves,)
    row_count: int

    def entropy(self) -> Tensor:
        return self.mean_of(-self.log_probs)

    def mean_of(self, values: Tensor) -> Tensor:
        """For each row, the expectation of a number that every move has."""
        return _sum_by_row(values * self.log_probs.exp(), self.rows, self.row_count)

    def noisy(self) -> Floats:
        """Scores whose highest in each row is a sample."""
        noise = torch.empty_like(self.log_probs).exponential_().log()
        return (self.log_probs - noise).detach().cpu().numpy()


class Layers(nn.ModuleDict):
    def __init__(self, shape: Shape, features: Features) -> None:
        sizes = shape.layers(features)
        super().__init__({name: nn.Linear(*size) for name, size in sizes.items()})
        for name, layer in self.items():
            assert isinstance(layer, nn.Linear)
            gain = _OUTPUT_GAIN if name in network.OUTPUTS else _GAIN
            nn.init.normal_(layer.weight, std=gain * (2 / layer.in_features) ** 0.5)
            nn.init.zeros_(layer.bias)
        self.features = features
        self.register_load_state_dict_pre_hook(_migrate_weights)  # type: ignore[no-untyped-call]

    def forward(self, name: str, inputs: Tensor) -> Tensor:
        outputs: Tensor = self[name](inputs)
        return outputs.float() if name == "query" else outputs  # scores need all digits

    def summarise(self, states: Tensor, relu: Relu = torch.relu_) -> Tensor:
        summary: Tensor = network.summarise(self, relu, states)
        return summary

    def choice(
        self, summary: Tensor, moves: Tensor, rows: Tensor, relu: Relu = torch.relu_
    ) -> Choice:
        """Any `moves` beyond the `rows` are padding."""
        every_row = nn.functional.pad(rows, (0, len(moves) - len(rows)))
        spread, count = partial(torch.index_select, dim=0, index=every_row), len(summary)
        scores = network.score(self, relu, summary, moves, spread)[: len(rows)]
        scores = scores - _most_by_row(scores.detach(), rows, count).index_select(0, rows)
        totals = _sum_by_row(scores.exp(), rows, count)
        return Choice(scores - totals.log().index_select(0, rows), rows, count)

    def estimate(
        self, states: Tensor, hidden: Tensor, opponents: Tensor, relu: Relu = torch.relu_
    ) -> Tensor:
        """See `network.estimate`. The critic leaves out any history that ends the `states`."""
        seen = states[:, : self["critic_1"].in_features - hidden.shape[1]]  # type: ignore[operator]
        values: Tensor = network.estimate(self, relu, torch.cat((seen, hidden), dim=1), opponents)
        return values.float()

    def start_from(self, start: NetworkPolicy) -> None:
        """Computes what `start` does, though it may be wider.

        New units keep their random inputs, and nothing depends on them yet.
        """
        for name, layer in self.items():
            if f"{name}.weight" not in start.weights:  # it may lack a critic or a guess
                continue
            assert isinstance(layer, nn.Linear)
            known = torch.tensor(start.weights[f"{name}.weight"])
            outputs, columns = len(known), torch.arange(known.shape[1])
            layer.weight.data[: None if name in network.OUTPUTS else outputs] = 0
            layer.weight.data[:outputs, columns] = known.to(layer.weight.device)
            layer.bias.data[:outputs] = torch.tensor(start.weights[f"{name}.bias"])

    def soften(self, temperature: float) -> None:
        """Divides all scores, which leaves the favourite move as it is."""
        for name in ("move_2", "query"):  # a score is the product of these two
            for weights in self[name].parameters():
                weights.data /= temperature**0.5

    def weights(self) -> dict[str, np.ndarray]:
        return {name: each.cpu().numpy().copy() for name, each in self.state_dict().items()}


def _migrate_weights(layers: Layers, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    names = [name for name in state if name.startswith(prefix)]
    stored = {name.removeprefix(prefix): state.pop(name).cpu().numpy() for name in names}
    for name, array in migrated(stored, layers.features).items():
        state[prefix + name] = torch.from_numpy(array)


def migrate_on_loading(optimizer: Optimizer, layers: Layers) -> None:
    """Lets the optimizer load the state that it had for a network with older features."""
    optimizer.register_load_state_dict_pre_hook(partial(_migrate_moments, layers))


def _migrate_moments(layers: Layers, optimizer: Optimizer, saved: dict[str, Any]) -> None:
    names = {weights: name for name, weights in layers.named_parameters()}
    learned = [weights for group in optimizer.param_groups for weights in group["params"]]
    for index, state in saved["state"].items():
        name = names.get(learned[index], "")
        for key, tensor in state.items():
            widen = widening(name, np.shape(tensor), layers.features)
            if widen is None or key.startswith(SIDES[1 - widen.axis]):
                continue
            array = widen(tensor.cpu().numpy())
            if key.startswith(SIDES):  # SOAP's square matrices
                array = widen(array.T).T.copy()
            if key in SIDES:  # each new column starts as an eigenvector of its own
                added = np.setdiff1d(np.arange(widen.size), widen.places)
                array[added, added] = 1
            state[key] = torch.from_numpy(array)


class Bfloat16Policy(NetworkPolicy):
    """Twice as quick in large batches, on a processor that has such numbers."""

    def scores(self, inputs: Inputs) -> Floats:
        summary = network.summarise(self._apply, torch.relu_, _in_bfloat16(inputs.states))
        rows = torch.from_numpy(padded(inputs.options.rows))
        spread, moves = partial(torch.index_select, dim=0, index=rows), _in_bfloat16(inputs.moves)
        scores = network.score(self._apply, torch.relu_, summary, moves, spread)
        return np.asarray(scores[: len(inputs.moves)])

    def values(self, states: Floats, hidden: Floats, opponents: Floats | float = 0) -> Floats:
        whole = _in_bfloat16(states[:, : self.features.state_size], hidden)
        bias = _in_bfloat16(opponents) if isinstance(opponents, np.ndarray) else opponents
        values = network.estimate(self._apply, torch.relu_, whole, bias)
        return np.asarray(values[: len(states)].float())

    @cached_property
    def _tensors(self) -> dict[str, Tensor]:
        return {name: torch.tensor(array).bfloat16() for name, array in self.weights.items()}

    def _apply(self, name: str, inputs: Tensor) -> Tensor:
        weight, bias = self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
        outputs = nn.functional.linear(inputs, weight, bias)
        return outputs.float() if name == "query" else outputs  # scores need more digits


def padded(rows: Ints) -> Ints:
    """With zeros after them, up to one of a few lengths."""
    return np.concatenate((rows, np.zeros(round_length(len(rows)) - len(rows), rows.dtype)))


def round_length(length: int) -> int:
    """Torch compiles a bfloat16 product anew for each shape, which takes a millisecond."""
    step = max(1 << length.bit_length() >> 4, 32)
    return -(-length // step) * step


def _in_bfloat16(*parts: Floats) -> Tensor:
    """Side by side, and with as many rows as `padded` gives."""
    rows, widths = len(parts[0]), [part.shape[1] for part in parts]
    joined = torch.empty(round_length(rows), sum(widths), dtype=torch.bfloat16)
    for columns, part in zip(torch.split(joined[:rows], widths, dim=1), parts, strict=True):
        columns.copy_(torch.from_numpy(part))
    joined[rows:] = 0
    return joined


def joined(parts: Sequence[Any], device: torch.device) -> Any:
    """Dataclasses of arrays, as one of tensors. Int16 holds the bits of bfloat16."""
    columns = {}
    for name in vars(parts[0]):
        tensors = [torch.as_tensor(getattr(part, name), device=device) for part in parts]
        whole = torch.cat(tensors) if len(tensors) > 1 else tensors[0]
        columns[name] = whole.view(torch.bfloat16) if whole.dtype == torch.int16 else whole
    return replace(parts[0], **columns)


def has_bfloat16(device: torch.device) -> bool:
    """Whether it is a processor that multiplies such numbers itself, at twice the speed."""
    return device.type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))


def precision(device: torch.device, bfloat16: bool) -> AbstractContextManager[Any]:
    return torch.autocast(device.type, torch.bfloat16) if bfloat16 else nullcontext()


def device_named(name: str) -> torch.device:
    """The name "auto" means a CUDA device if there is one, and otherwise the CPU."""
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, dtype=torch.float64, device=name).device  # the optimizer needs those
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot train on the device {brief(name)}: {cause[:200]}") from None


def _sum_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).index_add(0, rows, values)


def _most_by_row(values: Tensor, rows: Tensor, count: int) -> Tensor:
    return values.new_zeros(count).scatter_reduce_(0, rows, values, "amax", include_self=False)
