"""Big Small's steps, observations and legal actions straight from the games, with no view."""

import numpy as np

from cardhall.envs.big_small import actions as ladder
from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.observation import chip_logs, sight_of, write_observation
from cardhall.envs.big_small.rules import Game, deal, is_legal, payoff_of, play
from cardhall.envs.core import stepper
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import next_seed
from cardhall.envs.core.stepper import (
    BLOCK,
    MOVER,
    NO_COUNTS,
    NO_LISTS,
    NO_MASKS,
    Masks,
    fill_list,
    fill_mask,
)
from cardhall.support.compiled import compiled, inlined

_NO_ROW = -1


class Stepper(stepper.Stepper):
    """For the ladder of stakes."""

    engine: Engine

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        moves = np.empty(len(games), np.int64)
        _to_moves(self.engine.records, games, actions, moves)
        return moves

    def play(
        self,
        games: Ints,
        moves: Ints,
        skip_forced: bool,
        deal_again: bool,
        rewards: Floats,
        ended: Bools,
        seats: Ints,
    ) -> None:
        rules = self.engine.rules
        arguments = games, moves, skip_forced, deal_again, rewards, ended, seats
        if self.encoding.reward == "win":
            records = self.engine.records
            _play(records, rules.rounds, rules.dealer_cards, rules.cards, rules.chips, *arguments)
        else:
            super().play(*arguments)

    def show(
        self,
        games: Ints,
        seat: int,
        observations: Floats,
        masks: Masks = NO_MASKS,
        lists: Ints = NO_LISTS,
        counts: Ints = NO_COUNTS,
    ) -> int:
        records, rules = self.engine.records, self.engine.rules
        options = rules.rounds, self.encoding.tracker, chip_logs(rules)
        return _show(
            records, games, seat, self.halted, *options, observations, masks, lists, counts
        )


@compiled
def _to_moves(records: Records, games: Ints, actions: Ints, moves: Ints) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        hand, chips = game.hands[game.seat], game.chips[game.seat]
        move = ladder.to_moves(chips, actions[row])
        known = 0 <= actions[row] < ladder.ACTION_COUNT and not game.done
        legal = known and is_legal(move, hand, chips, game.seat == game.contester)
        moves[row] = move if legal else NO_MOVE


@compiled
def _play(
    records: Records,
    rounds: int,
    dealer_cards: int,
    cards: int,
    chips: int,
    games: Ints,
    moves: Ints,
    skip_forced: bool,
    deal_again: bool,
    rewards: Floats,
    ended: Bools,
    seats: Ints,
) -> None:
    keys, deck = np.empty(dealer_cards, np.int64), np.empty(dealer_cards, np.int64)
    found = np.empty(ladder.ACTION_COUNT, np.int64)
    for row in range(len(games)):
        game, move = records[games[row]], moves[row]
        while move != NO_MOVE:
            play(game, move, rounds)
            if game.done:
                ended[row] = True
                for seat in range(2):
                    rewards[row, seat] = payoff_of(game.chips[seat], game.chips[1 - seat])
                if deal_again:
                    game.seeds = next_seed(game.seeds)
                    deal(game, cards, chips, keys, deck)
            forced = skip_forced and not game.done and _legal_actions(game, found) == 1
            move = found[0] if forced else NO_MOVE  # a card, whose id is its move
        seats[row] = game.seat


@inlined
def _legal_actions(game: Game, found: Ints) -> int:
    hand, chips = game.hands[game.seat], game.chips[game.seat]
    return ladder.legal_actions(hand, chips, game.seat == game.contester, found)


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
    counts: Ints,
) -> int:
    found, most = np.empty(ladder.ACTION_COUNT + BLOCK, np.int32), 0
    # A Bettor's actions depend only on the stack, and a row is quicker to copy than to list.
    rows_by_stack = np.full(ladder.ALL_IN + 1, _NO_ROW)
    for row in range(len(games)):
        game = records[games[row]]
        observer = game.seat if seat == MOVER else seat
        to_move = observer == game.seat and not game.done and not halted[games[row]]
        if len(observations):
            seen = sight_of(game, observer)
            write_observation(seen, to_move, rounds, tracker, logs, observations, row)
        stack = min(max(game.chips[game.seat], 0), ladder.ALL_IN)
        if to_move and game.seat != game.contester:
            if rows_by_stack[stack] != _NO_ROW:
                _copy_row(masks, rows_by_stack[stack], row)
                _copy_row(lists, rows_by_stack[stack], row)
                if len(lists):
                    counts[row] = counts[rows_by_stack[stack]]
                continue
            rows_by_stack[stack] = row
        count = _legal_actions(game, found) if to_move and len(masks) + len(lists) else 0
        if len(masks):
            fill_mask(found, count, masks, row)
        if len(lists):
            fill_list(found, count, not len(masks), lists, row)
            counts[row], most = count, max(most, count)
    return most


@inlined
def _copy_row(array: Ints, source: int, target: int) -> None:
    for column in range(array.shape[1]):
        array[target, column] = array[source, column]
