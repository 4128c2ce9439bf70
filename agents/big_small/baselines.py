"""Big Small's fixed baselines, each one piece of the advice that players give.

Published figures rest on them, so they never change. Each works out both a card and a bet for every
game, and plays the one that its role calls for.
"""

import numpy as np

from cardhall.agents.big_small.cards import lowest_card, opponent_split, own_split, planned_card
from cardhall.envs.big_small import SMALL, View, bet
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Ints


def counter(view: View, rng: np.random.Generator) -> Ints:
    """Spends high cards on low dealer cards. Stakes all on a side that cannot lose, or else 0."""
    return np.where(view.contesting, planned_card(view, view.hands[:, 0]), _sure_bet(view))


def kelly(view: View, rng: np.random.Generator) -> Ints:
    """Stakes the Kelly share of its chips, as if the opponent picked its card blindly."""
    theirs = opponent_split(view)
    above, below = bits.count(theirs.above), bits.count(theirs.below)
    stake = view.chips[:, 0] * abs(above - below) // np.maximum(above + below, 1)
    card = planned_card(view, view.hands[:, 0])
    return np.where(view.contesting, card, bet(theirs.likelier, stake))


def bluffer(view: View, rng: np.random.Generator) -> Ints:
    """Tosses a coin between a high card and its lowest, so that neither call has an edge."""
    own = own_split(view)
    goes_high = (own.above != 0) & ((own.below == 0) | (rng.random(len(view)) < 0.5))
    card = np.where(goes_high, planned_card(view, own.above), lowest_card(view.hands[:, 0]))
    return np.where(view.contesting, card, _sure_bet(view))


def shield(view: View, rng: np.random.Generator) -> Ints:
    """Cancels bets with the dealer's own number. When behind, stakes everything on a coin flip."""
    has_equal = own_split(view).equal != 0
    card = np.where(has_equal, view.dealer_card, planned_card(view, view.hands[:, 0]))
    chips, their_chips = view.chips.T
    # Flipping at the first deficit would throw most games away, so it waits for the last two bets.
    desperate = (chips < their_chips) & (view.rounds_left <= 4) & ~opponent_split(view).sure
    coin_flip = bet(rng.integers(2, size=len(view)), chips)
    return np.where(view.contesting, card, np.where(desperate, coin_flip, _sure_bet(view)))


def _sure_bet(view: View) -> Ints:
    theirs = opponent_split(view)
    return np.where(theirs.sure, bet(theirs.likelier, view.chips[:, 0]), bet(SMALL, 0))
