"""The actions that a learner hands to a batch of games: checked, refused or substituted."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cardhall.envs.core.arrays import Bools, Ints, as_array, where_true, whole_numbers
from cardhall.envs.core.encoding import Encoding
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.stepper import Stepper
from cardhall.support.compiled import bounds_checked
from cardhall.support.errors import IllegalMoveError, InputError, brief


def nearest_legal(actions: ArrayLike, masks: ArrayLike) -> Ints:
    """What `illegal="substitute"` plays: in each row the legal id nearest to the action.

    Of two that are as near it is the lower, and where no id is legal it is -1.
    """
    masks = np.ascontiguousarray(as_array(masks), np.bool_)
    if masks.ndim != 2:
        raise InputError(f"masks must have a row for each action, not the shape {masks.shape}")
    return _nearest_legal(whole_numbers("actions", actions, len(masks)), masks)


def action_array(actions: Any, games: int) -> Ints:
    """One int64 for each game, from a number, a list, an array or a tensor."""
    try:
        given = as_array(actions)
    except (TypeError, ValueError):  # such as a ragged list
        given = np.array(None)
    if given.size != games or given.dtype.kind not in "iu":
        wanted = "a whole number" if games == 1 else f"{games} whole numbers"
        raise IllegalMoveError(f"the action must be {wanted}, not {brief(actions)}")
    return given.astype(np.int64).ravel()


def one_action(encoding: Encoding[Any], action: Any) -> int:
    """An id within the action space, from a number, or an array or tensor that holds one."""
    if type(action) is not int and hasattr(action, "__array__"):
        action = as_array(action)
    return encoding.checked_action(action)


def moves_of(stepper: Stepper, games: Ints, actions: Ints, illegal: str) -> tuple[Ints, Ints]:
    """Each game's move, and the games whose action is illegal, as the envs' option has it.

    A forfeit is `NO_MOVE`. An id outside the action space is always refused.
    """
    moves = stepper.to_moves(games, actions)
    if not len(rows := where_true(moves == NO_MOVE)):
        return moves, rows
    games, actions = games[rows], actions[rows]
    outside = (actions < 0) | (actions >= stepper.encoding.action_count)
    if illegal == "raise" or outside.any():
        _refuse(stepper, int(games[outside.argmax()]), int(actions[outside.argmax()]))
    if illegal == "substitute":
        nearest = _nearest_legal(actions, stepper.masks(games).view(np.bool_))
        moves[rows] = stepper.to_moves(games, nearest)
    return moves, games


def _refuse(stepper: Stepper, game: int, action: int) -> None:
    """Raises the error that says why an action is illegal."""
    engine = stepper.engine
    try:
        engine.check([stepper.encoding.action_to_move(engine.view(game), action)], game)
    except IllegalMoveError as error:
        raise IllegalMoveError(error.reason, game, len(engine)) from None


@bounds_checked
def _nearest_legal(actions: Ints, masks: Bools) -> Ints:
    nearest, width = np.full(len(actions), NO_MOVE), masks.shape[1]
    for row in range(len(actions)):
        action = min(max(actions[row], 0), width - 1)
        for distance in range(width):
            if action - distance >= 0 and masks[row, action - distance]:
                nearest[row] = action - distance
                break
            if action + distance < width and masks[row, action + distance]:
                nearest[row] = action + distance
                break
    return nearest
