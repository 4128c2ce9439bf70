"""The value of the last round in a few steps, however large the stacks are.

Only the final count matters by then. So all cards below the dealer's are alike, the highest card
is the best one above it, and the Bettor needs only the stakes that just draw or just win.
"""

import numpy as np

from cardhall.envs.big_small.rules import MAX_DEALER_CARDS
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, inlined

_Column = tuple[int, int]  # a bet's result for the Contester: with a low card, with a high card


@compiled
def sweep_last_round(hands: Ints, decks: Ints, chips: Ints) -> Floats:
    """The values of each position at every stack of the Contester, from 0 to the one given."""
    values = np.zeros(chips[:, 0].sum() + len(chips))
    start = 0
    for index in range(len(chips)):
        hand, deck, top = hands[index, 0], decks[index, 0], chips[index, 0]
        sweep = values[start : start + top + 1]
        turned = 0
        for dealer in range(1, MAX_DEALER_CARDS + 1):
            if deck >> dealer & 1:
                turned += 1
                _add_rises(sweep, hand, dealer, chips[index, 1])
        value = -1.0
        for stack in range(top + 1):
            if sweep[stack]:
                value += sweep[stack] / turned
            sweep[stack] = value
        start += top + 1
    return values


@inlined
def _add_rises(rises: Floats, hand: int, dealer: int, bettor: int) -> None:
    """Add how much the value rises at each stack of the Contester, from -1 at no chips."""
    has_low, has_equal = hand & (1 << dealer) - 1 != 0, hand >> dealer & 1
    gain = 0
    while hand >> dealer + gain + 1:
        gain += 1
    before, stack = -1.0, 1
    for rival in (bettor, 2 * bettor):  # it rises only within reach of these two
        stack = max(stack, rival - gain)
        while stack < min(rival + 2, len(rises)):
            lead = stack - bettor
            # Where one side cannot lose, the Bettor stakes everything on it.
            guesses = has_low and gain > 0
            value = _guessing_value(lead, gain, bettor) if guesses else _sign(lead + gain - bettor)
            value = max(value, _sign(lead)) if has_equal else value
            rises[stack] += value - before
            before, stack = value, stack + 1


@inlined
def _guessing_value(lead: int, gain: int, bettor: int) -> float:
    if lead + gain < 0:
        return -1.0
    if lead > bettor:
        return 1.0
    to_draw, to_win = min(lead + gain, bettor), min(lead + gain + 1, bettor)
    small = _sign(lead - bettor), 1
    big_draw = _sign(lead + to_draw), _sign(lead + gain - to_draw)
    big_win = _sign(lead + to_win), _sign(lead + gain - to_win)
    return min(_mixed(small, big_draw), _mixed(small, big_win), _mixed(big_draw, big_win))


@inlined
def _mixed(one: _Column, other: _Column) -> float:
    """The value of the game with two bets. Against two rows, no mix needs more."""
    slope, other_slope = one[1] - one[0], other[1] - other[0]
    pure = float(min(max(one), max(other)))
    if slope * other_slope >= 0:
        return pure
    return min(pure, (one[1] * other[0] - one[0] * other[1]) / (slope - other_slope))


@inlined
def _sign(number: int) -> int:
    return int(number > 0) - int(number < 0)
