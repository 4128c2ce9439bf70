"""Whose turn it is. There are only 256 ways that a round can stand, so the rule is tabulated."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from cardhall.envs.big2.rules import MAX_PLAYERS
from cardhall.envs.core.arrays import Bools, Ints


class Round(NamedTuple):
    seat: int  # to move
    owner: int  # of the set on the table; the seat itself when it leads
    passed: int  # a bit for each seat whose latest turn in this round was a pass

    @classmethod
    def decode(cls, code: int) -> Self:
        return cls(code & 3, code >> 2 & 3, code >> 4)

    @property
    def code(self) -> int:
        return self.seat | self.owner << 2 | self.passed << 4

    def after(self, passes: bool, players: int, pass_locks: bool) -> "Round":
        owner = self.owner if passes else self.seat
        passed = self.passed | 1 << self.seat if passes else self.passed & ~(1 << self.seat)
        seat = (self.seat + 1) % players
        while pass_locks and passed >> seat & 1 and seat != owner:
            seat = (seat + 1) % players
        return Round(seat, owner, 0 if seat == owner else passed)

    def seen_from(self, observer: int, players: int) -> "Round":
        passed = sum((self.passed >> (observer + k) % players & 1) << k for k in range(players))
        return Round((self.seat - observer) % players, (self.owner - observer) % players, passed)


def lead_codes(seats: Ints) -> Ints:
    return seats | seats << 2


@dataclass(frozen=True, eq=False)
class Rounds:
    """`Round` for whole batches: every array is indexed by code."""

    seat: Ints
    owner: Ints
    passed: Bools  # (codes, players)
    goes_on: Ints  # 0 where the seat leads afresh, and otherwise 1
    after: Ints  # by 2 * code + whether the seat passes
    seen_from: Ints  # by MAX_PLAYERS * code + observer
    seat_order: Ints  # (players, players) row or column k lists the seats, starting with k


@cache
def rounds(players: int, pass_locks: bool) -> Rounds:
    # Codes that name a missing seat never occur; folding them keeps the loops finite.
    decoded = map(Round.decode, range(256))
    every = [Round(seat % players, owner % players, passed) for seat, owner, passed in decoded]
    seat, owner, passed = np.array(every).T.copy()
    seats = np.arange(players)
    return Rounds(
        seat=seat,
        owner=owner,
        passed=passed[:, None] >> seats & 1 == 1,
        goes_on=(seat != owner).astype(np.int64),
        after=np.array(
            [
                each.after(passes, players, pass_locks).code
                for each in every
                for passes in (False, True)
            ]
        ),
        seen_from=np.array(
            [each.seen_from(k, players).code for each in every for k in range(MAX_PLAYERS)]
        ),
        seat_order=(seats[:, None] + seats) % players,
    )
