"""Moved. This file goes as soon as nothing imports it."""

from cardhall.envs.big2.kernel import rule_book

__all__ = ["rule_book"]
