"""Moved. This file goes as soon as nothing imports it."""

from cardhall.envs.big2.state import checked_move

__all__ = ["checked_move"]
