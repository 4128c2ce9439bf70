"""Which moves a hand may make against a table."""

from functools import cache, lru_cache

import numpy as np

from cardhall.envs import bits
from cardhall.envs.arrays import Bools, Ints, where_true
from cardhall.envs.big2.notation import cards_text, parse_cards
from cardhall.envs.big2.sets import FIRST_FIVE, MOVE_COUNT, PASS, Kind, all_sets
from cardhall.envs.big2.subsets import fives_within, small_sets_within
from cardhall.envs.errors import InputError, brief
from cardhall.envs.legal import NO_MOVE, LegalMoves


def legal_moves(hands: Ints, tables: Ints, required: Ints | None = None) -> LegalMoves:
    """Each hand's moves against its table: PASS for a lead, or `NO_MOVE` for no turn at all.

    `required` holds cards that the move must contain.
    """
    small_answers, admits_five = _answers()
    found = small_sets_within(hands)
    found &= small_answers.take(tables, axis=0)
    positions = bits.set_positions(found)
    rows: Ints = positions >> 8
    moves: Ints = positions & 255
    open_rows = where_true(admits_five[tables] & (np.bitwise_count(hands) >= 5))
    if len(open_rows):
        rows, moves = _with_fives(rows, moves, open_rows, hands, tables)
    if required is not None:
        keep = all_sets().cards[moves] & required[rows] == required[rows]
        rows, moves = rows[keep], moves[keep]
    return LegalMoves.from_rows(rows, moves, len(hands))


def legal_in_one_game(hand: Ints, played: Ints, table: Ints, required: Ints | None) -> LegalMoves:
    """`legal_moves` for scalars, where it is quicker to sift the sets that the seat was dealt."""
    dealt = _moves_dealt(int(hand | played))
    return LegalMoves.of_one_game(
        dealt[:0] if table == NO_MOVE else dealt[allows(hand, table, dealt, required)]
    )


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
    return "pass" if move == PASS else cards_text(all_sets().cards[move])


def parse_move(typed: object) -> int:
    """The move for "pass", or for cards that make a set."""
    if isinstance(typed, str) and typed.strip().lower() in ("pass", "p"):
        return PASS
    cards = parse_cards(typed)
    if not cards:
        raise InputError(f"{brief(typed)} names no cards; to pass, say 'pass'")
    move = int(all_sets().find(np.array([cards]))[0])
    if move == NO_MOVE:
        raise InputError(f"{cards_text(cards)} is no set")
    return move


@lru_cache(maxsize=1024)
def _moves_dealt(cards: int) -> Ints:
    return np.append(PASS, legal_moves(np.array([cards]), np.array([PASS])).moves)


def _with_fives(
    rows: Ints, moves: Ints, open_rows: Ints, hands: Ints, tables: Ints
) -> tuple[Ints, Ints]:
    holders, fives = fives_within(hands[open_rows])
    if not len(fives):
        return rows, moves
    holders = open_rows[holders]
    beating = fives >= all_sets().first_beating[tables[holders]]
    keys = np.concatenate((rows << 15 | moves, (holders << 15 | fives)[beating]))
    keys.sort(kind="stable")  # the stable sort is quick on keys that are mostly in order
    return keys >> 15, keys & 0x7FFF


@cache
def _answers() -> tuple[Ints, Bools]:
    """By table: the pass and small sets that answer it, as 256 bits, and whether fives may.

    The extra last row, which `NO_MOVE` indexes, admits nothing.
    """
    sets = all_sets()
    small, moves = np.arange(FIRST_FIVE + 1)[:, None], np.arange(256)
    answers = (sets.first_beating[small] <= moves) & (moves < sets.last_beating[small])
    answers[1:, PASS] = True
    answers[FIRST_FIVE, 1:] = False  # this row stands for every five-card table
    words = np.packbits(answers, axis=1, bitorder="little").view(np.int64)
    by_table = np.vstack((words.take(np.arange(MOVE_COUNT), axis=0, mode="clip"), [[0] * 4]))
    return by_table, np.append(sets.last_beating == MOVE_COUNT, False)
