"""Moved. This file goes as soon as nothing imports it."""

from cardhall.envs.big_small.actions import ALL_IN, to_actions, to_moves

__all__ = ["ALL_IN", "to_actions", "to_moves"]
