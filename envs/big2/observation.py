"""What a seat sees of one game, and those facts as the numbers of an observation."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.sets import PASS, Kind, all_sets
from cardhall.envs.big2.state import Game, RuleBook, checked_move
from cardhall.envs.big2.view import START_OWNER, START_TABLE, View
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.bits import unpack, write_flags
from cardhall.envs.core.encoding import Field, Layout
from cardhall.support.compiled import bounds_checked, inlined

fields = Layout(
    Field("hand", (52,), "The observer's cards."),
    Field("table", (52,), "The set to beat; all zero on a lead."),
    Field("unseen", (52,), "Cards neither in the hand nor played, the undealt ones included."),
    Field("played", (4, 52), "By seat, the cards that it has played."),
    Field("cards_left", (4, 13), "By seat, a 1 for each card that it holds, from the left."),
    Field("seated", (4,), "Which seats are in the game."),
    Field("mover", (4,), "Who is to move; after the game, the winner."),
    Field("owner", (4,), "Who played the set on the table; all zero on a lead."),
    Field("passed", (4,), "Whose latest turn in this round was a pass."),
    Field(
        "table_kind",
        (8,),
        "Single, pair, triple, straight, flush, full house, quadro, straight flush.",
    ),
)
_MOST_SETS = MAX_PLAYERS * (HAND_SIZE - 1) + 1
fields_with_history = Layout(
    *fields.fields,
    Field("history_cards", (_MOST_SETS, 52), "The cards of each set played, the first set first."),
    Field("history_seats", (_MOST_SETS, 4), "Who played each set."),
    Field("history_passes", (_MOST_SETS, 3), "A 1 for each pass after each set, from the left."),
)
_SIZE = fields.size
# Sets of four cards show as the kinds that they are made of; `table` tells them apart.
_SHOWN_AS = {Kind.TWO_PAIRS: Kind.PAIR, Kind.FOUR_OF_A_KIND: Kind.QUADRO}
_KIND_FLAGS = np.array([1 << _SHOWN_AS.get(kind, kind) >> 1 for kind in Kind])


class Sight(NamedTuple):
    """Seats count from the observer. A seat that is not in the game has zeros."""

    hand: int
    table: int
    mover: int
    owner: int
    passed: int  # a bit for each seat
    played: tuple[int, int, int, int]
    cards_left: tuple[int, int, int, int]


@inlined
def sight_of(game: Game, observer: int, players: int) -> Sight:
    """All that leaves a game for a seat. Of the other hands, that is their size."""
    second = _at_the_table(observer + 1, players)
    third = _at_the_table(observer + 2, players) if players > 2 else 2
    fourth = _at_the_table(observer + 3, players) if players > 3 else 3
    hands, played, passed = game.hands, game.played, np.int64(game.passed)
    return Sight(
        hands[observer],
        game.table,
        _at_the_table(game.seat - observer + players, players),
        _at_the_table(game.owner - observer + players, players),
        int(passed << players | passed) >> observer & (1 << players) - 1,
        (played[observer], played[second], played[third], played[fourth]),
        (
            hands[observer].bit_count(),
            hands[second].bit_count(),
            hands[third].bit_count(),
            hands[fourth].bit_count(),
        ),
    )


@inlined
def write_observation(seen: Sight, rules: RuleBook, out: Floats, row: int) -> None:
    """Writes `fields`, in their order."""
    played, left = seen.played, seen.cards_left
    unseen = FULL_DECK ^ (seen.hand | played[0] | played[1] | played[2] | played[3])
    tallies = 0
    for seat in range(MAX_PLAYERS):
        tallies |= (1 << left[seat]) - 1 << HAND_SIZE * seat
    at = write_flags(out, row * _SIZE, seen.hand, DECK_SIZE)
    at = write_flags(out, at, rules.cards[seen.table], DECK_SIZE)
    at = write_flags(out, at, unseen, DECK_SIZE)
    for seat in range(MAX_PLAYERS):
        at = write_flags(out, at, played[seat], DECK_SIZE)
    at = write_flags(out, at, tallies, MAX_PLAYERS * HAND_SIZE)
    seated, owner = (1 << rules.players) - 1, int(seen.owner != seen.mover) << seen.owner
    at = write_flags(out, at, seated | 1 << seen.mover << 4 | owner << 8 | seen.passed << 12, 16)
    write_flags(out, at, _KIND_FLAGS[rules.kind[seen.table]], 8)


@bounds_checked
def observe_view(
    hands: Ints,
    tables: Ints,
    movers: Ints,
    owners: Ints,
    passed: Bools,
    played: Ints,
    cards_left: Ints,
    books: Records,
    out: Floats,
) -> None:
    rules = books[0]
    if out.shape[1] != _SIZE:
        raise IndexError("the observation has another size")
    for row in range(len(out)):
        passes = 0
        for seat in range(rules.players):
            passes |= int(passed[row, seat]) << seat
        seen = Sight(
            hands[row],
            checked_move(tables[row], rules),
            movers[row],
            owners[row],
            passes,
            _four_seats(played, row),
            _four_seats(cards_left, row),
        )
        write_observation(seen, rules, out, row)


def write_history(view: View, out: SimpleNamespace) -> None:
    """Into zeros. A chosen position's table counts as the first set."""
    view.require_history()
    first_owner = (view.notes[:, START_OWNER] - view.seat) % view.rules.players
    moves = np.column_stack((view.notes[:, START_TABLE], view.history))
    seats = np.column_stack((first_owner, view.history_seats))
    places = np.cumsum(moves > PASS, axis=1) - 1  # of each set, and of the set before each pass
    rows, turns = np.nonzero(moves > PASS)
    cards = all_sets(view.rules).cards[moves[rows, turns]]
    out.history_cards[rows, places[rows, turns]] = unpack(cards, DECK_SIZE)
    out.history_seats[rows, places[rows, turns], seats[rows, turns]] = 1
    latest_set = np.maximum.accumulate((moves > PASS) * np.arange(moves.shape[1]), axis=1)
    rows, turns = np.nonzero((moves == PASS) & (places >= 0))
    out.history_passes[rows, places[rows, turns], turns - latest_set[rows, turns] - 1] = 1


@inlined
def _four_seats(by_seat: Ints, row: int) -> tuple[int, int, int, int]:
    games, players = by_seat.shape
    if row >= games or players < 2:
        raise IndexError("the view's arrays differ in size")
    third = by_seat[row, 2] if players > 2 else 0
    return by_seat[row, 0], by_seat[row, 1], third, by_seat[row, 3] if players > 3 else 0


@inlined
def _at_the_table(seat: int, players: int) -> int:
    """`seat % players`, for less than twice round the table, without a division."""
    return seat - players if seat >= players else seat
