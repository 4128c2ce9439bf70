"""Big Small's observations and legal actions straight from the games, with no view in between."""

import numpy as np

from cardhall.envs.big_small import ladder
from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.observation import chip_logs, sight_of, write_observation
from cardhall.envs.core import stepper
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.stepper import MOVER, NO_LISTS, NO_MASKS, Masks, offer
from cardhall.support.compiled import compiled


class Stepper(stepper.Stepper):
    """For the ladder of stakes."""

    engine: Engine

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        moves = np.empty(len(games), np.int64)
        _to_moves(self.engine.records, games, actions, moves)
        return moves

    def show(
        self,
        games: Ints,
        seat: int,
        observations: Floats,
        masks: Masks = NO_MASKS,
        lists: Ints = NO_LISTS,
    ) -> int:
        rules = self.engine.rules
        options = rules.rounds, self.encoding.tracker, chip_logs(rules)
        return _show(
            self.engine.records, games, seat, self.halted, *options, observations, masks, lists
        )


@compiled
def _to_moves(records: Records, games: Ints, actions: Ints, moves: Ints) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        moves[row] = ladder.to_moves(game.chips[game.seat], actions[row])


@compiled
def _show(
    records: Records,
    games: Ints,
    seat: int,
    halted: Bools,
    rounds: int,
    tracker: bool,
    logs: Floats,
    observations: Floats,
    masks: Masks,
    lists: Ints,
) -> int:
    found, most = np.empty(ladder.ACTION_COUNT, np.int64), 0
    for row in range(len(games)):
        game = records[games[row]]
        observer = game.seat if seat == MOVER else seat
        to_move = observer == game.seat and not game.done and not halted[games[row]]
        seen = sight_of(game, observer)
        write_observation(seen, to_move, rounds, tracker, logs, observations, row)
        if len(masks) or len(lists):
            count = ladder.legal_actions(seen.hands[0], seen.chips[0], seen.contesting, found)
            offer(found, count * to_move, row, masks, lists)
            most = max(most, count * to_move)
    return most
