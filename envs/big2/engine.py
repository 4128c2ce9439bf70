"""Big2 for a whole batch of games at once."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from cardhall.envs.big2 import hidden, payment
from cardhall.envs.big2.moves import allows, refusal
from cardhall.envs.big2.position import read_deal, read_position, read_seat
from cardhall.envs.big2.rules import DECK_SIZE, HAND_SIZE, MAX_PLAYERS, MAX_TURNS, Rules
from cardhall.envs.big2.sets import FIRST_PAIR, MOVE_COUNT, PASS, all_sets
from cardhall.envs.big2.turns import Rounds, lead_codes, rounds
from cardhall.envs.big2.view import View, required_cards
from cardhall.envs.core import bits, engine
from cardhall.envs.core.arrays import (
    Bools,
    Ints,
    any_true,
    choose,
    rows_where,
    where_true,
    zero_rows,
)
from cardhall.envs.core.engine import NOBODY, Games, Outcome
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import SeedLike, Seeds, random_below, shuffled
from cardhall.support.errors import InputError

_IS_PASS = (np.arange(MOVE_COUNT) == PASS).astype(np.int64)  # a number, as booleans mix slowly


@dataclass(eq=False)
class _State(engine.State):
    hands: Ints  # (games, players) masks
    played: Ints  # (games, players) masks
    table: Ints  # (games,) the move to beat; PASS on a lead
    round: Ints  # (games,) the code of a `Round`
    opening: Ints  # (games,) 256 * table + round, when the history began
    # (games,) the table that the seat just before the one to move last faced; NO_MOVE if it was
    # skipped or has not moved. Its liability is worked out from this and its cards at the end.
    faced: Ints
    history: Ints  # (games, MAX_TURNS)
    turns: Ints  # (games,)
    opens_lowest: Bools  # (games,)


class Engine(engine.Engine[_State, View]):
    """Moves are indices into `all_sets()`. A finished game's `seat` is its winner."""

    rules: Rules
    rules_type = Rules
    reset_options = ("hands", "leader", "position")
    _takes_scalars = True

    @classmethod
    def imagine(cls, view: View, seed: SeedLike | None = None, hands: Ints | None = None) -> Self:
        """The viewed games with other hidden cards: at random, or `hands` (observer's first)."""
        view.require_history()
        games = cls(len(view), view.rules, seed=seed)
        state, table = games._state, games._rounds
        if hands is None:
            hands = hidden.sample_hands(view, state.seeds)
        places = games._all[:, None], table.seat_order[view.seat]
        state.hands[places], state.played[places] = hidden.checked_hands(view, hands), view.played
        state.round[:] = table.seen_from[
            MAX_PLAYERS * view._round + -view.seat % view.rules.players
        ]
        state.seat[:] = table.seat[state.round]
        state.done[:] = (view.cards_left == 0).any(axis=1)
        state.table[:], state.faced[:] = view.table, view._faced
        state.history[:], state.turns[:] = view.history, view.turns
        state.opening[:], state.opens_lowest[:] = view._opening, view.opens_lowest
        return games

    def hands(self, games: Games = None) -> Ints:
        """(games, players) masks of every seat's cards: for critics and referees, not agents."""
        return self._state.hands[self._select(games)]

    @property
    def _rounds(self) -> Rounds:
        return rounds(self.rules.players, self.rules.pass_locks)

    def _blank(self, games: int) -> _State:
        zeros = partial(zero_rows, games)
        return _State(
            seeds=zeros(dtype=np.uint64),
            seat=zeros(),
            done=zeros(dtype=np.bool_),
            hands=zeros(self.rules.players),
            played=zeros(self.rules.players),
            table=zeros(),
            round=zeros(),
            opening=zeros(),
            faced=zeros(),
            history=zeros(MAX_TURNS, dtype=np.int16),
            turns=zeros(),
            opens_lowest=zeros(dtype=np.bool_),
        )

    def _deal(self, games: Ints, seeds: Seeds, last_winner: Ints) -> None:
        players = self.rules.players
        dealt = shuffled(seeds, (DECK_SIZE,))[:, : players * HAND_SIZE]
        hands = (1 << dealt).reshape(-1, players, HAND_SIZE) @ np.ones(HAND_SIZE, np.int64)
        leaders = np.where(last_winner == NOBODY, random_below(seeds, players), last_winner)
        self._open(games, hands, leaders)

    def _open(self, games: Ints, hands: Ints, leaders: Ints) -> None:
        state, lowest = self._state, self.rules.opening == "lowest"
        if lowest:
            leaders = bits.lowest_bit(hands).argmin(axis=1)
        state.hands[games], state.played[games] = hands, 0
        state.seat[games] = leaders
        state.round[games] = state.opening[games] = lead_codes(leaders)
        state.table[games], state.faced[games] = PASS, NO_MOVE
        state.history[games], state.turns[games] = NO_MOVE, 0
        state.opens_lowest[games] = lowest

    def _arrange(self, games: Ints, options: dict[str, Any]) -> None:
        state = self._state
        if "position" in options:
            if len(options) > 1:
                raise InputError("give either 'position', or 'hands' and 'leader'")
            self._place(games, options["position"])
            return
        hands, leaders = state.hands[games], state.seat[games]
        if "hands" in options:
            hands[:] = read_deal(options["hands"], self.rules)
        if "leader" in options:
            leaders[:] = read_seat("leader", options["leader"], self.rules)
        self._open(games, hands, leaders)
        if "leader" in options and any_true(state.seat[games] != leaders):
            raise InputError(f"seat {leaders[0]} cannot lead: it lacks the lowest card dealt")

    def _place(self, games: Ints, position: object) -> None:
        state, setup = self._state, read_position(position, self.rules)
        state.hands[games], state.played[games] = setup.hands, setup.played
        state.table[games], state.round[games] = setup.table, setup.round.code
        state.opening[games] = 256 * setup.table + setup.round.code
        state.seat[games], state.opens_lowest[games] = setup.round.seat, False
        # The seat before is answerable only for what the position shows: that it faced this table.
        before = (setup.round.seat - 1) % self.rules.players
        maybe_skipped = self.rules.pass_locks and before != setup.round.owner
        state.faced[games] = NO_MOVE if setup.table == PASS or maybe_skipped else setup.table

    def _view(self, games: Ints, seats: Ints, to_move: Bools) -> View:
        state, table = self._state, self._rounds
        places = (table.seat_order.take(seats, axis=1) + games * self.rules.players).T
        return View(
            rules=self.rules,
            seat=seats,
            to_move=to_move,
            hand=state.hands.ravel()[games * self.rules.players + seats],
            table=state.table[games],
            played=state.played.ravel()[places],
            cards_left=bits.count(state.hands.ravel()[places]),
            history=np.empty((*seats.shape, 0), np.int16),
            turns=state.turns[games],
            opens_lowest=state.opens_lowest[games],
            _round=table.seen_from[MAX_PLAYERS * state.round[games] + seats],
            _opening=state.opening[games],
            _faced=state.faced[games],
        )

    def _add_history(self, view: View, games: Ints) -> None:
        view.history = self._state.history.take(games, axis=0)

    def _allows(self, games: Ints, moves: Ints) -> Bools:
        state = self._state
        hands = state.hands.ravel()[games * self.rules.players + state.seat[games]]
        required = self._required(games, hands) if self.rules.opening == "lowest" else None
        return allows(hands, state.table[games], moves, required)

    def _refusal(self, game: int, move: int) -> str:
        view = self.view(game)
        required = self._required(np.array([game]), view.hand)
        return refusal(int(view.hand[0]), int(view.table[0]), move, int(required[0]))

    def _required(self, games: Ints, hands: Ints) -> Ints:
        return required_cards(hands, self._state.opens_lowest[games], self._state.turns[games])

    def _play(self, games: Ints, moves: Ints) -> None:
        state, cards = self._state, all_sets().cards[moves]
        seats, turns = state.seat[games], state.turns[games]
        places = games * self.rules.players + seats
        state.hands.ravel()[places] = hands = state.hands.ravel()[places] ^ cards
        state.played.ravel()[places] |= cards
        state.history.ravel()[games * MAX_TURNS + turns] = moves
        state.turns[games] = turns + 1
        if won := rows_where(hands == 0, games, moves):
            state.done[won[0]], state.table[won[0]] = True, won[1]
        if going_on := rows_where(hands != 0, games, moves, seats):
            self._pass_turn(*going_on)

    def _pass_turn(self, games: Ints, moves: Ints, seats: Ints) -> None:
        state, table = self._state, self._rounds
        faced, passes = state.table[games], _IS_PASS[moves]
        code = table.after[2 * state.round[games] + passes]
        state.round[games], state.seat[games] = code, table.seat[code]
        state.table[games] = (moves + faced * passes) * table.goes_on[code]  # PASS is 0
        if self.rules.pass_locks:
            faced = choose(table.seat[code] == (seats + 1) % self.rules.players, faced, NO_MOVE)
        state.faced[games] = faced

    def _winner(self, games: Ints) -> Ints:
        return self._state.seat[games]

    def _outcome(self, games: Ints) -> Outcome:
        cards_left, assistant = bits.count(self._state.hands[games]), self._assistant(games)
        is_assistant = assistant[:, None] == np.arange(self.rules.players)
        payoffs = payment.payoffs(cards_left, assistant, self.rules)
        details = {"cards_left": cards_left, "assistant": is_assistant}
        return Outcome(games, payoffs, self._winner(games), details)

    def _assistant(self, games: Ints) -> Ints:
        state, assistant = self._state, np.full(len(games), NOBODY)
        rows = where_true(state.table[games] < FIRST_PAIR)
        if not self.rules.has_assistant or not len(rows):
            return assistant
        games = games[rows]
        before, turns = (state.seat[games] - 1) % self.rules.players, state.turns[games]
        its_move = np.where(turns > 1, state.history[games, turns - 2], PASS)
        its_hand = state.hands[games, before] | all_sets().cards[its_move]
        liable = payment.could_have_prevented(its_hand, state.faced[games], state.table[games])
        assistant[rows[liable]] = before[liable]
        return assistant
