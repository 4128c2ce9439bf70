"""The compact action space: small sets keep their moves, and fives go by position in the hand."""

from functools import cache
from itertools import combinations

import numpy as np

from cardhall.envs.big2.rules import HAND_SIZE
from cardhall.envs.big2.sets import FIRST_FIVE, all_sets
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints, any_true, where_true
from cardhall.envs.core.legal import NO_MOVE

ACTION_COUNT = FIRST_FIVE + 1287


def to_actions(hands: Ints, moves: Ints) -> Ints:
    """The id of each move, which its hand must hold. One hand may stand for all."""
    fives = where_true(moves >= FIRST_FIVE)
    if not len(fives):
        return moves
    # A card's position is the number of cards below it in the hand.
    held = hands[fives, None] if hands.ndim else hands
    positions = np.bitwise_count(held & _below_each_card().take(moves[fives], axis=0))
    actions = moves.copy()
    actions[fives] = _action_by_positions()[_POSITION_BITS[positions].dot(_FIVE_ONES)]
    return actions


def to_moves(hands: Ints, actions: Ints) -> Ints:
    if not any_true(actions >= FIRST_FIVE):
        return actions
    moves, fives = np.array(actions), actions >= FIRST_FIVE
    cards = chosen_cards(hands[fives], moves[fives])
    moves[fives] = np.where(np.bitwise_count(cards) == 5, all_sets().find(cards), NO_MOVE)
    return moves[()]  # a scalar again, if it was one


def chosen_cards(hands: Ints, five_actions: Ints) -> Ints:
    """The cards at an action's five positions: fewer if it reaches past the end of the hand."""
    held = bits.unpack(hands, 52)
    wanted = _positions()[five_actions - FIRST_FIVE, None] << 1 >> held.cumsum(axis=1) & 1
    return bits.pack(held & (wanted == 1))


_POSITION_BITS = 1 << np.arange(HAND_SIZE + 1)
_FIVE_ONES = np.ones(5, np.int64)


@cache
def _positions() -> Ints:
    return np.array([bits.mask_of(chosen) for chosen in combinations(range(HAND_SIZE), 5)])


@cache
def _action_by_positions() -> Ints:
    # Longer than 2**13, as the positions of cards that a hand lacks may repeat and so carry.
    actions = np.full(5 * _POSITION_BITS[-1] + 1, NO_MOVE, np.int16)
    actions[_positions()] = np.arange(FIRST_FIVE, ACTION_COUNT)
    return actions


@cache
def _below_each_card() -> Ints:
    """(moves, 5): for each card of a five-card set, the mask of all lower cards."""
    cards = all_sets().cards.copy()
    below = np.zeros((len(cards), 5), np.int64)
    for column in below.T:
        column[:] = bits.lowest_bit(cards) - 1
        cards &= cards - 1
    return below
