"""Moved. This file goes as soon as nothing imports it."""

from cardhall.envs.big_small.rules import BIG, FIRST_BET, SMALL, bet, side_of, stake_of

__all__ = ["BIG", "FIRST_BET", "SMALL", "bet", "side_of", "stake_of"]
