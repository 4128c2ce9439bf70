"""Hands for the other seats that fit all that one seat has seen."""

import numpy as np

from cardhall.envs.big2.rules import DECK_SIZE
from cardhall.envs.big2.sets import all_sets
from cardhall.envs.big2.view import View
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints
from cardhall.envs.core.seeds import Seeds, next_seeds, shuffled
from cardhall.support.errors import InputError


def sample_hands(view: View, seeds: Seeds) -> Ints:
    """(games, players) hands, the observer's first, uniform over those that fit the view."""
    if (bits.count(may_be_held(view)) < view.cards_left[:, 1:].sum(axis=1)).any():
        raise InputError("that hand cannot open: another must hold a lower card")
    order = shuffled(seeds, (DECK_SIZE,), keep=may_be_held(view))
    # Running sums of distinct bits are unions, so a difference of two is a run of the shuffle.
    unions = np.cumsum(np.pad(1 << order, ((0, 0), (1, 0))), axis=1)
    ends = np.cumsum(view.cards_left, axis=1, dtype=np.int64) - view.cards_left[:, :1]
    hands = np.column_stack((view.hand, np.diff(np.take_along_axis(unions, ends, axis=1))))
    again = ~_opening_fits(view, hands)
    if again.any():
        hands[again] = sample_hands(view[again], next_seeds(seeds[again]))
    return hands


def checked_hands(view: View, hands: Ints) -> Ints:
    hands = np.asarray(hands)
    if hands.shape != view.played.shape or hands.dtype.kind not in "iu":
        raise InputError(f"hands must be card masks of shape {view.played.shape}")
    hands = hands.astype(np.int64)
    others = np.bitwise_or.reduce(hands[:, 1:], axis=1)
    faults = {
        "the first hand is not the observer's": hands[:, 0] != view.hand,
        "a hand has the wrong number of cards": (bits.count(hands) != view.cards_left).any(axis=1),
        "a card is in two hands": others != hands[:, 1:].sum(axis=1),
        "a hand holds a card that it cannot have": others & ~may_be_held(view) != 0,
        "the leader does not hold the lowest card": ~_opening_fits(view, hands),
    }
    for fault, found in faults.items():
        if found.any():
            raise InputError(f"game {found.argmax()}: {fault}")
    return hands


def may_be_held(view: View) -> Ints:
    """The unseen cards, less any that a lowest opening has shown to be undealt."""
    first_set = all_sets().cards[np.maximum(view.history[:, 0], 0)]
    opening = np.where(view.turns > 0, first_set, np.where(view.mover == 0, view.hand, 1))
    # The negative of one bit is that bit and all above it.
    return view.unseen & np.where(view.opens_lowest, -bits.lowest_bit(opening), -1)


def _opening_fits(view: View, hands: Ints) -> Bools:
    waiting = view.opens_lowest & (view.turns == 0)
    fits: Bools = ~waiting | (bits.lowest_bit(hands).argmin(axis=1) == view.mover)
    return fits
