"""What a value network is told about the cards, in training and in play alike."""

import numpy as np
from numpy.typing import NDArray

from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS
from cardhall.envs.core.arrays import Ints
from cardhall.support.compiled import compiled, inlined

Singles = NDArray[np.float32]

_PER_DEALER_CARD = 7
_TOTALS = 4
_PER_PLAYER = MAX_CARDS + MAX_DEALER_CARDS + MAX_DEALER_CARDS * _PER_DEALER_CARD + _TOTALS
FEATURES = 2 * _PER_PLAYER


@compiled
def card_features(hands: Ints, decks: Ints) -> Singles:
    """(positions, FEATURES): the next Contester's cards, then the next Bettor's."""
    features = np.zeros((len(hands), FEATURES), np.float32)
    for row in range(len(hands)):
        for player in range(2):
            _describe(hands[row, player], decks[row, player], features[row, player * _PER_PLAYER :])
    return features


@inlined
def _describe(hand: int, deck: int, out: Singles) -> None:
    held = to_come = 0
    for card in range(MAX_CARDS):
        out[card] = hand >> card & 1
        held += hand >> card & 1
        to_come += deck >> card & 1
    below, rank, totals = hand & 1, 0, _PER_PLAYER - _TOTALS
    for dealer in range(1, MAX_DEALER_CARDS + 1):
        equal = hand >> dealer & 1
        if deck >> dealer & 1:
            above = held - below - equal
            # Slots fill from both ends, so that they mean much the same from round to round.
            slot = rank if 2 * rank < to_come else MAX_DEALER_CARDS - to_come + rank
            at = MAX_CARDS + MAX_DEALER_CARDS + slot * _PER_DEALER_CARD
            out[MAX_CARDS + dealer - 1] = 1
            out[at], out[at + 1] = (dealer - 5) / 3, equal
            out[at + 2] = (below - above) / max(held - 1, 1) * 1.5
            out[at + 3], out[at + 4] = below == 0, above == 0
            out[at + 5], out[at + 6] = below == 1, above == 1
            out[totals] += equal / 2
            out[totals + 1] += not equal and below * above == 0
            out[totals + 2] += (below - above) / max(held, 1)
            rank += 1
        below += equal
    out[totals + 3] = _greatest_gain(hand, deck) / (to_come + 2)


@inlined
def _greatest_gain(hand: int, deck: int) -> int:
    """The chips that the highest cards would gain on the lowest dealer cards."""
    gain, card = 0, MAX_CARDS - 1
    for dealer in range(1, MAX_DEALER_CARDS + 1):
        if deck >> dealer & 1:
            while card > 0 and not hand >> card & 1:
                card -= 1
            gain += max(card - dealer, 0)
            card = max(card - 1, 0)
    return gain
