"""What a Big2 seat may know."""

from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from operator import or_

import numpy as np

from cardhall.envs.big2 import moves
from cardhall.envs.big2.notation import card_names
from cardhall.envs.big2.rules import FULL_DECK, MAX_TURNS, Rules
from cardhall.envs.big2.sets import PASS, Kind, all_sets
from cardhall.envs.big2.turns import Rounds, rounds
from cardhall.envs.core import bits, view
from cardhall.envs.core.arrays import Bools, Ints, choose
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.support.errors import InputError

_parsed = lru_cache(maxsize=2**15)(moves.parse_move)  # records repeat the same few texts


@dataclass(frozen=True)
class Turn:
    """One game's view in words. Seats count from the observer, who is 0."""

    hand: list[str]  # lowest first
    table: list[str]  # empty on a lead
    table_kind: str | None
    legal: list[str]  # "pass" first, then by size and from the weakest to the strongest
    cards_left: list[int]
    played: list[list[str]]
    history: list[tuple[int, str]]  # (seat, move), passes included
    rules: Rules


@dataclass(eq=False)
class View(view.View):
    """Cards are masks and sets are moves. Seats other than `seat` count from the observer."""

    rules: Rules
    hand: Ints  # (games,)
    table: Ints  # (games,) the move to beat; PASS on a lead
    played: Ints  # (games, players)
    cards_left: Ints  # (games, players)
    history: Ints  # (games, MAX_TURNS) every move so far, then NO_MOVE
    turns: Ints  # (games,) the length of the history
    opens_lowest: Bools  # (games,) whether the game began with the lowest card dealt
    # How the round stands now, how it stood when the history began, and the table that the seat
    # just before the one to move last faced. `Engine.imagine` needs them; agents have properties.
    _round: Ints
    _opening: Ints
    _faced: Ints

    @property
    def unseen(self) -> Ints:
        """The cards that the observer has not seen, the undealt ones included."""
        return FULL_DECK ^ reduce(or_, self.played.T, self.hand)

    @property
    def mover(self) -> Ints:
        return self._rounds.seat[self._round]

    @property
    def owner(self) -> Ints:
        """Who played the set on the table; on a lead, the leader."""
        return self._rounds.owner[self._round]

    @property
    def passed(self) -> Bools:
        """(games, players): whose latest turn in this round was a pass."""
        return self._rounds.passed[self._round]

    @cached_property
    def history_seats(self) -> Ints:
        """(games, MAX_TURNS): who made each move of the history, then -1."""
        self.require_history()
        table, players = self._rounds, self.rules.players
        code = self._opening % 256
        # Unless a pass locks, the turn simply goes round.
        going_round = ((np.arange(players)[:, None] + np.arange(MAX_TURNS)) % players).astype(
            np.int8
        )
        seats = going_round.take((table.seat[code] - self.seat) % players, axis=0)
        if self.rules.pass_locks:
            for turn in range(self.turns.max(initial=0)):
                seats[:, turn] = (table.seat[code] - self.seat) % players
                code = table.after[2 * code + (self.history[:, turn] == PASS)]
        seats[self.history == NO_MOVE] = -1
        return seats

    def require_history(self) -> None:
        if not self.history.shape[-1]:
            raise InputError(view.NO_HISTORY)

    def move_text(self, move: int) -> str:
        return moves.move_text(move)

    def parse_move(self, text: str, row: int = 0) -> int:
        return _parsed(text)

    def readable(self, row: int = 0) -> Turn:
        table, turns = self.table[row], self.turns[row]
        history = map(moves.move_text, self.history[row, :turns].tolist())
        return Turn(
            hand=card_names(self.hand[row]),
            table=card_names(all_sets().cards[table]),
            table_kind=Kind(all_sets().kind[table]).text if table else None,
            legal=self.legal_texts(row),
            cards_left=self.cards_left[row].tolist(),
            played=[card_names(cards) for cards in self.played[row]],
            history=list(zip(self.history_seats[row, :turns].tolist(), history, strict=True)),
            rules=self.rules,
        )

    @property
    def _rounds(self) -> Rounds:
        return rounds(self.rules.players, self.rules.pass_locks)

    def _legal_moves(self) -> LegalMoves:
        tables, required = choose(self.to_move, self.table, NO_MOVE), None
        if self.rules.opening == "lowest":
            required = required_cards(self.hand, self.opens_lowest, self.turns)
        if self.hand.ndim:
            return moves.legal_moves(self.hand, tables, required)
        return moves.legal_in_one_game(self.hand, self.played[0], tables, required)


def required_cards(hands: Ints, opens_lowest: Bools, turns: Ints) -> Ints:
    """What the mover's set must contain: at a lowest opening, its lowest card."""
    required: Ints = bits.lowest_bit(hands) * (opens_lowest & (turns == 0))
    return required
