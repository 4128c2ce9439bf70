"""What one player's cards are worth in simpler games, which a network reads as features.

In such a game the stacks play no part. A chip gained has a fixed worth, and the Bettor's edge has a
fixed cost. So it depends on one hand and deck alone, and all of those are solved in a moment. The
games differ in their prices, as a player who is ahead or behind would.

Stored networks rely on every number here.
"""

from functools import lru_cache
from math import comb

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints
from cardhall.support.compiled import fast_math, inlined

Singles = NDArray[np.float32]

OUTLOOKS = 32
# Multiples of irrational numbers spread the games evenly over the ranges below.
_SPREAD = (np.sqrt([[2], [3], [5], [7], [11]]) * np.arange(1, OUTLOOKS + 1) % 1).astype(np.float32)
_CHIP_WORTH = 0.02 * 25 ** _SPREAD[0]  # where a sure bet costs 1
_EVEN_COST = 0.6 * _SPREAD[1] ** 2  # of a bet with no edge
_LINEAR_COST = 0.95 * _SPREAD[2] * (1 - _EVEN_COST)  # per unit of the Bettor's edge
_SQUARE_COST = 1 - _EVEN_COST - _LINEAR_COST
_RISK_SEEKING = 1.6 * _SPREAD[3] - 0.8  # the worth of a standard deviation over the dealer's cards
_DISCOUNT = 0.8 + 0.4 * _SPREAD[4]  # of later contests; above 1, they count for more
_NOT_HELD = np.float32(-999)
_LEAST_VARIANCE = np.float32(3e-3)  # so that rounding cannot make it negative
_MOST_STATES = comb(MAX_CARDS + MAX_DEALER_CARDS, (MAX_CARDS + MAX_DEALER_CARDS) // 2)


def outlooks(hands: Ints, decks: Ints, contests: Ints | int) -> Singles:
    """(players, OUTLOOKS): each game's value, standardised over all cards with these counts."""
    found = np.empty((len(hands), OUTLOOKS), np.float32)
    spare = (bits.count(hands) - contests) * MAX_CARDS + bits.count(decks) - contests
    for kind in np.unique(spare).tolist():
        rows, values = _table(*divmod(kind, MAX_CARDS))
        own = spare == kind
        found[own] = values[rows[decks[own] >> 1, hands[own]]]
    return found


@lru_cache(maxsize=16)
def _table(spare_cards: int, spare_dealer_cards: int) -> tuple[NDArray[np.int32], Singles]:
    """For players who end the game with so many cards left: a row for each deck and hand."""
    rows = np.zeros((1 << MAX_DEALER_CARDS, 1 << MAX_CARDS), np.int32)
    values = np.zeros((_MOST_STATES + 1, OUTLOOKS), np.float32)  # row 0 is for no more contests
    deck_sizes, hand_sizes = (bits.count(np.arange(masks)) for masks in rows.shape)
    levels, start = [], 1
    for contests in range(
        1, min(MAX_CARDS - spare_cards, MAX_DEALER_CARDS - spare_dealer_cards) + 1
    ):
        decks = np.flatnonzero(deck_sizes == contests + spare_dealer_cards)
        hands = np.flatnonzero(hand_sizes == contests + spare_cards)
        end = _solve(decks, hands, rows, values, start)
        levels.append(values[start:end])
        start = end
    for level in levels:
        level -= level.mean(axis=0, dtype=np.float64)
        level /= level.std(axis=0, dtype=np.float64) + 1e-3
    return rows, values


@fast_math
def _solve(decks: Ints, hands: Ints, rows: NDArray[np.int32], values: Singles, row: int) -> int:
    """Write each deck and hand's values from `row` on, and return the next free row."""
    best = np.empty((3, OUTLOOKS), np.float32)  # of the cards below, equal and above
    squares = np.empty(OUTLOOKS, np.float32)
    for deck in decks:
        share = np.float32(1 / deck.bit_count())
        for hand in hands:
            mean = values[row]
            squares.fill(0)
            for dealer in range(1, MAX_DEALER_CARDS + 1):
                if not deck << 1 >> dealer & 1:
                    continue
                best.fill(_NOT_HELD)
                for card in range(MAX_CARDS):
                    if hand >> card & 1:
                        after = values[rows[deck ^ 1 << dealer - 1, hand ^ 1 << card]]
                        side = best[np.sign(card - dealer) + 1]
                        gain = np.float32(max(card - dealer, 0))
                        for game in range(OUTLOOKS):
                            worth = _DISCOUNT[game] * after[game] + _CHIP_WORTH[game] * gain
                            side[game] = max(side[game], worth)
                for game in range(OUTLOOKS):
                    value = max(best[1, game], _mixed(best[0, game], best[2, game], game))
                    mean[game] += share * value
                    squares[game] += share * value * value
            for game in range(OUTLOOKS):
                variance = squares[game] - mean[game] * mean[game] + _LEAST_VARIANCE
                mean[game] += _RISK_SEEKING[game] * np.sqrt(variance)
            rows[deck, hand] = row
            row += 1
    return row


@inlined
def _mixed(below: float, above: float, game: int) -> float:
    """The best mix of two cards. Leaning to the better one gives the Bettor an edge."""
    half, zero, one = np.float32(0.5), np.float32(0), np.float32(1)
    margin = half * abs(above - below)
    edge = min(max(half * (margin - _LINEAR_COST[game]) / _SQUARE_COST[game], zero), one)
    cost = _EVEN_COST[game] + edge * (_LINEAR_COST[game] + edge * _SQUARE_COST[game])
    value: float = max(above, below) - (one - edge) * margin - cost
    return value
