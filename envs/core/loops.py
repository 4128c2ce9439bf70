"""The loops over a batch, written once and compiled for each game from its functions of one game.

No loop checks bounds, so its caller vouches for every index and shape, and passes contiguous
arrays. A record that is the same for the whole batch comes as an array of one.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cardhall.envs.core.arrays import Bools, Floats, Ints, Record, Records
from cardhall.envs.core.engine import NOBODY
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import Seeds, next_seed
from cardhall.envs.core.stepper import BLOCK, LEGAL_MOVES, MOVER, MOVES, REFUSED, Masks
from cardhall.support.compiled import compiled, inlined, one_signature
from cardhall.support.errors import InputError
from cardhall.support.memory import borrowed, local_record

Chooser: TypeAlias = Callable[[Record, Record], int]  # (sight, rules) -> a legal move


class Kernel(NamedTuple):
    """All that a compiled game supplies: its record types, and functions of one game.

    `rules` is the record from its `rule_book`, and `options` is a record of its encoding's.
    """

    state_type: np.dtype[Any]  # a whole game, with at least `seeds`, `seat` and `done`
    sight_type: np.dtype[Any]  # what one seat may know, with at least `seat` and `to_move`
    details: int  # how many numbers a seat has in a result, beside its payoff
    move_type: np.dtype[Any]
    spare_moves: int  # how far past its answer a function that lists moves may write

    deal: Callable[..., None]  # (game, rules); `done` is still set if a game just ended there
    is_legal: Callable[..., bool]  # (game, move, rules), for any number as the move
    play: Callable[..., None]  # (game, move, rules)
    # (game, rules, result) -> the winner. `result` is (payoffs and then details, seats).
    write_result: Callable[..., int]

    sight_of: Callable[..., None]  # (game, rules, sight): fills in the rest, for `sight.seat`
    check_sight: Callable[..., None]  # (sight, rules): raises unless the functions below are safe
    legal_moves: Callable[..., int]  # (sight, rules, moves) -> how many; or -1 if they do not fit

    write_observation: Callable[..., None]  # (sight, rules, options, out)
    legal_actions: Callable[..., int]  # (sight, rules, options, actions) -> as `legal_moves`
    move_for: Callable[..., int]  # (game, action, rules, options) -> a move, perhaps an illegal one
    reward_of: Callable[..., float]  # (game, seat, payoff, rules, options)


class Loops:
    """A game's kernel, mapped over a batch. Each loop is compiled at its first call."""

    def __init__(self, kernel: Kernel, rule_book: Callable[[Any], Records]) -> None:
        self.kernel = kernel
        self.rule_book = rule_book
        self._add_engine_loops(kernel)
        self._add_view_loops(kernel)
        self._add_stepper_loops(kernel)

    def _add_engine_loops(self, kernel: Kernel) -> None:
        @one_signature
        def deal(records: Records, games: Ints, seeds: Seeds, books: Records) -> None:
            """Opens a new table for each seed. With no seeds, deals each table's next game."""
            for row in range(len(games)):
                game = records[games[row]]
                if len(seeds):
                    game.seeds = seeds[row]
                    game.done = False
                else:
                    game.seeds = next_seed(game.seeds)
                kernel.deal(game, books[0])

        @one_signature
        def allows(records: Records, games: Ints, moves: Ints, books: Records, out: Bools) -> None:
            for row in range(len(games)):
                out[row] = kernel.is_legal(records[games[row]], moves[row], books[0])

        @one_signature
        def advance(records: Records, games: Ints, moves: Ints, books: Records, ended: Ints) -> int:
            """Plays all moves and counts the games that end, or plays none and says `REFUSED`."""
            for row in range(len(games)):
                if not kernel.is_legal(records[games[row]], moves[row], books[0]):
                    return REFUSED
            count = 0
            for row in range(len(games)):
                game = records[games[row]]
                kernel.play(game, moves[row], books[0])
                ended[count] = games[row]
                count += game.done
            return count

        @one_signature
        def settle(
            records: Records,
            games: Ints,
            books: Records,
            deal_again: bool,
            winners: Ints,
            results: Ints,
        ) -> None:
            """`results` is (payoffs and then details, games, seats)."""
            for row in range(len(games)):
                game = records[games[row]]
                winners[row] = kernel.write_result(game, books[0], borrowed(results)[:, row])
                if deal_again:
                    game.seeds = next_seed(game.seeds)
                    kernel.deal(game, books[0])

        @one_signature
        def look(records: Records, games: Ints, seats: Ints, books: Records, out: Records) -> None:
            """With no seats, each game's sight is that of its seat to move."""
            for row in range(len(games)):
                game = records[games[row]]
                _take_seat(game, seats[row] if len(seats) else MOVER, out[row])
                kernel.sight_of(game, books[0], out[row])

        self.deal = deal
        self.allows = allows
        self.advance = advance
        self.settle = settle
        self.look = look

    def _add_view_loops(self, kernel: Kernel) -> None:
        """A user may have altered a view, so these check each sight."""

        @one_signature
        def list_moves(sights: Records, books: Records, moves: Ints, offsets: Ints) -> int:
            """Returns how many there are in all, or -1 if they do not fit."""
            moves = borrowed(moves)
            end = offsets[0] = 0
            for row in range(len(sights)):
                kernel.check_sight(sights[row], books[0])
                if sights[row].to_move:
                    count = kernel.legal_moves(sights[row], books[0], moves[end:])
                    if count < 0:
                        return -1
                    end += count
                offsets[row + 1] = end
            return end

        @one_signature
        def observe(sights: Records, books: Records, options: Records, out: Floats) -> None:
            out = borrowed(out)
            for row in range(len(sights)):
                kernel.check_sight(sights[row], books[0])
                kernel.write_observation(sights[row], books[0], options[0], out[row])

        @one_signature
        def mask(sights: Records, books: Records, options: Records, out: Masks) -> None:
            out = borrowed(out)
            buffer = np.empty(out.shape[1] + kernel.spare_moves, kernel.move_type)
            for row in range(len(sights)):
                sight, actions = sights[row], borrowed(buffer)
                kernel.check_sight(sight, books[0])
                count = 0
                if sight.to_move:
                    count = kernel.legal_actions(sight, books[0], options[0], actions)
                _fill_mask(actions, count, out[row])

        self.list_moves = list_moves
        self.observe = observe
        self.mask = mask

    def _add_stepper_loops(self, kernel: Kernel) -> None:
        """The methods of `Stepper` say what these do. `size` is that of the action space."""

        @one_signature
        def to_moves(
            records: Records, games: Ints, books: Records, options: Records, actions: Ints
        ) -> None:
            """Replaces each action by its move."""
            for row in range(len(games)):
                game = records[games[row]]
                move = kernel.move_for(game, actions[row], books[0], options[0])
                actions[row] = move if kernel.is_legal(game, move, books[0]) else NO_MOVE

        @one_signature
        def show(
            records: Records,
            games: Ints,
            books: Records,
            options: Records,
            seat: int,
            halted: Bools,
            observations: Floats,
            masks: Masks,
        ) -> None:
            observations, masks = borrowed(observations), borrowed(masks)
            sight = local_record(kernel.sight_type)
            buffer = np.empty(masks.shape[1] + kernel.spare_moves, kernel.move_type)
            for row in range(len(games)):
                game, actions = records[games[row]], borrowed(buffer)
                _take_seat(game, seat, sight)
                sight.to_move &= not halted[games[row]]
                kernel.sight_of(game, books[0], sight)
                if len(observations):
                    kernel.write_observation(sight, books[0], options[0], observations[row])
                if len(masks):
                    count = 0
                    if sight.to_move:
                        count = kernel.legal_actions(sight, books[0], options[0], actions)
                    _fill_mask(actions, count, masks[row])

        @compiled
        def step(
            records: Records,
            books: Records,
            options: Records,
            size: int,
            choices: Ints,
            given: int,
            start: int,
            stop: int,
            skip_forced: bool,
            deal_again: bool,
            rewards: Floats,
            done: Bools,
            seats: Ints,
            observations: Floats,
            masks: Bools,
            lists: Ints,
            counts: Ints,
            shared: int,
        ) -> int:
            rules, chosen = books[0], options[0]
            moves = choices[start:stop].copy()
            for row in range(start, start if given == LEGAL_MOVES else stop):
                game, move = records[row], choices[row]
                move = move if given == MOVES else kernel.move_for(game, move, rules, chosen)
                if not game.done and not kernel.is_legal(game, move, rules):
                    return REFUSED
                moves[row - start] = NO_MOVE if game.done else move

            observations, masks, lists = borrowed(observations), borrowed(masks), borrowed(lists)
            sight = local_record(kernel.sight_type)
            results = np.empty((1 + kernel.details, 1, rewards.shape[1]), np.int64)
            buffer = np.empty(size + kernel.spare_moves + BLOCK, kernel.move_type)
            most = 0
            for row in range(start, stop):
                game, move, actions = records[row], moves[row - start], borrowed(buffer)
                while True:
                    if move != NO_MOVE:
                        kernel.play(game, move, rules)
                    if move != NO_MOVE and game.done:
                        done[row] = True
                        kernel.write_result(game, rules, borrowed(results)[:, 0])
                        for seat in range(rewards.shape[1]):
                            payoff = results[0, 0, seat]
                            rewards[row, seat] = kernel.reward_of(game, seat, payoff, rules, chosen)
                        if deal_again:
                            game.seeds = next_seed(game.seeds)
                            kernel.deal(game, rules)
                    _take_seat(game, MOVER, sight)
                    kernel.sight_of(game, rules, sight)
                    count = 0
                    if sight.to_move and (skip_forced or observations.shape[1]):
                        count = kernel.legal_actions(sight, rules, chosen, actions)
                    if not skip_forced or count != 1 or move == NO_MOVE:
                        break
                    move = kernel.move_for(game, actions[0], rules, chosen)
                    move = move if kernel.is_legal(game, move, rules) else NO_MOVE
                seats[row] = game.seat
                if observations.shape[1]:
                    kernel.write_observation(sight, rules, chosen, observations[row])
                    if masks.shape[1]:
                        _fill_mask(actions, count, masks[row])
                    _fill_list(actions, count, masks.shape[1] == 0, shared, lists[row])
                    counts[row] = count
                    most = max(most, count)
            return most

        self.to_moves = to_moves
        self.show = show
        self.step = step

    def policy_loops(self, choose: Chooser) -> tuple[Callable[..., None], Callable[..., None]]:
        """A policy's moves for a batch of sights, and its play up to the next empty seat."""
        kernel = self.kernel

        @compiled
        def choose_all(sights: Records, books: Records, moves: Ints) -> None:
            for row in range(len(sights)):
                kernel.check_sight(sights[row], books[0])
                moves[row] = choose(sights[row], books[0])

        @compiled
        def play_on(records: Records, games: Ints, seating: Ints, books: Records) -> None:
            sight = local_record(kernel.sight_type)
            for row in range(len(games)):
                game = records[games[row]]
                while not game.done and seating[games[row], game.seat] != NOBODY:
                    _take_seat(game, MOVER, sight)
                    kernel.sight_of(game, books[0], sight)
                    move = choose(sight, books[0])
                    if not kernel.is_legal(game, move, books[0]):
                        raise InputError("the game was imagined from a view that no game can have")
                    kernel.play(game, move, books[0])

        return choose_all, play_on


@inlined
def _take_seat(game: Record, seat: int, sight: Record) -> None:
    sight.seat = game.seat if seat == MOVER else seat
    sight.to_move = (sight.seat == game.seat) & (not game.done)


# These two work in blocks, because a processor often mispredicts the end of a loop over the ids.
# An unsigned index needs no test for counting from the end.


@inlined
def _fill_mask(actions: Ints, count: int, mask: Any) -> None:
    if count < 0 or (count and actions[count - 1] >= len(mask)):
        raise InputError("the view needs more actions; use Encoding(view.rules)")
    for action in range(len(mask)):  # here, while the row is in the cache
        mask[action] = 0
    start = 0
    while start < count:
        for step in range(BLOCK):
            mask[np.uint64(actions[np.uint64(min(start + step, count - 1))])] = 1
        start += BLOCK


@inlined
def _fill_list(actions: Ints, count: int, padded: bool, shared: int, out: Ints) -> None:
    """As many of `actions[:count]` as fit. A padded row that was ids and then -1 stays so.

    The user may have written anything into the first `shared` columns.
    """
    start = 0
    while start < min(count, len(out)):
        for step in range(BLOCK):
            past_the_end = count - 1 - start - step >> 63  # -1, which is NO_MOVE, or else 0
            out[np.uint64(start + step)] = actions[np.uint64(start + step)] | past_the_end
        start += BLOCK
    while padded and start < len(out) and (start < shared or out[start] != NO_MOVE):
        for step in range(BLOCK):
            out[np.uint64(start + step)] = NO_MOVE
        start += BLOCK
