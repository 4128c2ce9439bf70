"""A game's fitted value function, one network for each number of rounds left, and its file."""

from dataclasses import asdict, dataclass, field
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from cardhall.agents.big_small.solver import network as model
from cardhall.agents.big_small.solver.network import ValueNetwork
from cardhall.agents.big_small.solver.positions import Positions
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs.big_small import QUICK_ROUNDS, Rules
from cardhall.envs.core.arrays import Floats
from cardhall.support.errors import InputError
from cardhall.support.files import user_path
from cardhall.support.options import build

SHIPPED = {"full": Rules(), "quick": Rules(rounds=QUICK_ROUNDS)}
# The files of each version of the weights, for the games in `SHIPPED`.
SHIPPED_FILES = {
    1: {"full": "full", "quick": "quick"},
    2: {"full": "full-v2", "quick": "quick"},
    3: {"full": "full-v3", "quick": "quick-v3"},
}
_KIND, _FORMAT = "value function", 2  # format 1 has no patterns


@dataclass
class FittedValues:
    """What `cardhall fit` makes: the value of every position under one set of rules."""

    rules: Rules
    networks: dict[int, ValueNetwork] = field(default_factory=dict)  # by rounds left

    def sweep(self, positions: Positions, exact_rounds: int = 0) -> Floats:
        """Solved where at most `exact_rounds` are left, and otherwise fitted."""
        if positions.rounds_left <= exact_rounds:
            return exact_values(positions)
        return self.network(positions.rounds_left).sweep(positions)

    def network(self, rounds_left: int) -> ValueNetwork:
        if rounds_left not in self.networks:
            raise InputError("these values are unfinished; run their fit again to finish them")
        return self.networks[rounds_left]

    def suits(self, rules: Rules) -> bool:
        """The starting chips do not matter, since a network covers all stacks."""
        return asdict(self.rules) | {"chips": rules.chips} == asdict(rules)

    def save(self, path: Path) -> None:
        layers = {
            f"{rounds_left}.{depth}": layer.astype(np.float16)
            for rounds_left, network in self.networks.items()
            for depth, layer in enumerate(network.layers)
        }
        for rounds_left, network in self.networks.items():
            layers[f"patterns.{rounds_left}"] = network.patterns.astype(np.float16)
        if not _are_finite_float16(layers):
            raise InputError(f"the fit has diverged, so {path} stays as it was")
        write_tensors(path, layers, {"kind": _KIND, "format": _FORMAT, "rules": asdict(self.rules)})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        layers, header = read_tensors(user_path(path), _KIND, _FORMAT)
        if not _are_finite_float16(layers):
            raise InputError(f"{path} is damaged: its layers are not all finite float16 numbers")
        values = cls(build(Rules, header.get("rules"), what="rule"))
        for left in range(1, values.rules.rounds):
            own = [layers[name] for name in sorted(layers) if name.startswith(f"{left}.")]
            patterns = layers.get(f"patterns.{left}", np.zeros((model.GRID_CELLS, 0)))
            if own and not _chain(own, patterns):
                raise InputError(f"{path} is damaged: network {left} has layers of the wrong shape")
            if own:
                values.networks[left] = ValueNetwork.of(own, patterns)
        return values


def _are_finite_float16(layers: dict[str, np.ndarray]) -> bool:
    return all(each.dtype == np.float16 and np.isfinite(each).all() for each in layers.values())


def _chain(layers: list[Floats], patterns: Floats) -> bool:
    """Whether each layer takes what the one before it gives."""
    inputs, count = (model.FEATURES, model.PATTERNS) if patterns.size else (model.CARD_FEATURES, 0)
    hidden = (layer.shape[-1] for layer in layers[:-1] if layer.ndim)
    shapes = [(i + 1, o) for i, o in pairwise([inputs, *hidden, model.OUTPUTS + count])]
    return [each.shape for each in (*layers, patterns)] == [*shapes, (model.GRID_CELLS, count)]


def shipped_values(rules: Rules, version: int = 1) -> FittedValues | None:
    """The values that come with the package, if any are for these rules."""
    for name, own in SHIPPED.items():
        if FittedValues(own).suits(rules):
            return _shipped(SHIPPED_FILES[version][name])
    return None


@cache
def _shipped(name: str) -> FittedValues:
    return FittedValues.load(Path(__file__).with_name(f"{name}.safetensors"))
