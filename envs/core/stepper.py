"""An engine in an encoding's terms: action ids go in, and observations and legal ids come out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.envs.core.view import View
from cardhall.support.compiled import inlined

MOVER = -1  # as a seat: whoever is to move in each game
Masks = NDArray[np.int8]
NO_MASKS: Masks = np.zeros((0, 0), np.int8)
NO_LISTS: Ints = np.zeros((0, 0), np.int32)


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
        """The move that each id, which is within the action space, names for the seat to move."""
        moves: Ints = self.encoding.to_moves(self.view(games, history=False), actions)
        return moves

    def show(
        self,
        games: Ints,
        seat: int,
        observations: Floats,
        masks: Masks = NO_MASKS,
        lists: Ints = NO_LISTS,
    ) -> int:
        """Fills a row of each given array for each game, and returns the most legal actions of any.

        Each row of `lists` must be ids and then only -1; it gets as many of the legal ids as fit,
        in ascending order. Where neither is given, the answer is 0.
        """
        view = self.view(games, seat, self.encoding.reads_history)
        self.encoding.observe(view, observations)
        if not (len(masks) or len(lists)):
            return 0
        masks = self.encoding.mask(view, masks if len(masks) else None)
        rows, actions = masks.nonzero()
        legal = LegalMoves.from_rows(rows, actions, len(games))
        if len(lists):
            places = np.arange(len(rows)) - legal.offsets[rows]
            fit = places < lists.shape[1]
            lists.fill(NO_MOVE)
            lists[rows[fit], places[fit]] = actions[fit]
        return int(legal.counts.max(initial=0))

    def observe(self, games: Ints, seat: int = MOVER) -> Floats:
        observations = np.empty((len(games), self.encoding.layout.size), np.float32)
        self.show(games, seat, observations)
        return observations

    def observe_with_masks(self, games: Ints, seat: int = MOVER) -> tuple[Floats, Masks]:
        observations = np.empty((len(games), self.encoding.layout.size), np.float32)
        masks = np.empty((len(games), self.encoding.action_count), np.int8)
        self.show(games, seat, observations, masks)
        return observations, masks


@inlined
def offer(actions: Ints, count: int, row: int, masks: Masks, lists: Ints) -> None:
    """Enters one game's legal `actions[:count]` in the arrays of `Stepper.show`."""
    if len(masks):
        for action in range(masks.shape[1]):  # here, while the row is in the cache
            masks[row, action] = 0
        for place in range(count):
            masks[row, actions[place]] = 1
    for end in range(lists.shape[1]):
        if end >= count and lists[row, end] == NO_MOVE:
            break
        action, place = actions[end] if end < count else NO_MOVE, end
        # They come in the order of their moves, which is nearly that of their ids.
        while end < count and place and lists[row, place - 1] > action:
            lists[row, place] = lists[row, place - 1]
            place -= 1
        lists[row, place] = action
