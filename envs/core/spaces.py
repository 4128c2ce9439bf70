"""The Gymnasium spaces of an encoding, and the two forms that an observation takes in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.encoding import Encoding
from cardhall.support.errors import one_of


def observation_box(encoding: Encoding[Any]) -> Space[Any]:
    return Box(encoding.layout.low, encoding.layout.high, dtype=np.float32)


def observation_dict(encoding: Encoding[Any]) -> Dict:
    mask = Box(0, 1, (encoding.action_count,), np.int8)
    return Dict({"observation": observation_box(encoding), "action_mask": mask})


def action_space(encoding: Encoding[Any]) -> "Discrete[np.int64]":
    return Discrete(encoding.action_count)


@dataclass(frozen=True)
class ObservationForm:
    """Where the mask goes: in the info beside a "flat" observation, or inside a "dict" one."""

    name: str

    def __post_init__(self) -> None:
        one_of("observation", self.name, ["flat", "dict"])

    def space(self, encoding: Encoding[Any]) -> Space[Any]:
        return observation_box(encoding) if self.name == "flat" else observation_dict(encoding)

    def pack(self, observation: Floats, mask: NDArray[np.int8]) -> tuple[Any, dict[str, Any]]:
        """The observation and the info, for one game or for many."""
        if self.name == "flat":
            return observation, {"action_mask": mask}
        return {"observation": observation, "action_mask": mask}, {}
