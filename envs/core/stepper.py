"""An engine in an encoding's terms: action ids go in, and observations and legal ids come out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.envs.core.view import View
from cardhall.support.compiled import inlined
from cardhall.support.errors import InputError

MOVER = -1  # as a seat: whoever is to move in each game
Masks = NDArray[np.int8]
NO_OBSERVATIONS: Floats = np.zeros((0, 0), np.float32)
NO_MASKS: Masks = np.zeros((0, 0), np.int8)
NO_LISTS: Ints = np.zeros((0, 0), np.int32)
NO_COUNTS: Ints = np.zeros(0, np.int32)
BLOCK = 8  # legal ids are written so many at a time
_MOST_DEALS_WITHOUT_A_CHOICE = 100


class Stepper:
    """What the adapters drive. This one works through views, and so for any game.

    A game's encoding may offer a subclass that gives the same answers without making a view. Those
    check no bounds: `games` and every array to fill are the adapter's own, and never a user's.
    """

    def __init__(self, engine: Engine[Any, Any], encoding: Any) -> None:
        self.engine = engine
        self.encoding = encoding
        # Games that stand still for a reason that the engine does not know, such as a forfeit.
        self.halted: Bools = np.zeros(len(engine), np.bool_)

    def view(self, games: Ints, seat: int = MOVER, history: bool = True) -> View:
        view: View = self.engine.view(games, None if seat == MOVER else seat, history)
        view.to_move &= ~self.halted[games]
        return view

    def to_moves(self, games: Ints, actions: Ints) -> Ints:
        """The move that each action names for the seat to move, or `NO_MOVE` if it is illegal."""
        known = (actions >= 0) & (actions < self.encoding.action_count)
        moves = self.encoding.to_moves(self.view(games, history=False), actions * known)
        return np.where(known & self.engine.allows(moves, games), moves, np.int64(NO_MOVE))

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
        """Plays a legal move, or `NO_MOVE`, in each game, and fills its row of the three arrays.

        `rewards` and `ended` must be zeros. `seats` gets who is to move afterwards.
        """
        engine, moving = self.engine, moves != NO_MOVE
        engine.advance(moves[moving], games[moving])
        if skip_forced:
            play_forced(engine, games[moving])
        ended[:] = moving & engine.done[games]
        if len(over := games[ended]):
            rewards[ended] = self.encoding.rewards(engine.outcome(over))
            if deal_again:
                deal(engine, over, skip_forced)
        seats[:] = engine.seat[games]

    def show(
        self,
        games: Ints,
        seat: int,
        observations: Floats,
        masks: Masks = NO_MASKS,
        lists: Ints = NO_LISTS,
        counts: Ints = NO_COUNTS,
    ) -> int:
        """Fills a row of each given array for each game.

        `lists` and `counts` go together: as many of the legal ids as fit, in ascending order, and
        how many there are. The answer is then the highest count. Lists are whole blocks wide. In
        place of masks they are padded: each row must be ids and then only -1, and stays so.
        """
        view = self.view(games, seat, self.encoding.reads_history)
        if len(observations):
            self.encoding.observe(view, observations)
        if len(masks):
            self.encoding.mask(view, masks)
        if not len(lists):
            return 0
        if not len(masks):
            masks = self.encoding.mask(view)
            lists.fill(NO_MOVE)
        rows, actions = np.divmod(np.flatnonzero(masks.view(np.bool_)), masks.shape[1])
        legal = LegalMoves.from_rows(rows, actions, len(games))
        places = np.arange(len(rows)) - legal.offsets[rows]
        fit = places < lists.shape[1]
        lists[rows[fit], places[fit]] = actions[fit]
        counts[:] = legal.counts
        return int(counts.max())

    def observe(self, games: Ints, seat: int = MOVER) -> Floats:
        observations = np.empty((len(games), self.encoding.layout.size), np.float32)
        self.show(games, seat, observations)
        return observations

    def masks(self, games: Ints, seat: int = MOVER) -> Masks:
        masks = np.empty((len(games), self.encoding.action_count), np.int8)
        self.show(games, seat, NO_OBSERVATIONS, masks)
        return masks

    def observe_with_masks(self, games: Ints, seat: int = MOVER) -> tuple[Floats, Masks]:
        observations = np.empty((len(games), self.encoding.layout.size), np.float32)
        masks = np.empty((len(games), self.encoding.action_count), np.int8)
        self.show(games, seat, observations, masks)
        return observations, masks


def play_forced(engine: Engine[Any, Any], games: Ints) -> Ints:
    """Plays on in `games` until a seat has a choice, and returns those that are then over."""
    playing = games
    while len(playing):
        legal = engine.view(playing, None, False).legal
        forced = legal.counts == 1
        if len(playing := playing[forced]):
            engine.advance(legal.moves[legal.offsets[:-1][forced]], playing)
    return games[engine.done[games]]


def deal(engine: Engine[Any, Any], games: Ints, skip_forced: bool) -> None:
    """Starts the next game at each table. With `skip_forced`, that is the next with a choice."""
    for _ in range(_MOST_DEALS_WITHOUT_A_CHOICE):
        engine.reset(games=games)
        if not skip_forced or not len(games := play_forced(engine, games)):
            return
    raise InputError("under these rules no seat ever has a choice, so use skip_forced=False")


# These two work in blocks, because a processor often mispredicts the end of a loop over the ids.


@inlined
def fill_mask(actions: Ints, count: int, masks: Masks, row: int) -> None:
    """One game's legal `actions[:count]`, as a row of the masks of `Stepper.show`."""
    for action in range(masks.shape[1]):  # here, while the row is in the cache
        masks[row, action] = 0
    start = 0
    while start < count:
        for step in range(BLOCK):
            # An unsigned index needs no test for counting from the end.
            masks[row, np.uint64(actions[np.uint64(min(start + step, count - 1))])] = 1
        start += BLOCK


@inlined
def fill_list(actions: Ints, count: int, padded: bool, lists: Ints, row: int) -> None:
    """The same as a row of its lists. `actions` needs room for a block more."""
    start = 0
    while start < min(count, lists.shape[1]):
        for step in range(BLOCK):
            past_the_end = count - 1 - start - step >> 63  # -1, which is NO_MOVE, or else 0
            lists[row, np.uint64(start + step)] = actions[np.uint64(start + step)] | past_the_end
        start += BLOCK
    while padded and start < lists.shape[1] and lists[row, start] != NO_MOVE:
        for step in range(BLOCK):
            lists[row, np.uint64(start + step)] = NO_MOVE
        start += BLOCK
