"""Sharper guesses at the hidden hands: would the network have made the others' moves with them?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cardhall.agents.big2.guessing import Draws
from cardhall.agents.network import GAMES_AT_ONCE, NetworkPolicy
from cardhall.envs.big2 import Engine, View
from cardhall.envs.core.arrays import Floats, Ints, where_true

_CULLED_BELOW = 0.12  # of a typical weight; a higher bar saves time, but fewer deals count

# The others may play otherwise than the network. These were fitted to champion-v2 and to expert.
_LEAST_LIKELIHOOD = 0.01  # so no single move rules a hand out
_LIKELIHOOD_EXPONENT = 0.7
_GUESS_TAKEN_BACK = 0.5  # the network's guess has already counted some of the same evidence


def replayed(network: NetworkPolicy, draws: Draws, rng: np.random.Generator) -> Draws:
    """The draws, weighted by the probability of each past move of the others in each deal.

    The latest turns come first. They have the fewest moves to score, and the deals that they
    make unlikely are dropped before the costly turns.
    """
    view, deals, log_weights = draws.view, draws.deals, draws.log_weights.copy()
    their_turns = np.count_nonzero(view.history_seats > 0, axis=1, keepdims=True)
    taken_back = _GUESS_TAKEN_BACK * draws.log_likelihoods / np.maximum(their_turns, 1)
    for turn, games, past_view in reversed(list(_turns_of_the_others(view, deals[:, 0]))):
        weighed = _culled(log_weights[games], rng)
        held = deals[games, :, view.history_seats[games, turn]]
        played_since = past_view.hand ^ held[:, 0]
        rows, alive = np.isfinite(weighed).nonzero()
        hands = held[rows, alive] | played_since[rows]
        likelihoods = _likelihoods(network, past_view, view.history[games, turn], rows, hands)
        weighed[rows, alive] += _LIKELIHOOD_EXPONENT * np.log(likelihoods + _LEAST_LIKELIHOOD)
        log_weights[games] = weighed - taken_back[games]
    return replace(draws, log_weights=log_weights)


def _turns_of_the_others(view: View, hands: Ints) -> Iterator[tuple[int, Ints, View]]:
    """Each past turn, the games in which another seat had it, and that seat's view of it."""
    past = Engine.imagine(view, seed=0, hands=hands).rewound()
    for turn in range(view.turns.max()):
        if len(games := where_true(view.history_seats[:, turn] > 0)):
            yield turn, games, past.view(games)
        going_on = where_true(view.turns > turn)
        past.advance(view.history[going_on, turn], going_on)


def _culled(log_weights: Floats, rng: np.random.Generator) -> Floats:
    """Russian roulette: a light deal is dropped or made heavier, which keeps its mean weight."""
    weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
    bar = _CULLED_BELOW * np.average(weights, axis=1, weights=weights, keepdims=True)
    survives = weights > bar * rng.random(weights.shape)
    return np.where(survives, np.log(np.maximum(weights, bar)), -np.inf)


def _likelihoods(
    network: NetworkPolicy, past_view: View, moves: Ints, rows: Ints, hands: Ints
) -> Floats:
    """For each of `rows`, the probability of its move if its mover holds that one of `hands`."""
    # Small hands often repeat. One number for each pair of a row and a hand sorts quickest.
    distinct, hand_numbers = np.unique(hands, return_inverse=True)
    cases, places = np.unique(rows * len(distinct) + hand_numbers, return_inverse=True)
    rows, hand_numbers = np.divmod(cases, len(distinct))
    view = past_view[rows]
    view.hand = distinct[hand_numbers]
    likelihoods = np.ones(len(view))
    free = where_true(view.legal.counts > 1)
    for start in range(0, len(free), GAMES_AT_ONCE):
        part = free[start : start + GAMES_AT_ONCE]
        options, log_probs = network.scored_options(view[part])
        is_made = options.moves == moves[rows[part]].repeat(options.counts)
        likelihoods[part] = np.add.reduceat(np.exp(log_probs) * is_made, options.offsets[:-1])
    return likelihoods[places]
