"""The Gymnasium spaces of an encoding."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from cardhall.envs.encoding import Encoding


def observation_box(encoding: Encoding[Any]) -> Space[Any]:
    return Box(encoding.layout.low, encoding.layout.high, dtype=np.float32)


def action_space(encoding: Encoding[Any]) -> "Discrete[np.int64]":
    return Discrete(encoding.action_count)


def mask_box(encoding: Encoding[Any]) -> Box:
    return Box(0, 1, (encoding.action_count,), np.int8)
