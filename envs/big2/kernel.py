"""Turns the rules in force into the record that compiled code reads."""

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big2.cards import DECK_SIZE, RANKS
from cardhall.envs.big2.rules import beats
from cardhall.envs.big2.sets import FIRST_PAIR, RUNS, all_sets
from cardhall.envs.big2.state import RULE_BOOK, first_slot
from cardhall.envs.big2.switches import CHOICES, Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Records
from cardhall.support.options import remembered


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
    book.singles[:] = sets.find(1 << np.arange(DECK_SIZE))
    book.higher_cards[:] = sets.cards[:FIRST_PAIR].sum() - sets.cards[:FIRST_PAIR].cumsum()
    for name in ("cards", "strength", "kind", "rank", "family", "bomb"):
        book[name][: book.moves] = getattr(sets, name)
    for kind in np.unique(sets.kind[1:]):
        strongest = np.flatnonzero(sets.kind == kind)[-1]
        book.answers[: book.moves] |= beats(strongest, np.arange(book.moves), book) << kind
    _fill_slots(book.slots, first_slot(sets.cards))
    return books


def _fill_slots(slots: NDArray[np.int16], wanted: NDArray[np.int64]) -> None:
    """Each move takes the first free slot from the one that it wants."""
    waiting = np.arange(1, len(wanted))
    while len(waiting):
        free = waiting[slots[wanted[waiting]] == 0][::-1]  # the small, common sets are written last
        slots[wanted[free]] = free
        waiting = waiting[slots[wanted[waiting]] != waiting]
        wanted[waiting] = (wanted[waiting] + 1) % len(slots)
