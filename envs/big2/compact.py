"""Moved. This file goes as soon as nothing imports it."""

from cardhall.envs.big2.actions import to_moves

__all__ = ["to_moves"]
