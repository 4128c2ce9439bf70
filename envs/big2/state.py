"""The two records that the compiled rules work on: one game, and the rules in force as data."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big2.cards import DECK_SIZE, MAX_PLAYERS, RANKS
from cardhall.envs.big2.sets import FIRST_PAIR, RUNS, Kind, all_sets
from cardhall.envs.big2.switches import CHOICES, Rules
from cardhall.envs.core import bits
from cardhall.support.compiled import inlined, record_type
from cardhall.support.options import remembered

# At most 48 plays leave everyone a card, up to 3 passes follow each, and one more play ends it.
MAX_TURNS = 193
MAX_MOVES = 22_000  # under any rules
PAIRWISE, WINNER, TIERED, TAIWAN = range(len(CHOICES["payment"]))
_SLOT_BITS = 16

Game: TypeAlias = Any  # one record of GAME
RuleBook: TypeAlias = Any  # one record of RULE_BOOK
Records: TypeAlias = NDArray[Any]

GAME = record_type(
    seeds=np.uint64,
    seat=np.int64,  # to move; at the end, the winner
    hands=(np.int64, MAX_PLAYERS),
    played=(np.int64, MAX_PLAYERS),
    table=np.int16,  # the move to beat; PASS on a lead; at the end, the winner's last set
    owner=np.int8,  # of the table; on a lead, the leader
    passed=np.int8,  # a bit for each seat whose latest turn in this round was a pass
    # The table that the seat just before the one to move last faced, which may make it the
    # assistant; NO_MOVE if it was skipped or has not moved.
    faced=np.int16,
    done=np.bool_,
    opens_lowest=np.bool_,
    turns=np.int16,
    start=(np.int16, 4),  # the table, seat, owner and passes with which the history began
    history=(np.int16, MAX_TURNS),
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
    runs=(np.int64, max(map(len, RUNS.values())) + 1),  # the straights in diamonds, and then 0
    strongest=(np.int64, len(Kind)),  # by kind; PASS if the rules have no such sets
    singles=(np.int8, DECK_SIZE),  # by card
    higher_cards=(np.int64, FIRST_PAIR),  # by single
    # By move, as in `Sets`:
    cards=(np.int64, MAX_MOVES),
    strength=(np.int32, MAX_MOVES),
    kind=(np.int8, MAX_MOVES),
    rank=(np.int8, MAX_MOVES),
    family=(np.int8, MAX_MOVES),
    bomb=(np.int8, MAX_MOVES),
    slots=(np.int16, 1 << _SLOT_BITS),  # a hash table of the moves, by their cards
)


@remembered
def rule_book(rules: Rules) -> Records:
    """An array of one `RULE_BOOK`. Every rule set has the same type, so one compile serves all."""
    books, sets = np.zeros(1, RULE_BOOK), all_sets(rules)
    book = books[0]
    book.players = rules.players
    book.assistant = rules.has_assistant
    book.opens_lowest = rules.opening != "any"
    book.opens_alone = rules.opening == "lowest-alone"
    book.pass_locks = rules.pass_locks
    book.last_card = rules.last_card
    book.payment = CHOICES["payment"].index(rules.payment)
    book.moves = len(sets.cards)
    for place, run in enumerate(RUNS[rules.straights]):
        book.runs[place] = bits.mask_of(4 * RANKS.index(rank) for rank in run)
    np.maximum.at(book.strongest, sets.kind, np.arange(book.moves))
    book.singles[:] = sets.find(1 << np.arange(DECK_SIZE))
    book.higher_cards[:] = sets.cards[:FIRST_PAIR].sum() - sets.cards[:FIRST_PAIR].cumsum()
    for name in ("cards", "strength", "kind", "rank", "family", "bomb"):
        book[name][: book.moves] = getattr(sets, name)
    _fill_slots(book.slots, _slot.__wrapped__(sets.cards))  # type: ignore[attr-defined]
    return books


@inlined
def move_of(cards: int, rules: RuleBook) -> int:
    """The move that plays exactly these cards, or PASS if they are no set."""
    slot = _slot(cards)
    while rules.slots[slot] and rules.cards[rules.slots[slot]] != cards:
        slot = slot + 1 & (1 << _SLOT_BITS) - 1
    return int(rules.slots[slot])


@inlined
def _slot(cards: int) -> int:
    # Multiplying by a large odd number stirs every card into the top bits.
    return cards * 0x2545F4914F6CDD1D >> 64 - _SLOT_BITS & (1 << _SLOT_BITS) - 1


def _fill_slots(slots: NDArray[np.int16], wanted: NDArray[np.int64]) -> None:
    """Each move takes the first free slot from the one that it wants."""
    waiting = np.arange(1, len(wanted))
    while len(waiting):
        free = waiting[slots[wanted[waiting]] == 0][::-1]  # the small, common sets are written last
        slots[wanted[free]] = free
        waiting = waiting[slots[wanted[waiting]] != waiting]
        wanted[waiting] = (wanted[waiting] + 1) % len(slots)
