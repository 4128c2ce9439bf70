"""Named slices of a flat observation."""

from dataclasses import dataclass
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np

from cardhall.support.errors import InputError
from cardhall.support.tables import Table


@dataclass(frozen=True)
class Field:
    """One named part of an observation, with the range of its numbers."""

    name: str
    shape: tuple[int, ...]
    meaning: str
    low: float = 0.0
    high: float = 1.0


class Layout:
    """Fields laid end to end. Call it on an observation, or on a batch, to get them by name."""

    def __init__(self, *fields: Field) -> None:
        self.fields = fields
        self.slices: dict[str, slice] = {}
        self.size = 0
        for field in fields:
            self.slices[field.name] = slice(self.size, self.size + prod(field.shape))
            self.size += prod(field.shape)
        sizes = [prod(field.shape) for field in fields]
        self.low = np.repeat([field.low for field in fields], sizes).astype(np.float32)
        self.high = np.repeat([field.high for field in fields], sizes).astype(np.float32)

    def __call__(self, observation: Any) -> SimpleNamespace:
        flat = observation["observation"] if isinstance(observation, dict) else observation
        if flat.shape[-1] != self.size:
            raise InputError(f"expected {self.size} numbers an observation, not {flat.shape[-1]}")
        batch = tuple(flat.shape[:-1])
        return SimpleNamespace(
            **{f.name: flat[..., self.slices[f.name]].reshape(batch + f.shape) for f in self.fields}
        )

    def table(self) -> str:
        """The layout as the Markdown table that the manual shows."""
        rows = [
            {
                "field": f"`{field.name}`",
                "slice": f"{span.start}:{span.stop}",
                "shape": " x ".join(map(str, field.shape)),
                "meaning": field.meaning,
            }
            for field, span in zip(self.fields, self.slices.values(), strict=True)
        ]
        return Table(rows).markdown(markup=True)
