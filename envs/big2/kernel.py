"""Big2 as the compiled loops take it: the rules in force as a record, and its functions."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big2.actions import move_for, to_sorted_actions, usual_moves
from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, HAND_SIZE, MAX_PLAYERS, RANKS
from cardhall.envs.big2.observation import SIGHT, Sight, sight_of, situation_seen, write_observation
from cardhall.envs.big2.rules import (
    Objection,
    assistant_of,
    beats,
    deal,
    goes_on,
    legal_moves,
    objection,
    payoff_of,
    play,
    settle,
    situation,
)
from cardhall.envs.big2.sets import FIRST_PAIR, RUNS, all_sets
from cardhall.envs.big2.state import (
    MOST_FOUND,
    RULE_BOOK,
    SCRATCH,
    STATE,
    GameState,
    RuleBook,
    checked_move,
    first_slot,
)
from cardhall.envs.big2.switches import CHOICES, Rules
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints, Record, Records
from cardhall.envs.core.loops import Kernel, Loops
from cardhall.support.compiled import compiled, elementwise, inlined, record_type
from cardhall.support.errors import InputError
from cardhall.support.memory import borrowed, local_record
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
    book.usual_moves = usual_moves(sets)
    seats, offsets = np.ogrid[:MAX_PLAYERS, :MAX_PLAYERS]
    book.seat_at[:] = np.where(offsets < rules.players, (seats + offsets) % rules.players, offsets)
    book.offset_of[:] = (offsets - seats) % rules.players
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


@inlined
def _is_legal(game: GameState, move: int, rules: RuleBook) -> bool:
    known = goes_on(game) and 0 <= move < rules.moves
    return known and objection(move, situation(game, rules), rules) == Objection.NONE


@compiled
def _write_result(game: GameState, rules: RuleBook, result: Ints) -> int:
    scratch = local_record(SCRATCH)
    debts = borrowed(scratch.debts)
    debts.fill(0)
    assistant = assistant_of(game, rules, borrowed(scratch.moves))
    settle(game, assistant, rules, debts)
    for seat in range(rules.players):
        result[0, seat] = payoff_of(seat, debts)
        result[1, seat] = game.hands[seat].bit_count()
        result[2, seat] = seat == assistant
    return int(game.seat)


@inlined
def _check_sight(sight: Sight, rules: RuleBook) -> None:
    checked_move(sight.table, rules)
    if sight.hand & ~FULL_DECK or sight.hand.bit_count() > HAND_SIZE:
        raise InputError("the view's hand holds a number that no game can have")


@inlined
def _legal_moves(sight: Sight, rules: RuleBook, moves: Ints) -> int:
    return (
        legal_moves(situation_seen(sight, rules), rules, moves) if len(moves) >= MOST_FOUND else -1
    )


@inlined
def _legal_actions(sight: Sight, rules: RuleBook, options: Record, actions: Ints) -> int:
    count = legal_moves(situation_seen(sight, rules), rules, actions)
    if not options.full and count and actions[count - 1] >= rules.usual_moves:
        to_sorted_actions(sight.hand, rules, actions[:count])
    return count


@inlined
def _move_for(game: GameState, action: int, rules: RuleBook, options: Record) -> int:
    if options.full or action < rules.usual_moves:
        return action
    return move_for(game.hands[game.seat], action, rules)


@inlined
def _reward_of(game: GameState, seat: int, payoff: int, rules: RuleBook, options: Record) -> float:
    return float(win_reward(seat == game.seat, rules.players) if options.win else payoff)


@elementwise
def win_reward(won: Any, players: int) -> Any:
    """1 for the winner, and an even share of -1 for each of the others."""
    return won - (1 - won) / (players - 1)


OPTIONS = record_type(full=np.bool_, win=np.bool_)
_KERNEL = Kernel(
    state_type=STATE,
    sight_type=SIGHT,
    details=2,  # cards left, and who is the assistant
    move_type=np.dtype(np.int64),
    spare_moves=MOST_FOUND,
    deal=deal,
    is_legal=_is_legal,
    play=play,
    write_result=_write_result,
    sight_of=sight_of,
    check_sight=_check_sight,
    legal_moves=_legal_moves,
    write_observation=write_observation,
    legal_actions=_legal_actions,
    move_for=_move_for,
    reward_of=_reward_of,
)
LOOPS = Loops(_KERNEL, rule_book)
