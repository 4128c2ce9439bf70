"""Moves as numbers: card `c` is `c`, and a bet is `11 + 2 * stake + side`."""

from typing import TypeVar

from cardhall.envs.core.arrays import Bools, Ints
from cardhall.support.compiled import elementwise

SMALL, BIG = 0, 1
FIRST_BET = 11

_Numbers = TypeVar("_Numbers", int, Ints)


@elementwise
def bet(side: _Numbers | Bools | int, stake: _Numbers) -> _Numbers:
    """The move that stakes that many chips on `BIG` or `SMALL`. Arrays work too."""
    move: _Numbers = FIRST_BET + 2 * stake + side  # type: ignore[assignment]
    return move


@elementwise
def side_of(bets: _Numbers) -> _Numbers:
    """`BIG` or `SMALL`."""
    return (bets - FIRST_BET) & 1


@elementwise
def stake_of(bets: _Numbers) -> _Numbers:
    """The chips that a bet stakes."""
    return (bets - FIRST_BET) >> 1
