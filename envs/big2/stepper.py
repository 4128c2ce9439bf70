"""Big2's observations and legal actions straight from the games, with no view in between."""

import numpy as np

from cardhall.envs.big2 import compact
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.observation import sight_of, write_observation
from cardhall.envs.big2.rulebook import rule_book
from cardhall.envs.big2.rules import legal_moves, situation
from cardhall.envs.big2.state import MOST_FOUND
from cardhall.envs.core import stepper
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.stepper import MOVER, NO_LISTS, NO_MASKS, Masks, offer
from cardhall.support.compiled import compiled


class Stepper(stepper.Stepper):
    engine: Engine

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        if self.encoding.actions == "full":
            return actions
        moves = np.empty(len(games), np.int64)
        _to_moves(self.engine.records, games, actions, rule_book(self.engine.rules), moves)
        return moves

    def show(
        self,
        games: Ints,
        seat: int,
        observations: Floats,
        masks: Masks = NO_MASKS,
        lists: Ints = NO_LISTS,
    ) -> int:
        records, books = self.engine.records, rule_book(self.engine.rules)
        full = self.encoding.actions == "full"
        return _show(records, games, seat, self.halted, full, books, observations, masks, lists)


@compiled
def _to_moves(records: Records, games: Ints, actions: Ints, books: Records, moves: Ints) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        moves[row] = compact.move_for(game.hands[game.seat], actions[row], books[0])


@compiled
def _show(
    records: Records,
    games: Ints,
    seat: int,
    halted: Bools,
    full: bool,
    books: Records,
    observations: Floats,
    masks: Masks,
    lists: Ints,
) -> int:
    rules, found, most = books[0], np.empty(MOST_FOUND, np.int64), 0
    for row in range(len(games)):
        game = records[games[row]]
        observer = game.seat if seat == MOVER else seat
        write_observation(sight_of(game, observer, rules.players), rules, observations, row)
        if len(masks) or len(lists):
            to_move = observer == game.seat and not game.done and not halted[games[row]]
            count = legal_moves(situation(game, rules), rules, found) if to_move else 0
            for place in range(0 if full else count):
                found[place] = compact.action_of(game.hands[observer], found[place], rules)
            offer(found, count, row, masks, lists)
            most = max(most, count)
    return most
