"""`expert-v1`: all the advice that Big Small players give, in one strategy."""

import numpy as np

from cardhall.agents.big_small.cards import (
    Split,
    lowest_card,
    nth_highest,
    opponent_split,
    own_split,
    planned_card,
)
from cardhall.envs.big_small import BIG, NO_CARD, SMALL, View, bet
from cardhall.envs.big_small.view import CARD, DEALER_CARD
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints

_OPEN_MINDEDNESS = 2  # rounds of perfect mixing that the opponent is credited with at the start
_GREED = 0.6  # how often a low dealer card gets a high card, and a high one a low card


def expert(view: View, rng: np.random.Generator) -> Ints:
    return np.where(view.contesting, _card(view, rng), _bet(view, rng))


def _card(view: View, rng: np.random.Generator) -> Ints:
    """Mix high and low, but never so as to hand the Bettor a call that cannot lose later."""
    own, to_come = own_split(view), view.dealer_left[:, 0]
    tempting = np.where(view.dealer_card <= _middle(view), _GREED, 1 - _GREED)
    goes_high = (own.above != 0) & ((own.below == 0) | (rng.random(len(view)) < tempting))
    # The highest and the lowest card keep every later dealer card in doubt, so they go last.
    contests_later = view.rounds_left > 2
    keepers = (1 << nth_highest(view.hands[:, 0], 0)) | (1 << lowest_card(view.hands[:, 0]))
    keepers *= contests_later & (to_come != 0)
    side = np.where(goes_high, own.above, own.below)
    spare = np.where(side & ~keepers, side & ~keepers, side)
    card = np.where(goes_high, planned_card(view, spare), nth_highest(spare, 0))
    # The equal card cancels the bet: a shield when the Bettor is sure, or the side has no spare.
    shielding = (own.equal != 0) & (own.sure | (side & ~keepers == 0))
    return np.where(shielding, view.dealer_card, card)


def _bet(view: View, rng: np.random.Generator) -> Ints:
    """Everything on a sure side; otherwise by the edge, and late in the game by the score."""
    theirs, edge = opponent_split(view), _edge_of_big(view)
    chips, their_chips = view.chips.T
    hunch = (abs(edge) * chips).astype(np.int64)
    lead = chips - their_chips - _their_likely_gain(view, theirs)
    # With two bets left, a player who is ahead risks only part of the lead.
    stake = np.where((view.rounds_left <= 4) & (lead > 0), np.minimum(hunch, lead // 2), hunch)
    # One who is behind must overtake by the last bet, and keeps a chip if that still does it.
    must_catch_up = (lead <= 0) & ((view.rounds_left <= 2) | (2 * chips < their_chips))
    catch_up = np.where(view.rounds_left <= 2, chips, np.maximum(chips // 2, hunch))
    stake = np.where(must_catch_up, catch_up, stake)
    side = np.where(edge == 0, rng.integers(2, size=len(view)), np.where(edge > 0, BIG, SMALL))
    return np.where(theirs.sure, bet(theirs.likelier, chips), bet(side, stake))


def _edge_of_big(view: View) -> Floats:
    """The read: how reliably the opponent has gone high on low dealer cards, and low on high."""
    dealer_cards, cards = view.history[:, :, DEALER_CARD], view.history[:, :, CARD]
    rounds_ago = view.round[:, None] - np.arange(view.rules.rounds)
    theirs = (rounds_ago % 2 == 0) & (cards != NO_CARD)
    as_expected = np.sign(cards - dealer_cards) * np.where(dealer_cards <= _middle(view), 1, -1)
    evidence = as_expected * theirs
    reliability = evidence.sum(axis=1) / (abs(evidence).sum(axis=1) + _OPEN_MINDEDNESS)
    edge: Floats = reliability * np.where(view.dealer_card <= _middle(view), 1, -1)
    return edge


def _their_likely_gain(view: View, theirs: Split) -> Ints:
    """Half of the most that the Contester can gain this round."""
    best = nth_highest(view.hands[:, 1], 0) - view.dealer_card
    return np.where(bits.count(theirs.above) > 0, (best + 1) // 2, 0)


def _middle(view: View) -> int:
    return (view.rules.dealer_cards + 1) // 2
