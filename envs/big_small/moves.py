"""Moves as numbers: card `c` is `c`, and a bet is `11 + 2 * stake + side`."""

from typing import TypeVar

import numpy as np

from cardhall.envs import bits
from cardhall.envs.arrays import Bools, Ints, choose, where_true
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.legal import LegalMoves

SMALL, BIG = 0, 1
FIRST_BET = MAX_CARDS

_Numbers = TypeVar("_Numbers", int, Ints)


def bet(side: _Numbers | Bools | int, stake: _Numbers) -> _Numbers:
    move: _Numbers = FIRST_BET + 2 * stake + side  # type: ignore[assignment]
    return move


def side_of(bets: _Numbers) -> _Numbers:
    return (bets - FIRST_BET) & 1


def stake_of(bets: _Numbers) -> _Numbers:
    return (bets - FIRST_BET) >> 1


def legal_moves(hands: Ints, chips: Ints, contesting: Bools, to_move: Bools) -> LegalMoves:
    hands = np.atleast_1d(hands * (contesting & to_move))
    counts = np.where(contesting, np.bitwise_count(hands), (2 * chips + 2) * to_move)
    # Bets are consecutive, and so are a hand's cards up to its first gap. The rest are mended.
    legal = LegalMoves.from_runs(np.where(hands, 0, FIRST_BET), counts)
    rows = where_true(hands & hands + 1 != 0)
    places = LegalMoves.from_runs(legal.offsets[rows], counts[rows]).moves
    legal.moves[places] = where_true(bits.unpack_all(hands[rows].astype(np.int16))) & 15
    return legal


def allows(hands: Ints, chips: Ints, contesting: Bools, moves: Ints) -> Bools:
    """Whether each move, which may be any number, is one of `legal_moves`."""
    held = hands >> moves & 1 == 1  # NumPy shifts to 0 by a negative or an overlong distance
    allowed: Bools = choose(contesting, held, (moves >= FIRST_BET) & (moves <= bet(BIG, chips)))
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
