"""Moves for users: as text, listed for a batch of hands, and why one is refused."""

from functools import lru_cache

import numpy as np

from cardhall.envs.big2 import rules as one_game
from cardhall.envs.big2.cards import FULL_DECK
from cardhall.envs.big2.notation import cards_text, is_pass, parse_cards
from cardhall.envs.big2.rulebook import rule_book
from cardhall.envs.big2.rules import Objection, Situation
from cardhall.envs.big2.sets import PASS, Kind, Sets, all_sets, checked_rules
from cardhall.envs.big2.state import MAX_MOVES, RuleBook
from cardhall.envs.big2.switches import Rules
from cardhall.envs.core.arrays import Ints, Records, whole_numbers
from cardhall.envs.core.legal import NO_MOVE, LegalMoves, listed_by
from cardhall.support.compiled import compiled, inlined
from cardhall.support.errors import InputError, brief


def move_text(move: int, rules: Rules | None = None) -> str:
    """The cards of a move, or "pass". A move's number depends on the rules."""
    return text_among(all_sets(rules), move)


@lru_cache(maxsize=2**16)
def text_among(sets: Sets, move: int) -> str:
    return "pass" if move == PASS else cards_text(sets.cards[move])


def parse_move(typed: object, rules: Rules | None = None) -> int:
    """The move for "pass", or for cards that make a set under `rules`."""
    if is_pass(typed):
        return PASS
    cards = parse_cards(typed)
    if not cards:
        raise InputError(f"{brief(typed)} names no cards; to pass, say 'pass'")
    move = int(all_sets(rules).find(np.array([cards]))[0])
    if move == NO_MOVE:
        raise InputError(f"{cards_text(cards)} is no set")
    return move


def legal_moves(
    hands: Ints, tables: Ints, required: Ints | None = None, rules: Rules | None = None
) -> LegalMoves:
    """Each hand's moves against its table: PASS for a lead, or `NO_MOVE` for no turn at all.

    `required` holds cards that the move must contain. Only a view can apply `last_card`, which
    depends on the next seat.
    """
    hands = whole_numbers("hands", hands)
    tables = whole_numbers("tables", tables, len(hands))
    required = np.zeros_like(hands) if required is None else required
    required = whole_numbers("required", required, len(hands))
    books = rule_book(checked_rules(rules))
    return listed_by(_list, len(hands), np.int64, hands, tables, required, books)


@compiled
def _list(
    hands: Ints, tables: Ints, required: Ints, books: Records, moves: Ints, offsets: Ints
) -> int:
    rules, found = books[0], np.empty(MAX_MOVES, np.int64)
    for table in tables:
        checked_move(PASS if table == NO_MOVE else table, rules)
    for row in range(len(hands)):
        now = Situation(hands[row] & FULL_DECK, tables[row], required[row], False)
        offsets[row + 1] = append_moves(now, rules, found, moves, offsets[row])
    return int(offsets[-1])


@inlined
def append_moves(now: Situation, rules: RuleBook, found: Ints, moves: Ints, end: int) -> int:
    """Appends the legal moves to `moves[:end]` if they fit. Returns the new end in either case."""
    count = 0 if now.table == NO_MOVE else one_game.legal_moves(now, rules, found)
    for place in range(count if end + count <= len(moves) else 0):
        moves[end + place] = found[place]
    return end + count


@inlined
def checked_move(move: int, rules: RuleBook) -> int:
    if not 0 <= move < rules.moves:
        raise InputError("a table or a move is not in these rules' table of sets")
    return move


def refusal(move: int, now: Situation, rules: Rules) -> str:
    """An objection to a move, in words."""
    sets = all_sets(rules)
    if not 0 <= move < len(sets.cards):
        return f"{move} is no move; moves run from 0 to {len(sets.cards) - 1}"
    match one_game.objection(move, now, rule_book(rules)[0]):
        case Objection.LEADER_PASSES:
            return "the leader may not pass"
        case Objection.NOT_HELD:
            return f"the hand does not hold {cards_text(sets.cards[move] & ~now.hand)}"
        case Objection.LOWEST_CARD_MISSING:
            return f"the opening must contain {cards_text(now.required)}, the lowest card dealt"
        case Objection.LOWEST_CARD_NOT_ALONE:
            return f"the opening is {cards_text(now.required)} alone, the lowest card dealt"
        case Objection.NOT_THE_HIGHEST_CARD:
            return "the next seat holds one card, so a single must be the highest card in the hand"
    if sets.family[move] != sets.family[now.table] or sets.kind[move] < sets.kind[now.table]:
        return f"{_a_set_like(move, sets)} cannot beat {_a_set_like(now.table, sets)}"
    return f"{text_among(sets, move)} does not beat {text_among(sets, now.table)}"


def _a_set_like(move: int, sets: Sets) -> str:
    kind = Kind(sets.kind[move])
    return kind.text if kind in (Kind.TWO_PAIRS, Kind.FOUR_OF_A_KIND) else f"a {kind.text}"
