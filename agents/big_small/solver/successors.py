"""Where a round can lead: one sweep over the Bettor's next stack for each card played."""

import numpy as np

from cardhall.agents.big_small.solver.positions import Positions, Turns, starts
from cardhall.envs.big_small.rules import MAX_CARDS, MAX_ROUNDS
from cardhall.envs.core.arrays import Ints
from cardhall.support.compiled import compiled

_HAND_BITS, _DECK_BITS, _CHIP_BITS = MAX_CARDS, MAX_CARDS - 1, 21
_PLAYER_BITS = _HAND_BITS + _DECK_BITS


def successors(turns: Turns, keep_all: bool = False) -> tuple[Positions, Ints]:
    """The distinct positions to sweep, and where in the sweeps each card of each turn starts.

    The starts are flat, turn by turn and from the lowest card up. Positions that share their cards
    come out next to each other. Cards that will never be played are left out, so that more
    positions coincide, unless `keep_all` is set.
    """
    now = turns.positions
    horizon = MAX_ROUNDS if keep_all else now.rounds_left
    keys, tops = _keys(now.hands, now.decks, now.chips, turns.dealer, horizon)
    distinct, which = np.unique(keys, return_inverse=True)
    longest = np.zeros(len(distinct), np.int64)
    np.maximum.at(longest, which, tops)
    return _unpacked(distinct, longest, now.rounds_left - 1), starts(longest + 1)[which]


@compiled
def _keys(
    hands: Ints, decks: Ints, chips: Ints, dealer: Ints, rounds_left: int
) -> tuple[Ints, Ints]:
    count = 0
    for hand in hands[:, 0]:
        for card in range(MAX_CARDS):
            count += hand >> card & 1
    keys, tops = np.empty(count, np.int64), np.empty(count, np.int64)
    count = 0
    for turn in range(len(dealer)):
        hand, deck = hands[turn, 0], decks[turn, 0] ^ 1 << dealer[turn]
        bettor = hands[turn, 1] << _DECK_BITS | decks[turn, 1] if rounds_left > 1 else 0
        for card in range(MAX_CARDS):
            if hand >> card & 1:
                contester = (hand ^ 1 << card) << _DECK_BITS | deck if rounds_left > 2 else 0
                stack = chips[turn, 0] + max(card - dealer[turn], 0)
                keys[count] = (bettor << _PLAYER_BITS | contester) << _CHIP_BITS | stack
                tops[count] = 2 * chips[turn, 1]
                count += 1
    return keys, tops


def _unpacked(keys: Ints, tops: Ints, rounds_left: int) -> Positions:
    cards, stacks = np.divmod(keys, 1 << _CHIP_BITS)
    players = np.stack(np.divmod(cards, 1 << _PLAYER_BITS), axis=1)
    hands, decks = np.divmod(players, 1 << _DECK_BITS)
    return Positions(hands, decks, np.stack([tops, stacks], axis=1), rounds_left)
