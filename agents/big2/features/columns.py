"""The columns of a Big2 network's inputs, by name.

All are float32, and lie between 0 and about 1. A seat counts from the observer, and `OTHERS` leaves
that one out. A set's risk is the chance that somebody can beat it.
"""

from typing import Any

import numpy as np

from cardhall.agents.big2.features.races import STYLES
from cardhall.agents.features import Columns
from cardhall.envs.big2.cards import HAND_SIZE, MAX_PLAYERS
from cardhall.envs.big2.switches import CHOICES
from cardhall.envs.core.arrays import Floats, Ints, Records
from cardhall.support.compiled import record_type

OTHERS = MAX_PLAYERS - 1
KINDS = 9  # sets of four cards show as the kinds that they are made of
SWITCH_FLAGS = sum(len(values) - 1 for values in CHOICES.values())


def _columns(**fields: Any) -> np.dtype[Any]:
    """A field is a number of columns, their shape, a record, or `_each` of a record."""
    return record_type(
        **{
            name: each if isinstance(each, np.dtype) else (np.float32, () if each == 1 else each)
            for name, each in fields.items()
        }
    )


def _each(seats: int, columns: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype((columns, (seats,)))


def size_of(columns: np.dtype[Any]) -> int:
    return columns.itemsize // 4


def as_matrix(records: Records) -> Floats:
    """(rows, columns) of the same memory."""
    return np.ndarray((len(records), size_of(records.dtype)), np.float32, records)


def _numbers(columns: np.dtype[Any], up_to: str) -> Ints:
    """The numbers of the columns before the field `up_to`."""
    assert columns.fields is not None
    return np.arange(columns.fields[up_to][1] // 4)


_CARDS = _columns(more_than=(4, 13), aces_and_twos=8, by_suit=4)
# Some cards in their best split. To be low is to lie below much of what the others may hold.
_SPLIT = _columns(
    singles=1,
    pairs=1,
    triples=1,
    large_sets=1,
    lowest_singles=3,  # how low each is
    lowness=1,  # of all the singles together
    hopeless_singles=1,  # below every other card
    highest_cards=3,  # how near each is to being the highest in play
    controls=1,  # cards above every other
    lowest_pair=1,
    pair_holds=2,  # the weakest and the strongest
    triple_holds=1,
    large_holds=1,
    runs_out=2,  # the chance that all sets hold but the weakest, and but the weakest two
)
POSITION = _columns(
    hand=_CARDS,
    unseen=_CARDS,
    table=13,  # by rank
    table_kind=KINDS,
    table_holds=1,
    cards_left=(MAX_PLAYERS, HAND_SIZE),
    played=(OTHERS, 13),
    owner=OTHERS,
    passed=MAX_PLAYERS,
    plays=9,  # the fewest that empty the hand
    costs=4,  # of the hand: its plays, its risks, the leads lost less those won, and its singles
    hand_pictures=12,  # each jack, queen and king
    unseen_pictures=12,
    table_suit=4,
    table_lowness=1,
    beats_table=OTHERS,
    played_suits=(OTHERS, 4),
    hand_sizes=MAX_PLAYERS,
    fewest_cards=4,  # that another seat holds: one, two, three or four
    split=_SPLIT,
    switches=SWITCH_FLAGS,  # a flag for each value that is not the default
    few_players=2,  # two, or three
)
MOVE = _columns(
    kind=KINDS,
    cards=13,  # by rank
    rest=13,
    plays=7,  # that the rest needs
    plays_saved=2,  # one, or none
    costs=4,  # of the rest
    cost_changes=4,
    runs_out=1,  # from a lead, as at most one set is at risk
    nearly_runs_out=1,
    unbeatable=1,
    holds=1,
    rivals=1,
    cards_left=1,
    doubled=1,
    spends_highest=1,  # as the assistant rule may demand
    keeps_highest=1,  # of the cards in play
    lets_next_out=1,
    singles_left=1,  # while somebody holds one card
    above_lowest=1,  # the share of the unseen cards that is above the lowest of the rest
    beaten_by=OTHERS,
    lets_out=OTHERS,
    passed_on_weaker=OTHERS,  # the seat once passed on a set that is no stronger
    shown_unable=OTHERS,  # before a last card, the seat showed that it has no higher single
    holds_this_round=1,  # against those that have not passed in this round
    suit=1,
    overshoot=1,  # the share of the unseen cards between the table and the move
    wins_back=1,  # the chance that the strongest set of its size in the rest holds
    breaks_rank=1,
    longest_suit=1,
    is_bomb=1,
    is_four=1,
    split=_SPLIT,
)

_SKIPS = _columns(  # the ranks that one seat has passed over, and the sizes that it has played
    singles_skipped=13,  # by rank: how surely it has passed over a single that would have answered
    pairs_skipped=7,  # the same for pairs, two ranks at a time
    passed_on_triple=1,  # the weaker the set, the more
    passed_on_five=1,
    singles_played=1,
    pairs_played=1,
    fives_played=1,
    last_lead=(2, 2),  # for a single and for a pair, a flag and its rank
    last_rank=1,  # of its latest set
)
_HABITS = _columns(  # how high one seat passes and plays
    passed_singles=2,  # how low the lowest and the latest were
    passed_pair=1,  # how low the lowest was
    played_singles=3,  # how high the lowest, the highest and the latest were
    overshoot=1,  # of its latest single that followed
    ceiling=1,  # the share of the unseen cards that it has shown not to hold
    passes=1,
    leads=1,
    turns=(2, 4),  # its latest two: whether it passed and whether it led; the set's size and rank
)
HISTORY = _columns(skips=_each(OTHERS, _SKIPS), habits=_each(OTHERS, _HABITS))

_HAND = _columns(  # what one seat holds
    risks=3,  # how many of its sets can be beaten; whether at most one; whether two
    by_rank=13,
    alone=13,  # by rank
    twos=4,
    plays=3,  # how many; whether one; whether two
    best_pair=1,
    best_five=1,
    has_triple=1,
    has_five=1,
    beats_table=1,
)
_PROSPECTS = _columns(  # how one seat's sets fare against the other hands
    split=_SPLIT,
    open_to_next=1,  # how many of its sets the next seat can beat
    open_to_all=1,  # and any seat, each counted
    answers_from_split=1,  # whether it beats the table without needing more plays
    answer_holds=1,  # whether nobody can beat its strongest answer
)
SEAT = _columns(  # all seats are described alike, so that a critic can share its weights among them
    hand=_HAND,
    prospects=_PROSPECTS,
    races=(STYLES, 2),  # whether it wins, and the cards that it is left with
    place=MAX_PLAYERS,
    cards_left=HAND_SIZE,
    passed=1,
    owns_table=1,
)
HIDDEN = _columns(  # all that a critic needs to know of a position and its deal
    seats=_each(MAX_PLAYERS, SEAT),
    table=13,  # by rank
    table_kind=KINDS,
    switches=SWITCH_FLAGS,
    few_players=2,
)


def _flat(records: Records) -> Ints:
    return as_matrix(records.copy()).ravel().astype(np.int64)


# Older versions had the mover's risks, then the other hands, and in the second all the prospects.
_SEATS = np.arange(size_of(HIDDEN), dtype=np.float32).view(HIDDEN)[0]["seats"]  # column numbers
_HANDS = np.append(_SEATS["hand"]["risks"][0].astype(np.int64), _flat(_SEATS["hand"][1:]))
OLDER_VERSIONS = {
    1: Columns(
        state=_numbers(POSITION, up_to="hand_pictures"),
        history=_numbers(HISTORY, up_to="habits"),
        move=_numbers(MOVE, up_to="beaten_by"),
        hidden=_HANDS,
    ),
    2: Columns(
        state=np.arange(size_of(POSITION)),
        history=np.arange(size_of(HISTORY)),
        move=np.arange(size_of(MOVE)),
        hidden=np.append(_HANDS, _flat(_SEATS["prospects"])),
    ),
}
