"""Guesses at the hidden hands, weighted by how likely they make the others' moves."""

from dataclasses import dataclass

import numpy as np

from cardhall.agents.big2.features import rank_preferences
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import View
from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, MAX_PLAYERS
from cardhall.envs.big2.hidden import card_limits, may_be_held, sample_hands
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, inlined

_DRAWS_PER_GUESS = 4  # weighing a deal costs a tenth of one play-out
_ROWS_AT_ONCE = 4096
_SWAPS_A_CARD = 6  # enough for a deal to forget where it began
_UNDEALT = 0  # takes the observer's place, as that hand is known


@dataclass(frozen=True, eq=False)
class Guesses:
    """For each game of a view, deals of the hidden cards."""

    hands: Ints  # (games, guesses, players), the observer's first
    weights: Floats  # (games, guesses), which sum to 1 in each game


def guess_hands(
    network: NetworkPolicy, view: View, guesses: int, rng: np.random.Generator
) -> Guesses:
    """Deals that fit all that the seats to move have seen.

    Of uniform deals, a few in a hundred would carry all the weight. So the deals are drawn by what
    the network makes of their ranks, and the weights hold only the rest of its opinion.
    """
    draws = guesses * _DRAWS_PER_GUESS
    rows = np.arange(len(view)).repeat(draws)
    opinions = network.guesses(network.read(view).states)
    by_rank = rank_preferences(opinions, view.rules)
    limits = card_limits(view)
    limits[:, _UNDEALT] = FULL_DECK
    hands, fits = [], []
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        own = rows[start : start + _ROWS_AT_ONCE]
        part = view[own]
        dealt = sample_hands(part, rng.integers(2**64, size=len(own), dtype=np.uint64))
        favoured = _swap_cards(dealt, may_be_held(part), limits, by_rank, own, rng)
        hands.append(dealt)
        hidden = np.asfortranarray(network.features.hidden(part, dealt))  # fixes the sums' order
        fits.append(np.vecdot(hidden, opinions[own]) - favoured)
    logs = np.concatenate(fits).reshape(len(view), draws)
    kept, weights = _thinned(np.exp(logs - logs.max(axis=1, keepdims=True)), guesses, rng)
    drawn = np.concatenate(hands).reshape(len(view), draws, -1)
    return Guesses(np.take_along_axis(drawn, kept[:, :, None], axis=1), weights)


def _thinned(weights: Floats, count: int, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Priority sampling: `count` of each row, none twice, whose new weights stand for all."""
    priorities = weights / (1 - rng.random(weights.shape))
    order = np.argsort(-priorities, axis=1)
    threshold = np.take_along_axis(priorities, order[:, count, None], axis=1)
    kept = np.maximum(np.take_along_axis(weights, order[:, :count], axis=1), threshold)
    return order[:, :count], kept / kept.sum(axis=1, keepdims=True)


@compiled
def _swap_cards(
    deals: Ints, unseen: Ints, limits: Ints, by_rank: Floats, rows: Ints, rng: np.random.Generator
) -> Floats:
    """Metropolis steps, in place. Returns each deal's sum of `by_rank`: the log of its chance."""
    favoured = np.zeros(len(deals))
    hands = np.zeros(MAX_PLAYERS, np.int64)
    cards, holders = np.zeros(DECK_SIZE, np.int64), np.zeros(DECK_SIZE, np.int64)
    players = deals.shape[1]
    for deal in range(len(deals)):
        fits, allowed = by_rank[rows[deal]], limits[rows[deal]]
        count = 0
        hands[1:players], hands[_UNDEALT] = deals[deal, 1:], unseen[deal] - deals[deal, 1:].sum()
        for seat in range(players):
            for card in range(DECK_SIZE):
                cards[count], holders[count] = card, seat
                count += hands[seat] >> card & 1
        for _ in range(_SWAPS_A_CARD * count):
            first, luck = _pick(rng.random(), count)
            second, luck = _pick(luck, count)
            a, b, from_a, from_b = holders[first], holders[second], cards[first], cards[second]
            gain = _gain(fits, a, hands[a], from_a, from_b)
            is_possible = a != b and allowed[a] >> from_b & allowed[b] >> from_a & 1
            if is_possible and luck < np.exp(gain + _gain(fits, b, hands[b], from_b, from_a)):
                hands[a] ^= 1 << from_a | 1 << from_b
                hands[b] ^= 1 << from_a | 1 << from_b
                holders[first], holders[second] = b, a
        for seat in range(1, players):
            deals[deal, seat] = hands[seat]
            for card in range(0, DECK_SIZE, 4):
                favoured[deal] += _fit(fits, seat, hands[seat], card)
    return favoured


@inlined
def _pick(luck: float, count: int) -> tuple[int, float]:
    """A place below `count`, and what is left of a uniform number, which is uniform again."""
    place = int(luck * count)
    return place, luck * count - place


@inlined
def _gain(fits: Floats, seat: int, hand: int, given: int, taken: int) -> float:
    rest = hand ^ 1 << given
    lost = _fit(fits, seat, hand, given) - _fit(fits, seat, rest, given)
    return _fit(fits, seat, rest | 1 << taken, taken) - _fit(fits, seat, rest, taken) - lost


@inlined
def _fit(fits: Floats, seat: int, hand: int, card: int) -> float:
    """How well what the hand holds of the card's rank fits the seat's play."""
    log_chance: float = fits[seat, card >> 2, hand >> (card & ~3) & 15]
    return log_chance
