"""What a seat sees of one game, and those facts as the numbers of an observation."""

from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.rules import Situation, next_seat, required_card
from cardhall.envs.big2.sets import Kind
from cardhall.envs.big2.state import GameState, RuleBook
from cardhall.envs.core.arrays import FLAG, Floats, Record
from cardhall.envs.core.bits import write_flags
from cardhall.envs.core.encoding import Field, Layout
from cardhall.support.compiled import inlined, record_type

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
# Sets of four cards show as the kinds that they are made of; `table` tells them apart.
_SHOWN_AS = {Kind.TWO_PAIRS: Kind.PAIR, Kind.FOUR_OF_A_KIND: Kind.QUADRO}
_KIND_FLAGS = np.array([1 << _SHOWN_AS.get(kind, kind) >> 1 for kind in Kind])


Sight: TypeAlias = Any  # one record of SIGHT
SIGHT = record_type(  # a row of a `View`; a seat that is not in the game has zeros
    seat=np.int64,
    hand=np.int64,
    table=np.int64,
    turns=np.int64,
    mover=np.int64,
    owner=np.int64,
    played=(np.int64, MAX_PLAYERS),
    cards_left=(np.int64, MAX_PLAYERS),
    passed=(FLAG, MAX_PLAYERS),
    to_move=np.bool_,
    opens_lowest=np.bool_,
)


@inlined
def sight_of(game: GameState, rules: RuleBook, sight: Sight) -> None:
    """All that leaves a game for `sight.seat`. Of the other hands, that is their size."""
    observer = sight.seat & 3  # the mask spares numba's tests for a negative index
    sight.hand = game.hands[observer]
    sight.table = game.table
    sight.turns = game.turns
    sight.opens_lowest = game.opens_lowest
    sight.mover = rules.offset_of[observer, game.seat & 3]
    sight.owner = rules.offset_of[observer, game.owner & 3]
    for offset in range(MAX_PLAYERS):
        seat = rules.seat_at[observer, offset]
        sight.played[offset] = game.played[seat]
        sight.cards_left[offset] = game.hands[seat].bit_count()
        sight.passed[offset] = game.passed >> int(seat) & 1


@inlined
def situation_seen(sight: Sight, rules: RuleBook) -> Situation:
    """`situation`, for a sight of the seat to move."""
    required = required_card(sight.hand, sight.opens_lowest, sight.turns, rules)
    following = sight.cards_left[next_seat(0, _passes(sight), rules)] if rules.last_card else 0
    return Situation(sight.hand, sight.table, required, following == 1)


@inlined
def write_observation(sight: Sight, rules: RuleBook, options: Record, out: Floats) -> None:
    """Writes `fields`, in their order."""
    played = sight.played
    unseen = FULL_DECK ^ (sight.hand | played[0] | played[1] | played[2] | played[3])
    tallies = 0
    for seat in range(MAX_PLAYERS):
        tallies |= (1 << sight.cards_left[seat]) - 1 << HAND_SIZE * seat
    at = write_flags(out, 0, sight.hand, DECK_SIZE)
    at = write_flags(out, at, rules.cards[sight.table], DECK_SIZE)
    at = write_flags(out, at, unseen, DECK_SIZE)
    for seat in range(MAX_PLAYERS):
        at = write_flags(out, at, played[seat], DECK_SIZE)
    at = write_flags(out, at, tallies, MAX_PLAYERS * HAND_SIZE)
    seated, owner = (1 << rules.players) - 1, int(sight.owner != sight.mover) << sight.owner
    seats = seated | 1 << sight.mover << 4 | owner << 8 | _passes(sight) << 12
    at = write_flags(out, at, seats, 16)
    write_flags(out, at, _KIND_FLAGS[rules.kind[sight.table]], 8)


@inlined
def _passes(sight: Sight) -> int:
    passes = 0
    for seat in range(MAX_PLAYERS):
        passes |= int(sight.passed[seat]) << seat
    return passes
