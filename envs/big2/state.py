"""The records that the compiled rules work on: one game, and the rules in force as data."""

from typing import Any, TypeAlias

import numpy as np

from cardhall.envs.big2.cards import DECK_SIZE, MAX_PLAYERS
from cardhall.envs.big2.sets import FIRST_PAIR, RUNS
from cardhall.envs.big2.switches import CHOICES
from cardhall.support.compiled import elementwise, inlined, record_type
from cardhall.support.errors import InputError

# At most 48 plays leave everyone a card, up to 3 passes follow each, and one more play ends it.
MAX_TURNS = 193
MAX_MOVES = 22_096  # with sets of four cards and ten runs of straights
MOST_FOUND = 2400  # in a hand of 13 cards, which has fewer subsets of up to five
PAIRWISE, WINNER, TIERED, TAIWAN = range(len(CHOICES["payment"]))
_SLOT_BITS = 18

GameState: TypeAlias = Any  # one record of STATE
RuleBook: TypeAlias = Any  # one record of RULE_BOOK

STATE = record_type(
    seeds=np.uint64,
    seat=np.int64,  # to move; at the end, the winner
    hands=(np.int64, MAX_PLAYERS),
    played=(np.int64, MAX_PLAYERS),
    table=np.int64,  # the move to beat; PASS on a lead; at the end, the winner's last set
    owner=np.int8,  # of the table; on a lead, the leader
    passed=np.int8,  # a bit for each seat whose latest turn in this round was a pass
    # The table that the seat just before the one to move last faced, which may make it the
    # assistant; NO_MOVE if it was skipped or has not moved.
    faced=np.int64,
    done=np.bool_,
    opens_lowest=np.bool_,
    turns=np.int16,
    start=(np.int16, 4),  # the table, seat, owner and passes with which the history began
    history=(np.int16, MAX_TURNS),
)
SCRATCH = record_type(  # for `local_record`
    moves=(np.int64, MOST_FOUND),
    debts=(np.int64, (MAX_PLAYERS, MAX_PLAYERS)),
    deck=(np.int64, DECK_SIZE),
    keys=(np.int64, DECK_SIZE),
)
RULE_BOOK = record_type(
    players=np.int64,
    assistant=np.bool_,
    opens_lowest=np.bool_,
    opens_alone=np.bool_,
    pass_locks=np.bool_,
    last_card=np.bool_,
    payment=np.int8,
    moves=np.int64,  # how many there are
    usual_moves=np.int64,  # each move below this is its own id in the compact action space
    # Seats by table, as the compiler turns a wrap-around into a branch that is hard to predict.
    seat_at=(np.uint8, (MAX_PLAYERS, MAX_PLAYERS)),  # by seat and offset; the offset, if unseated
    offset_of=(np.uint8, (MAX_PLAYERS, MAX_PLAYERS)),  # by seat and the other seat
    runs=(np.int64, max(map(len, RUNS.values())) + 1),  # the straights in diamonds, and then 0
    singles=(np.int8, DECK_SIZE),  # by card
    higher_cards=(np.int64, FIRST_PAIR),  # by single
    # By move, as in `Sets`:
    cards=(np.int64, MAX_MOVES),
    strength=(np.int32, MAX_MOVES),
    kind=(np.int8, MAX_MOVES),
    rank=(np.int8, MAX_MOVES),
    family=(np.int8, MAX_MOVES),
    bomb=(np.int8, MAX_MOVES),
    answers=(np.int16, MAX_MOVES),  # a bit for each kind of which some set beats it
    slots=(np.int16, 1 << _SLOT_BITS),  # a hash table of the moves, by their cards
)


@inlined
def move_of(cards: int, rules: RuleBook) -> int:
    """The move that plays exactly these cards, or PASS if they are no set."""
    slot = first_slot(cards)
    while rules.slots[slot] and rules.cards[rules.slots[slot]] != cards:
        slot = slot + 1 & (1 << _SLOT_BITS) - 1
    return int(rules.slots[slot])


@elementwise
def first_slot(cards: Any) -> Any:
    # Multiplying by a large odd number stirs every card into the top bits.
    return cards * 0x2545F4914F6CDD1D >> 64 - _SLOT_BITS & (1 << _SLOT_BITS) - 1


@inlined
def checked_move(move: int, rules: RuleBook) -> int:
    if not 0 <= move < rules.moves:
        raise InputError("a table or a move is not in these rules' table of sets")
    return move
