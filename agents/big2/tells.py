"""What the other players' past moves suggest about their hands."""

import numpy as np

from cardhall.envs.big2 import PASS, View, all_sets
from cardhall.envs.big2.cards import MAX_PLAYERS
from cardhall.envs.big2.sets import FIRST_FIVE, MOVE_COUNT, top_card
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled

# Where each tell starts, among those of one seat:
_SINGLES_SKIPPED = 0  # by rank: how surely it has passed over a single that would have answered
_PAIRS_SKIPPED = 13  # the same for pairs, two ranks at a time
_PASSED_ON_TRIPLE, _PASSED_ON_FIVE = 20, 21  # the weaker the set, the more
_SINGLES_PLAYED, _PAIRS_PLAYED, _FIVES_PLAYED = 22, 23, 24
_LAST_LEAD = 25  # for a single and then a pair, a flag and its rank
_LAST_RANK = 29  # of its latest set
TELLS = 30


def tells(view: View) -> Floats:
    """(games, other seats * TELLS), each from 0 to about 1."""
    sets, found = all_sets(), np.zeros((len(view), MAX_PLAYERS, TELLS), np.float32)
    _read(view.history, view.history_seats, view.turns, sets.size, _RANKS, found)
    return found[:, 1:].reshape(len(view), (MAX_PLAYERS - 1) * TELLS)


_RANKS = top_card(all_sets().cards) // 4


@compiled
def _read(moves: Ints, seats: Ints, turns: Ints, sizes: Ints, ranks: Ints, found: Floats) -> None:
    for game in range(len(moves)):
        table, owner = PASS, -1
        for turn in range(turns[game]):
            move, seat = moves[game, turn], seats[game, turn]
            own, leads = found[game, seat], table == PASS or seat == owner
            if not leads:
                # Whatever lies between the table and the answer was not played.
                reached = 13 if move == PASS else ranks[move]
                if sizes[table] <= 2:
                    _skip(own, sizes[table], ranks[table] + 1, reached)
                elif move == PASS and sizes[table] == 3:
                    own[_PASSED_ON_TRIPLE] = max(own[_PASSED_ON_TRIPLE], 1 - ranks[table] / 13)
                elif move == PASS:
                    weakness = (MOVE_COUNT - table) / (MOVE_COUNT - FIRST_FIVE)
                    own[_PASSED_ON_FIVE] = max(own[_PASSED_ON_FIVE], weakness)
            if move != PASS:
                table, owner = move, seat
                _note_set(own, sizes[move], ranks[move], leads)


@compiled
def _skip(own: Floats, size: int, first_rank: int, stop_rank: int) -> None:
    for rank in range(first_rank, stop_rank):
        place = _SINGLES_SKIPPED + rank if size == 1 else _PAIRS_SKIPPED + rank // 2
        own[place] += (1 - own[place]) / 2


@compiled
def _note_set(own: Floats, size: int, rank: int, leads: bool) -> None:
    own[_LAST_RANK] = (rank + 1) / 13
    if size <= 2:
        own[_SINGLES_PLAYED + size - 1] += size / 5
    elif size == 5:
        own[_FIVES_PLAYED] += 1
    if leads:
        own[_LAST_LEAD:_LAST_RANK] = 0
        if size <= 2:
            own[_LAST_LEAD + 2 * size - 2], own[_LAST_LEAD + 2 * size - 1] = 1, rank / 12
