"""Moves as numbers: card `c` is `c`, and a bet is `11 + 2 * stake + side`."""

from functools import cache
from typing import TypeVar

import numpy as np

from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints, where_true
from cardhall.envs.core.legal import LegalMoves

SMALL, BIG = 0, 1
FIRST_BET = MAX_CARDS
_ROW = 16

_Numbers = TypeVar("_Numbers", int, Ints)


def bet(side: _Numbers | Bools | int, stake: _Numbers) -> _Numbers:
    """The move that stakes that many chips on `BIG` or `SMALL`. Arrays work too."""
    move: _Numbers = FIRST_BET + 2 * stake + side  # type: ignore[assignment]
    return move


def side_of(bets: _Numbers) -> _Numbers:
    """`BIG` or `SMALL`."""
    return (bets - FIRST_BET) & 1


def stake_of(bets: _Numbers) -> _Numbers:
    """The chips that a bet stakes."""
    return (bets - FIRST_BET) >> 1


def legal_moves(hands: Ints, chips: Ints, contesting: Bools, to_move: Bools) -> LegalMoves:
    hands = np.atleast_1d(hands * (contesting & to_move))
    betting = np.atleast_1d(to_move & ~contesting)
    # Bets are consecutive. So are a hand's cards, but for the gaps, which are added afterwards.
    legal = LegalMoves.from_runs(
        FIRST_BET * betting, np.bitwise_count(hands) + (2 * chips + 2) * betting
    )
    if len(rows := where_true(hands != 0)):
        gaps = np.zeros(len(legal.moves) + _ROW, np.int8)
        # One item for each hand, at any byte. Its padding is zeros, and later hands overwrite it.
        windows = np.ndarray(len(legal.moves) + 1, f"V{_ROW}", gaps.data, strides=1)
        windows[legal.offsets[rows]] = _gaps()[hands[rows]]
        legal.moves += gaps[:-_ROW]
    return legal


def allows(hands: Ints, chips: Ints, contesting: Bools, moves: Ints) -> Bools:
    """Whether each move, which may be any number, is one of `legal_moves`."""
    held = hands >> moves & 1 == 1  # NumPy shifts to 0 by a negative or an overlong distance
    affordable = (moves >= FIRST_BET) & (moves <= bet(BIG, chips))
    allowed: Bools = contesting & held | ~contesting & affordable
    return allowed


def refusal(chips: int, contesting: bool, move: int) -> str:
    """Why `allows` turns a move down."""
    if move < 0:
        return f"{move} is no move"
    if contesting:
        if move >= FIRST_BET:
            return "the Contester plays a card, and cannot bet"
        return f"the hand does not hold the {move}"
    if move < FIRST_BET:
        return "the Bettor calls big or small, and cannot play a card"
    return f"a stake of {stake_of(move)} is more than the Bettor's {chips} chips"


@cache
def _gaps() -> np.ndarray:
    """By hand, as one item: how many lower cards are missing, for each card that it holds."""
    held = bits.unpack(np.arange(1 << MAX_CARDS), _ROW)
    cards, places = np.argsort(~held, axis=1, kind="stable"), np.arange(_ROW)
    gaps = np.where(places < held.sum(axis=1, keepdims=True), cards - places, 0)
    return gaps.astype(np.int8).view(f"V{_ROW}").ravel()
