"""Moves as numbers: card `c` is `c`, and a bet is `11 + 2 * stake + side`."""

from functools import cache
from typing import TypeVar

import numpy as np

from cardhall.envs import bits
from cardhall.envs.arrays import Bools, Ints
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.legal import LegalMoves

SMALL, BIG = 0, 1
FIRST_BET = MAX_CARDS
_HANDS = 1 << MAX_CARDS

_Numbers = TypeVar("_Numbers", int, Ints)


def bet(side: _Numbers | Bools | int, stake: _Numbers) -> _Numbers:
    move: _Numbers = FIRST_BET + 2 * stake + side  # type: ignore[assignment]
    return move


def side_of(bets: _Numbers) -> _Numbers:
    return (bets - FIRST_BET) & 1


def stake_of(bets: _Numbers) -> _Numbers:
    return (bets - FIRST_BET) >> 1


def legal_moves(hands: Ints, chips: Ints, contesting: Bools, to_move: Bools) -> LegalMoves:
    counts = np.where(contesting, np.bitwise_count(hands), 2 * chips + 2) * to_move
    starts = np.where(contesting, hands, _HANDS) * MAX_CARDS
    return LegalMoves.from_runs(_pool(int(counts.max(initial=0)).bit_length()), starts, counts)


def allows(hands: Ints, chips: Ints, contesting: Bools, moves: Ints) -> Bools:
    """Whether each move, which may be any number, is one of `legal_moves`."""
    held = hands >> moves & 1 == 1  # NumPy shifts to 0 by a negative or an overlong distance
    return np.where(contesting, held, (moves >= FIRST_BET) & (moves <= bet(BIG, chips)))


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
def _pool(bet_bits: int) -> Ints:
    """Every hand's cards, `MAX_CARDS` places each, and then the first 2**`bet_bits` bets."""
    cards = np.argsort(~bits.unpack(np.arange(_HANDS), MAX_CARDS), axis=1, kind="stable")
    return np.append(cards, FIRST_BET + np.arange(1 << bet_bits)).astype(np.int32)
