"""What a Big2 seat may know."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import repeat

import numpy as np

from cardhall.envs.big2 import rules as one_game
from cardhall.envs.big2.cards import FULL_DECK
from cardhall.envs.big2.kernel import LOOPS, rule_book
from cardhall.envs.big2.notation import card_names, move_text, parse_move, text_among
from cardhall.envs.big2.rules import Situation, after_turn
from cardhall.envs.big2.sets import Kind, all_sets, checked_rules
from cardhall.envs.big2.state import MAX_MOVES, checked_move
from cardhall.envs.big2.switches import Rules
from cardhall.envs.big2.turn import Turn
from cardhall.envs.core import view
from cardhall.envs.core.arrays import Bools, Ints, Records, whole_numbers
from cardhall.envs.core.compiled_game import CompiledView
from cardhall.envs.core.legal import NO_MOVE, LegalMoves, listed_by
from cardhall.support.compiled import bounds_checked, compiled
from cardhall.support.errors import InputError

# The columns of a view's `notes`: how the round stood when the history began, and what the seat
# just before the one to move last faced. Their seats are absolute.
START_TABLE, START_SEAT, START_OWNER, START_PASSED, FACED = range(5)
NOTES = 5
_KIND_TEXTS = {kind.value: kind.text for kind in Kind}
_parsed = lru_cache(maxsize=2**15)(parse_move)  # records repeat the same few texts


@dataclass(eq=False)
class View(CompiledView):
    """Cards are masks and sets are moves. Seats other than `seat` count from the observer."""

    loops = LOOPS

    rules: Rules
    hand: Ints  # (games,)
    table: Ints  # (games,) the move to beat; PASS on a lead
    turns: Ints  # (games,) the length of the history
    mover: Ints  # (games,)
    owner: Ints  # (games,) who played the set on the table; on a lead, the leader
    played: Ints  # (games, players)
    cards_left: Ints  # (games, players)
    passed: Bools  # (games, players) whose latest turn in this round was a pass
    opens_lowest: Bools  # (games,) whether the game began with the lowest card dealt
    history: Ints  # (games, MAX_TURNS) every move so far, then NO_MOVE
    notes: Ints  # (games, NOTES) what `Engine.imagine` and records need beside the history

    @property
    def unseen(self) -> Ints:
        """The cards that the observer has not seen, the undealt ones included."""
        unseen: Ints = FULL_DECK ^ (self.hand | self.played @ np.ones(self.rules.players, np.int64))
        return unseen

    @cached_property
    def history_seats(self) -> Ints:
        """(games, MAX_TURNS): who made each move of the history, then -1."""
        self.require_history()
        return _history_seats(self.history, self.notes, self.seat, rule_book(self.rules))

    def require_history(self) -> None:
        if not self.history.shape[-1]:
            raise InputError(view.NO_HISTORY)

    def move_text(self, move: int) -> str:
        return move_text(move, self.rules)

    def parse_move(self, text: str, row: int = 0) -> int:
        return _parsed(text, self.rules)

    def legal_texts(self, row: int = 0) -> list[str]:
        return list(map(text_among, repeat(all_sets(self.rules)), self.legal[row].tolist()))

    def readable(self, row: int = 0) -> Turn:
        sets, table, turns = all_sets(self.rules), self.table.item(row), self.turns.item(row)
        history = map(text_among, repeat(sets), self.history[row, :turns].tolist())
        suits = self.rules.suits
        return Turn(
            hand=card_names(self.hand.item(row), suits),
            table=card_names(sets.cards.item(table), suits),
            table_kind=_KIND_TEXTS[sets.kind.item(table)] if table else None,
            legal=self.legal_texts(row),
            cards_left=self.cards_left[row].tolist(),
            played=[card_names(cards, suits) for cards in self.played[row].tolist()],
            history=list(zip(self.history_seats[row, :turns].tolist(), history, strict=True)),
            rules=self.rules,
        )


@bounds_checked
def _history_seats(history: Ints, notes: Ints, observers: Ints, books: Records) -> Ints:
    rules, seats = books[0], np.full(history.shape, -1, np.int8)
    for row in range(len(history)):
        seat, owner = int(notes[row, START_SEAT]), int(notes[row, START_OWNER])
        passed, turn = int(notes[row, START_PASSED]), 0
        while turn < history.shape[1] and history[row, turn] != NO_MOVE:
            ahead = seat - observers[row]
            seats[row, turn] = ahead if ahead >= 0 else ahead + rules.players
            seat, owner, passed = after_turn(history[row, turn], seat, owner, passed, rules)
            turn += 1
    return seats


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
    rows = np.column_stack((hands & FULL_DECK, tables, required))
    return listed_by(_list_moves, rows, rule_book(checked_rules(rules)), rows.dtype, MAX_MOVES)


@compiled
def _list_moves(rows: Ints, books: Records, moves: Ints, offsets: Ints) -> int:
    """Unlike a seat's, these hands may hold the whole deck."""
    end = offsets[0] = 0
    for row in range(len(rows)):
        hand, table, required = rows[row]
        if end + MAX_MOVES > len(moves):
            return -1
        if table != NO_MOVE:
            now = Situation(hand, checked_move(table, books[0]), required, False)
            end += one_game.legal_moves(now, books[0], moves[end:])
        offsets[row + 1] = end
    return end
