"""Hands for the other seats that fit all that one seat has seen."""

import numpy as np

from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, HAND_SIZE
from cardhall.envs.big2.kernel import rule_book
from cardhall.envs.big2.sets import PASS, all_sets
from cardhall.envs.big2.state import MAX_TURNS
from cardhall.envs.big2.view import FACED, START_TABLE, View
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Ints, Records, where_true
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import Seeds, next_seeds, shuffled
from cardhall.envs.core.view import require_within
from cardhall.support.compiled import bounds_checked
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
    if view.rules.last_card:
        _deal_within_limits(view, seeds, hands)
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


def check_view(view: View) -> None:
    """Refuses a view whose numbers were changed to ones that no game has."""
    view.require_history()
    moves = len(all_sets(view.rules).cards)
    ranges = {
        "seat": (view.seat, 0, view.rules.players),
        "played": (view.played, 0, FULL_DECK + 1),
        "hand": (view.hand, 0, FULL_DECK + 1),
        "cards_left": (view.cards_left, 0, HAND_SIZE + 1),
        "table": (view.table, 0, moves),
        "turns": (view.turns, 0, MAX_TURNS + 1),
        "history": (view.history, NO_MOVE, moves),
        "notes": (view.notes[:, [START_TABLE, FACED]], NO_MOVE, moves),
    }
    require_within(ranges)


def may_be_held(view: View) -> Ints:
    """The unseen cards, less any that a lowest opening has shown to be undealt."""
    if not view.opens_lowest.any():
        return view.unseen
    sets = all_sets(view.rules)
    first_set = sets.cards[np.maximum(view.history[:, 0], 0)]
    opening = np.where(view.turns > 0, first_set, np.where(view.mover == 0, view.hand, FULL_DECK))
    below_lowest = np.where(view.opens_lowest, sets.lowest_single(opening) - 1, 0)
    held: Ints = view.unseen & rule_book(view.rules)[0].higher_cards[below_lowest]
    return held


def card_limits(view: View) -> Ints:
    """(games, players): all cards, less those above a single that had to be the seat's highest."""
    limits = np.full(view.cards_left.shape, FULL_DECK)
    if view.rules.last_card:
        past = view.history, view.history_seats, view.mover
        _note_limits(*past, view.cards_left, rule_book(view.rules), limits)
    return limits


def _deal_within_limits(view: View, seeds: Seeds, hands: Ints) -> None:
    """Deals again where a seat has `card_limits`."""
    limits = card_limits(view)
    rows = where_true((limits[:, 1:] != FULL_DECK).any(axis=1))
    pool, seeds = may_be_held(view)[rows], seeds[rows]
    # Each limit lies within the next, so dealing to the tightest first keeps all deals as likely.
    for seats in 1 + bits.count(limits[rows, 1:]).argsort(axis=1).T:
        seeds = next_seeds(seeds)
        order = shuffled(seeds, (DECK_SIZE,), keep=pool & limits[rows, seats])
        taken = np.arange(DECK_SIZE) < view.cards_left[rows, seats, None]
        hands[rows, seats] = (taken << order).sum(axis=1)
        pool &= ~hands[rows, seats]


@bounds_checked
def _note_limits(
    history: Ints, seats: Ints, movers: Ints, cards_left: Ints, books: Records, limits: Ints
) -> None:
    """Takes back each game's moves, to see who followed each single and with how many cards."""
    rules = books[0]
    for row in range(len(history)):
        held = cards_left[row].copy()
        for turn in range(history.shape[1] - 1, -1, -1):
            move, seat = history[row, turn], seats[row, turn]
            if move > PASS:
                held[seat] += rules.cards[move].bit_count()
                later = turn + 1 < history.shape[1] and seats[row, turn + 1] >= 0
                following = seats[row, turn + 1] if later else movers[row]
                if rules.cards[move].bit_count() == 1 and held[following] == 1:
                    limits[row, seat] &= ~rules.higher_cards[move]


def _opening_fits(view: View, hands: Ints) -> Bools:
    fits: Bools = ~view.opens_lowest | (view.turns > 0)
    if fits.all():
        return fits
    fits |= all_sets(view.rules).lowest_single(hands).argmin(axis=1) == view.mover
    return fits
