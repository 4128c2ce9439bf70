"""Big2's steps, observations and legal actions straight from the games, with no view in between."""

import numpy as np

from cardhall.envs.big2 import actions as compact
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.observation import sight_of, write_observation
from cardhall.envs.big2.rules import (
    Objection,
    Situation,
    assistant_of,
    deal,
    goes_on,
    legal_moves,
    objection,
    payoff_of,
    play,
    settle,
    situation,
)
from cardhall.envs.big2.sets import PASS, Kind
from cardhall.envs.big2.state import MOST_FOUND, Game, RuleBook
from cardhall.envs.big2.subsets import insert_in_order
from cardhall.envs.core import stepper
from cardhall.envs.core.arrays import Bools, Floats, Ints, Records
from cardhall.envs.core.bits import lowest_member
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
from cardhall.support.compiled import compiled, inlined, record_type

# Working room. numba counts the references to an array, in the inner loop too, but not to a field.
_ROOM = record_type(found=(np.int32, MOST_FOUND + BLOCK))


class Stepper(stepper.Stepper):
    engine: Engine

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        moves, full = np.empty(len(games), np.int64), self.encoding.actions == "full"
        _to_moves(self.engine.records, games, actions, full, rule_book(self.engine.rules), moves)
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
        arguments = games, moves, skip_forced, deal_again, rewards, ended, seats
        if self.encoding.reward == "payoff":
            _play(self.engine.records, rule_book(self.engine.rules), *arguments)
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
        records, books = self.engine.records, rule_book(self.engine.rules)
        full = self.encoding.actions == "full"
        return _show(
            records, games, seat, self.halted, full, books, observations, masks, lists, counts
        )


@compiled
def _to_moves(
    records: Records, games: Ints, actions: Ints, full: bool, books: Records, moves: Ints
) -> None:
    rules = books[0]
    for row in range(len(games)):
        game = records[games[row]]
        now = situation(game, rules)
        move = actions[row] if full else compact.move_for(now.hand, actions[row], rules)
        known = 0 <= move < rules.moves and goes_on(game)
        moves[row] = move if known and objection(move, now, rules) == Objection.NONE else NO_MOVE


@compiled
def _play(
    records: Records,
    books: Records,
    games: Ints,
    moves: Ints,
    skip_forced: bool,
    deal_again: bool,
    rewards: Floats,
    ended: Bools,
    seats: Ints,
) -> None:
    rules, found = books[0], np.empty(MOST_FOUND, np.int64)
    for row in range(len(games)):
        game, move = records[games[row]], moves[row]
        while move != NO_MOVE:
            play(game, move, rules)
            if game.done:
                ended[row] = True
                _pay(game, rules, found, rewards[row])
                if deal_again:
                    game.seeds = next_seed(game.seeds)
                    deal(game, game.seat, rules, found)
            move = _forced_move(game, rules, found) if skip_forced else NO_MOVE
        seats[row] = game.seat


@compiled
def _pay(game: Game, rules: RuleBook, found: Ints, payoffs: Floats) -> None:
    debts = np.zeros((rules.players, rules.players), np.int64)
    settle(game, assistant_of(game, rules, found), rules, debts)
    for seat in range(rules.players):
        payoffs[seat] = payoff_of(seat, debts)


@compiled
def _forced_move(game: Game, rules: RuleBook, found: Ints) -> int:
    count = legal_moves(situation(game, rules), rules, found) if goes_on(game) else 0
    return int(found[0]) if count == 1 else NO_MOVE


@inlined
def _legal_actions(game: Game, full: bool, rules: RuleBook, found: Ints) -> int:
    now = situation(game, rules)
    if not full and rules.answers[now.table] == 1 << Kind.SINGLE:
        return _against_a_single(now, rules, found)
    count, place = legal_moves(now, rules, found), 0
    while not full and place < count:
        place = insert_in_order(compact.action_of(now.hand, found[place], rules), found, place)
    return count


@inlined
def _against_a_single(now: Situation, rules: RuleBook, found: Ints) -> int:
    """Most turns are of this kind. Ids ascend with the cards, so one loop lists them in order."""
    found[0], count = PASS, int(objection(PASS, now, rules) == Objection.NONE)
    cards = now.hand & rules.higher_cards[now.table]
    while cards:
        single = rules.singles[lowest_member(cards)]
        found[count] = compact.action_of(now.hand, single, rules)
        count += objection(single, now, rules) == Objection.NONE
        cards &= cards - 1
    return count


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
    counts: Ints,
) -> int:
    rules, rooms, most = books[0], np.empty(1, _ROOM), 0
    for row in range(len(games)):
        game = records[games[row]]
        found = rooms[0].found  # taken here, because only a use of `rooms` keeps it allocated
        observer = game.seat if seat == MOVER else seat
        if len(observations):
            write_observation(sight_of(game, observer, rules.players), rules, observations, row)
        to_move = observer == game.seat and not game.done and not halted[games[row]]
        listing = to_move and len(masks) + len(lists) > 0
        count = _legal_actions(game, full, rules, found) if listing else 0
        if len(masks):
            fill_mask(found, count, masks, row)
        if len(lists):
            fill_list(found, count, not len(masks), lists, row)
            counts[row], most = count, max(most, count)
    return most
