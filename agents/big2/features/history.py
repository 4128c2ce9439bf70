"""What the other players' past moves suggest about their hands."""

from typing import Any

import numpy as np

from cardhall.agents.big2.features.columns import HISTORY, OTHERS
from cardhall.agents.big2.seen import Seen, share_above, top_card
from cardhall.envs.big2 import PASS, Kind
from cardhall.envs.big2.cards import MAX_PLAYERS
from cardhall.envs.big2.state import RuleBook, checked_move
from cardhall.envs.core.arrays import Ints, Records
from cardhall.support.compiled import bounds_checked, inlined, record_type

# What one other seat has let on, as moves. PASS stands for none.
SHOWN = record_type(
    weakest_passed=(np.int64, 6),  # by size
    ceiling=np.int64,  # it played or passed this single when the next seat held one card
)


@bounds_checked
def read_history(
    moves: Ints, seats: Ints, turns: Ints, positions: Records, books: Records
) -> tuple[Records, Records]:
    """A `HISTORY`, and a `SHOWN` for each other seat, from each game's first `turns`."""
    rules, games = books[0], len(positions)
    history, shown = np.zeros(games, HISTORY), np.zeros((games, OTHERS), SHOWN)
    held = np.zeros(MAX_PLAYERS, np.int64)
    for row in range(len(positions)):
        seen, table, owner = positions[row], PASS, -1
        for seat in range(MAX_PLAYERS):
            held[seat] = seen.cards_left[seat]
        for turn in range(turns[row]):
            held[seats[row, turn]] += rules.cards[checked_move(moves[row, turn], rules)].bit_count()
        for turn in range(turns[row]):
            move, seat = checked_move(moves[row, turn], rules), seats[row, turn]
            table = PASS if seat == owner else table
            if seat > 0:
                out, known = history[row], shown[row, seat - 1]
                urgent = held[seat + 1 if seat + 1 < rules.players else 0] == 1
                _note_skips(move, table, rules, out.skips[seat - 1])
                _note_shown(move, table, urgent, rules, known)
                _note_habits(move, table, seen, known, rules, out.habits[seat - 1])
            if move != PASS:
                table, owner = move, seat
                held[seat] -= rules.cards[move].bit_count()
    return history, shown


@inlined
def five_strength(move: int, rules: RuleBook) -> float:
    """The share of the five-card sets that are no stronger."""
    smaller, five = PASS, rules.moves - 1
    while smaller + 1 < five:  # the table of sets is ordered by size
        middle = (smaller + five) // 2
        if rules.cards[middle].bit_count() < 5:
            smaller = middle
        else:
            five = middle
    return float((move - smaller) / (rules.moves - five))


@inlined
def _note_skips(move: int, table: int, rules: RuleBook, out: Any) -> None:
    size, rank = rules.cards[move].bit_count(), top_card(rules.cards[move]) // 4
    faced = rules.cards[table].bit_count()
    if faced in (1, 2):  # whatever lies between the table and the answer was not played
        for skipped in range(rules.rank[table] + 1, rank if size == faced else 13):
            if faced == 1:
                out.singles_skipped[skipped] += (1 - out.singles_skipped[skipped]) / 2
            else:
                out.pairs_skipped[skipped // 2] += (1 - out.pairs_skipped[skipped // 2]) / 2
    elif move == PASS and faced in (3, 4):
        out.passed_on_triple = max(out.passed_on_triple, 1 - rules.rank[table] / 13)
    elif move == PASS and faced == 5:
        out.passed_on_five = max(out.passed_on_five, 1 - five_strength(table - 1, rules))
    if move == PASS:
        return
    out.last_rank = (rank + 1) / 13
    out.singles_played += (size == 1) / 5
    out.pairs_played += 2 * (size == 2) / 5
    out.fives_played += size == 5
    for led in range(2 if table == PASS else 0):
        out.last_lead[led, 0] = size == led + 1
        out.last_lead[led, 1] = (size == led + 1) * rank / 12


@inlined
def _note_shown(move: int, table: int, urgent: bool, rules: RuleBook, shown: Any) -> None:
    latest, faced = table if move == PASS else move, rules.cards[table].bit_count()
    if move == PASS:
        shown.weakest_passed[faced] = min(shown.weakest_passed[faced] or table, table)
    if urgent and rules.kind[latest] == Kind.SINGLE:
        shown.ceiling = min(shown.ceiling or latest, latest)


@inlined
def _note_habits(move: int, table: int, seen: Seen, shown: Any, rules: RuleBook, out: Any) -> None:
    latest = table if move == PASS else move
    for column in range(4):
        out.turns[1, column] = out.turns[0, column]
    out.turns[0, 0], out.turns[0, 1] = move == PASS, table == PASS
    out.turns[0, 2], out.turns[0, 3] = rules.cards[latest].bit_count() / 5, rules.rank[latest] / 12
    out.passes += (move == PASS) / 8
    out.leads += (table == PASS) / 3
    if move == PASS and rules.kind[table] == Kind.PAIR:
        out.passed_pair = max(out.passed_pair, share_above(4 * rules.rank[table], seen.unseen))
    if rules.kind[latest] != Kind.SINGLE:
        return
    lowness = share_above(latest - 1, seen.unseen)  # single number n is card n - 1
    if shown.ceiling == latest:
        out.ceiling = lowness
    if move == PASS:
        out.passed_singles[0], out.passed_singles[1] = max(out.passed_singles[0], lowness), lowness
        return
    height = 1.1 - lowness  # above 0, which stands for no single
    out.played_singles[0] = min(out.played_singles[0] or height, height)
    out.played_singles[1] = max(out.played_singles[1], height)
    out.played_singles[2] = height
    if table != PASS:
        out.overshoot = share_above(table - 1, seen.unseen) - lowness
