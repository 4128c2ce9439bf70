"""The compact action space. An id means the same under all rules.

The pass, singles, pairs and triples have their moves' numbers under the default rules. A set of
five cards goes by their positions in the hand, and after those so does a set of four.
"""

from itertools import combinations

import numpy as np

from cardhall.envs.big2.cards import FULL_DECK, HAND_SIZE
from cardhall.envs.big2.sets import FIRST_FIVE, PASS, Sets
from cardhall.envs.big2.state import RuleBook, move_of
from cardhall.envs.big2.subsets import insert_in_order
from cardhall.envs.big2.switches import Rules
from cardhall.envs.core.arrays import Ints, Records
from cardhall.envs.core.bits import mask_of
from cardhall.envs.core.legal import NO_MOVE
from cardhall.support.compiled import bounds_checked, compiled, inlined

_FIRST_FOUR = FIRST_FIVE + 1287


def _small_sets() -> list[int]:
    by_size = ([suits for suits in range(16) if suits.bit_count() == size] for size in (1, 2, 3))
    return [suits << 4 * rank for own in by_size for rank in range(13) for suits in own]


# By action: the cards of a small set, or the positions of a large one.
_CHOSEN = np.array(
    [0, *_small_sets()]
    + [mask_of(places) for size in (5, 4) for places in combinations(range(HAND_SIZE), size)]
)
_BY_POSITIONS = np.full(1 << HAND_SIZE, NO_MOVE, np.int16)
_BY_POSITIONS[_CHOSEN[FIRST_FIVE:]] = np.arange(FIRST_FIVE, len(_CHOSEN))
_BY_RANK_AND_SUITS = np.zeros(13 * 16, np.int16)
for _action, _cards in enumerate(_small_sets(), 1):
    _rank = (_cards.bit_length() - 1) // 4
    _BY_RANK_AND_SUITS[16 * _rank + (_cards >> 4 * _rank)] = _action


def action_count(rules: Rules) -> int:
    return len(_CHOSEN) if rules.fours else _FIRST_FOUR


@bounds_checked
def to_actions(hands: Ints, moves: Ints, books: Records) -> Ints:
    """The id of each move: `NO_MOVE` for no move, or a large set that its hand does not hold."""
    actions = np.empty(len(moves), np.int64)
    for row in range(len(moves)):
        known = 0 <= moves[row] < books[0].moves
        actions[row] = action_of(hands[row], moves[row], books[0]) if known else NO_MOVE
    return actions


@bounds_checked
def to_moves(hands: Ints, actions: Ints, books: Records) -> Ints:
    moves = np.empty(len(actions), np.int64)
    for row in range(len(actions)):
        moves[row] = move_for(hands[row], actions[row], books[0])
    return moves


def usual_moves(sets: Sets) -> int:
    """How many of the first moves are their own ids."""
    return int(np.append(sets.cards[:FIRST_FIVE] == _CHOSEN[:FIRST_FIVE], False).argmin())


@compiled
def to_sorted_actions(hand: int, rules: RuleBook, moves: Ints) -> None:
    """Replaces a hand's legal moves by their ids, in ascending order."""
    for place in range(len(moves)):
        if moves[place] >= rules.usual_moves:
            insert_in_order(action_of(hand, moves[place], rules), moves, place)


@inlined
def move_for(hand: int, action: int, rules: RuleBook) -> int:
    cards = chosen_cards(hand, action) if 0 <= action < len(_CHOSEN) else 0
    move = move_of(cards, rules)
    complete = move != PASS and cards.bit_count() == _CHOSEN[action].bit_count()
    return move if complete or action == PASS else NO_MOVE


@inlined
def action_of(hand: int, move: int, rules: RuleBook) -> int:
    cards = rules.cards[move]
    if cards.bit_count() <= 3:
        rank = rules.rank[move]
        return int(_BY_RANK_AND_SUITS[16 * int(rank) + (cards >> 4 * int(rank))])
    if cards & ~hand or hand.bit_count() > HAND_SIZE:
        return NO_MOVE
    positions = 0
    for _ in range(5):  # a card's position is the number of cards below it in the hand
        positions |= int(cards != 0) << (hand & (cards & -cards) - 1).bit_count()
        cards &= cards - 1
    return int(_BY_POSITIONS[positions])


@inlined
def chosen_cards(hand: int, action: int) -> int:
    """The cards that an action picks: too few, if it reaches past the end of the hand."""
    if action < FIRST_FIVE:
        return int(_CHOSEN[action])
    cards, hand = 0, hand & FULL_DECK
    for position in range(HAND_SIZE):
        cards |= (hand & -hand) * (_CHOSEN[action] >> position & 1)
        hand &= hand - 1
    return cards


def picks(action: int) -> int:
    """How many cards an action picks."""
    return int(_CHOSEN[action]).bit_count()
