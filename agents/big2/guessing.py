"""Guesses at the hidden hands, weighted by how likely they make the others' moves."""

from dataclasses import dataclass

import numpy as np

from cardhall.agents.big2.features import rank_preferences
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.play_outs import Guesses
from cardhall.envs.big2 import Engine, View
from cardhall.envs.big2.cards import DECK_SIZE, FULL_DECK, MAX_PLAYERS
from cardhall.envs.big2.hidden import card_limits, may_be_held, sample_hands
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.seeds import Seeds, next_seed, next_seeds, random_below
from cardhall.support.compiled import compiled, inlined

_DRAWS_PER_GUESS = 4  # weighing a deal costs a tenth of one play-out
_ROWS_AT_ONCE = 4096
_SWAPS_A_CARD = 6  # enough for a deal to forget where it began
_UNIFORM_BITS = 53  # as many as a float holds
_UNDEALT = 0  # takes the observer's place, as that hand is known


def guess_deals(network: NetworkPolicy, view: View, count: int, seeds: Seeds) -> Guesses:
    """For each row of the view, `count` deals from its seed that fit all that the seat has seen."""
    return draw_deals(network, view, count * _DRAWS_PER_GUESS, seeds).thinned(count)


@dataclass(frozen=True, eq=False)
class Draws:
    """Many weighted deals for each row of a view, of which a few will be worth playing out."""

    view: View
    deals: Ints  # (rows, draws, players), the observer's hand first
    log_weights: Floats  # (rows, draws)
    log_likelihoods: Floats  # (rows, draws) by the network's guess
    uniforms: Floats  # (rows, draws) the random numbers that decide which deals are kept

    def thinned(self, count: int) -> Guesses:
        kept, weights = _thinned(self.log_weights, count, self.uniforms)
        rows = np.arange(len(self.view)).repeat(count)
        hands = self.deals[rows, kept.ravel()]
        return Guesses(Engine.imagine(self.view[rows], seed=0, hands=hands), weights)


def draw_deals(network: NetworkPolicy, view: View, draws: int, seeds: Seeds) -> Draws:
    """Importance sampling. Of uniform deals, a few in a hundred would carry all the weight.

    So the proposal follows the part of the network's log-likelihood that adds up rank by rank, and
    the weights hold only the rest.
    """
    rows = np.arange(len(view)).repeat(draws)
    seeds = next_seeds(seeds[rows] + np.tile(np.arange(draws, dtype=np.uint64), len(view)))
    coefficients = network.guesses(network.read(view).states)
    by_rank = rank_preferences(coefficients, view.rules)
    limits = card_limits(view)
    limits[:, _UNDEALT] = FULL_DECK
    deals = np.zeros((len(rows), view.rules.players), np.int64)
    log_proposals, log_likelihoods = np.zeros((2, len(rows)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        own, seen = rows[part], view[rows[part]]
        deals[part] = sample_hands(seen, seeds[part])
        log_proposals[part] = _swap_cards(
            deals[part], may_be_held(seen), limits, by_rank, own, ~seeds[part]
        )
        hidden = network.features.hidden(seen, deals[part])
        log_likelihoods[part] = np.vecdot(hidden, coefficients[own])
    uniforms = random_below(seeds, 2**_UNIFORM_BITS) / 2**_UNIFORM_BITS
    columns = log_likelihoods - log_proposals, log_likelihoods, uniforms
    by_row = (each.reshape(-1, draws) for each in columns)
    return Draws(view, deals.reshape(-1, draws, view.rules.players), *by_row)


def _thinned(log_weights: Floats, count: int, uniforms: Floats) -> tuple[Ints, Floats]:
    """Priority sampling: `count` of each row, none twice, whose new weights stand for all."""
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    priorities = weights / (1 - uniforms)
    order = np.argsort(-priorities, axis=1)
    threshold = np.take_along_axis(priorities, order[:, count, None], axis=1)
    kept = np.maximum(np.take_along_axis(weights, order[:, :count], axis=1), threshold)
    return order[:, :count], kept / kept.sum(axis=1, keepdims=True)


@compiled
def _swap_cards(
    deals: Ints, unseen: Ints, limits: Ints, by_rank: Floats, rows: Ints, seeds: Seeds
) -> Floats:
    """Metropolis steps, in place. Returns each deal's log-probability, up to a constant."""
    log_probs = np.zeros(len(deals))
    hands = np.zeros(MAX_PLAYERS, np.int64)
    cards, holders = np.zeros(DECK_SIZE, np.int64), np.zeros(DECK_SIZE, np.int64)
    players = deals.shape[1]
    for deal in range(len(deals)):
        by_seat, allowed = by_rank[rows[deal]], limits[rows[deal]]
        count, seed = 0, seeds[deal]
        hands[1:players], hands[_UNDEALT] = deals[deal, 1:], unseen[deal] - deals[deal, 1:].sum()
        for seat in range(players):
            for card in range(DECK_SIZE):
                cards[count], holders[count] = card, seat
                count += hands[seat] >> card & 1
        for _ in range(_SWAPS_A_CARD * count):
            seed = next_seed(seed)
            uniform = np.int64(seed >> np.uint64(64 - _UNIFORM_BITS)) / 2**_UNIFORM_BITS
            first, uniform = _pick(uniform, count)
            second, uniform = _pick(uniform, count)
            a, b, from_a, from_b = holders[first], holders[second], cards[first], cards[second]
            if a == b or not allowed[a] >> from_b & allowed[b] >> from_a & 1:
                continue
            log_ratio = _change(by_seat, a, hands[a], from_a, from_b)
            log_ratio += _change(by_seat, b, hands[b], from_b, from_a)
            if uniform < np.exp(log_ratio):
                hands[a] ^= 1 << from_a | 1 << from_b
                hands[b] ^= 1 << from_a | 1 << from_b
                holders[first], holders[second] = b, a
        for seat in range(1, players):
            deals[deal, seat] = hands[seat]
            for card in range(0, DECK_SIZE, 4):
                log_probs[deal] += _rank_term(by_seat, seat, hands[seat], card)
    return log_probs


@inlined
def _pick(uniform: float, count: int) -> tuple[int, float]:
    """A place below `count`, and what is left of a uniform number, which is uniform again."""
    place = int(uniform * count)
    return place, uniform * count - place


@inlined
def _change(by_seat: Floats, seat: int, hand: int, given: int, taken: int) -> float:
    """The change in a hand's log-likelihood when it swaps one card for another."""
    rest = hand ^ 1 << given
    lost = _rank_term(by_seat, seat, hand, given) - _rank_term(by_seat, seat, rest, given)
    with_taken = _rank_term(by_seat, seat, rest | 1 << taken, taken)
    return with_taken - _rank_term(by_seat, seat, rest, taken) - lost


@inlined
def _rank_term(by_seat: Floats, seat: int, hand: int, card: int) -> float:
    """What the hand's cards of this card's rank add to its log-likelihood."""
    log_likelihood: float = by_seat[seat, card >> 2, hand >> (card & ~3) & 15]
    return log_likelihood
