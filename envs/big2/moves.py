"""Which moves a hand may make against a table."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cardhall.envs.big2.notation import cards_text, is_pass, parse_cards
from cardhall.envs.big2.sets import FIRST_FIVE, FIRST_PAIR, MOVE_COUNT, PASS, Kind, all_sets
from cardhall.envs.big2.subsets import fives_within, pairs_and_triples_within
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints, where_true
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.support.errors import InputError, brief


def legal_moves(hands: Ints, tables: Ints, required: Ints | None = None) -> LegalMoves:
    """Each hand's moves against its table: PASS for a lead, or `NO_MOVE` for no turn at all.

    `required` holds cards that the move must contain.
    """
    answers, hands = _answers(), hands.astype(np.int64, copy=False)
    # Single number n is card n - 1, so a hand shifted up is its singles, with the pass below them.
    positions = bits.set_positions((hands << 1 | 1) & answers.singles[tables])
    rows: Ints = positions >> 6
    moves: Ints = positions & 63
    if len(open_rows := where_true(answers.admits_more[tables])):
        holders, sets = larger_sets(hands[open_rows], tables[open_rows])
        keys = np.concatenate((rows << 15 | moves, open_rows[holders] << 15 | sets))
        keys.sort(kind="stable")  # the stable sort is quick on keys that are mostly in order
        rows, moves = keys >> 15, keys & 0x7FFF
    if required is not None:
        keep = all_sets().cards[moves] & required[rows] == required[rows]
        rows, moves = rows[keep], moves[keep]
    return LegalMoves.from_rows(rows, moves, len(hands))


def legal_in_one_game(hand: Ints, played: Ints, table: Ints, required: Ints | None) -> LegalMoves:
    """`legal_moves` for scalars, where it is quicker to sift the sets that the seat was dealt."""
    if table == NO_MOVE:
        return LegalMoves.of_one_game(np.zeros(0, np.int64))
    sets, gone, needed = all_sets(), int(played), int(required or 0)
    beating = range(sets.first_beating[table], sets.last_beating[table])
    moves = [
        move
        for move, cards in _sets_dealt(int(hand) | gone)
        if not cards & gone and move in beating and cards & needed == needed
    ]
    return LegalMoves.of_one_game(np.array(moves if table == PASS else [PASS, *moves]))


def allows(hands: Ints, tables: Ints, moves: Ints, required: Ints | None = None) -> Bools:
    """Whether each move, which may be any number, is one of `legal_moves`."""
    sets = all_sets()
    cards = sets.cards.take(moves, mode="clip")
    allowed = (moves >= sets.first_beating[tables]) & (moves < sets.last_beating[tables])
    allowed &= cards & hands == cards
    if required is not None:
        allowed &= cards & required == required
    allowed |= (moves == PASS) & (tables != PASS)
    return allowed


def refusal(hand: int, table: int, move: int, required: int) -> str:
    """Why `allows` turns a move down."""
    sets = all_sets()
    if not 0 <= move < MOVE_COUNT:
        return f"{move} is no move; moves run from 0 to {MOVE_COUNT - 1}"
    if move == PASS:
        return "the leader may not pass"
    if missing := int(sets.cards[move]) & ~hand:
        return f"the hand does not hold {cards_text(missing)}"
    if required & ~int(sets.cards[move]):
        return f"the opening must contain {cards_text(required)}, the lowest card dealt"
    if sets.size[move] != sets.size[table] or sets.kind[move] < sets.kind[table]:
        return f"a {Kind(sets.kind[move]).text} cannot beat a {Kind(sets.kind[table]).text}"
    return f"{move_text(move)} does not beat {move_text(table)}"


@cache
def move_text(move: int) -> str:
    """The cards of a move, or "pass"."""
    return "pass" if move == PASS else cards_text(all_sets().cards[move])


def parse_move(typed: object) -> int:
    """The move for "pass", or for cards that make a set."""
    if is_pass(typed):
        return PASS
    cards = parse_cards(typed)
    if not cards:
        raise InputError(f"{brief(typed)} names no cards; to pass, say 'pass'")
    move = int(all_sets().find(np.array([cards]))[0])
    if move == NO_MOVE:
        raise InputError(f"{cards_text(cards)} is no set")
    return move


@lru_cache(maxsize=1024)
def _sets_dealt(cards: int) -> list[tuple[int, int]]:
    moves = where_true(all_sets().cards & ~cards == 0)[1:]
    return list(zip(moves.tolist(), all_sets().cards[moves].tolist(), strict=True))


def larger_sets(hands: Ints, tables: Ints) -> tuple[Ints, Ints]:
    """The sets of several cards that answer the tables, unordered: each one's hand and move."""
    sets, small = all_sets(), where_true(tables < FIRST_FIVE)
    holders, moves = pairs_and_triples_within(hands[small])
    holders = small[holders]
    big = where_true((sets.last_beating[tables] == MOVE_COUNT) & (np.bitwise_count(hands) >= 5))
    if len(big):
        five_holders, fives = fives_within(hands[big])
        holders = np.concatenate((holders, big[five_holders]))
        moves = np.concatenate((moves, fives))
    faced = tables[holders]
    beating = where_true((moves >= sets.first_beating[faced]) & (moves < sets.last_beating[faced]))
    return holders[beating], moves[beating]


class _Answers(NamedTuple):
    """By table. The extra last entry, which `NO_MOVE` indexes, admits nothing."""

    singles: Ints  # a bit for the pass and for each single that answers it
    admits_more: Bools  # whether sets of several cards may


@cache
def _answers() -> _Answers:
    sets = all_sets()
    singles = (1 << FIRST_PAIR) - (1 << np.minimum(sets.first_beating, FIRST_PAIR))
    singles[1:] |= 1 << PASS
    return _Answers(np.append(singles, 0), np.append(sets.size != 1, False))
