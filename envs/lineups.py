"""The opponents at a table, given as one agent for all the other seats or as one for each."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from cardhall.envs.errors import InputError

_Agent = TypeVar("_Agent")


def as_list(opponents: Any) -> list[Any]:
    is_list = isinstance(opponents, Sequence | np.ndarray) and not isinstance(opponents, str)
    return list(opponents) if is_list else [opponents]


def one_for_each(name: str, opponents: Sequence[_Agent], seats: int) -> list[_Agent]:
    if len(opponents) not in (1, seats):
        wanted = "one agent" if seats == 1 else f"one agent or {seats}"
        raise InputError(f"{name} must be {wanted}, not {len(opponents)}")
    return list(opponents) * (seats // len(opponents))
