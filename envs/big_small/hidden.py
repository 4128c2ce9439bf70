"""Dealer decks and face-down cards that fit all that is public."""

import numpy as np

from cardhall.envs.big_small.rules import MAX_CARDS, MAX_DEALER_CARDS, MOST_CHIPS, NO_CARD
from cardhall.envs.big_small.view import View
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.seeds import Seeds, random_below, shuffled
from cardhall.envs.core.view import require_within
from cardhall.support.errors import InputError


def shuffled_rest(seeds: Seeds, dealer_left: Ints) -> Ints:
    """(games, 2, MAX_DEALER_CARDS): the cards of each mask in random order, and then the others."""
    return shuffled(seeds, (2, MAX_DEALER_CARDS), keep=dealer_left >> 1) + 1


def sample_cards(seeds: Seeds, hands: Ints) -> Ints:
    """One card from each hand, uniformly."""
    place = random_below(seeds, np.maximum(bits.count(hands), 1))
    cards: Ints = (bits.unpack(hands, MAX_CARDS).cumsum(axis=1) > place[:, None]).argmax(axis=1)
    return cards


def checked_cards(cards: Ints, hands: Ints) -> Ints:
    cards = np.asarray(cards)
    if cards.dtype.kind not in "iu" or not (hands >> cards.astype(np.int64) & 1).all():
        raise InputError("face_down must be a card that the Contester has not shown")
    return cards


def check_view(view: View) -> None:
    """Refuses a view whose numbers were changed to ones that no game has."""
    view.require_history()
    ranges = {
        "seat": (view.seat, 0, 2),
        "hands": (view.hands, 0, 1 << MAX_CARDS),
        "dealer_left": (view.dealer_left, 0, 2 << MAX_DEALER_CARDS),
        "chips": (view.chips, 0, MOST_CHIPS),
        "round": (view.round + (view.dealer_card != NO_CARD), 1, view.rules.rounds + 1),
    }
    require_within(ranges)
