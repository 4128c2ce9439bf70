"""What the critic makes of the moves that a seat might have played, in the very same deal.

The result of the one played move is a noisy guide, as the luck of the rest of the game is in it.
"""

from typing import Any

import numpy as np

from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.arrays import Floats, Ints, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import LegalMoves

_ALWAYS_TRIED = 0.08  # a move with less of a chance is tried that much less often


def chances_to_try(log_probs: Floats) -> Floats:
    """Of a move that is not played."""
    chances: Floats = np.minimum(np.exp(log_probs) / _ALWAYS_TRIED, 1)
    return chances


def values_after(
    network: NetworkPolicy, copies: Engine[Any, Any], moves: Ints, scale: float
) -> Floats:
    """For each mover, in units of `scale`: the critic's value at the next choice, or the payoff."""
    features, movers = network.features, copies.seat
    games: Ints = np.arange(len(copies))
    while len(games):
        copies.advance(moves, games)
        games = games[~copies.done[games]]
        legal = copies.view(games, history=False).legal
        forced = legal.counts == 1
        games, moves = games[forced], legal.moves[legal.offsets[:-1][forced]]
    values, ended = np.zeros(len(copies), np.float32), copies.outcome()
    values[ended.games] = ended.payoffs[np.arange(len(ended.games)), movers[ended.games]] / scale
    if len(games := where_true(~copies.done)):
        view = copies.view(games, history=False)
        hidden = features.hidden(view, features.secrets(copies, games))
        places = (movers[games] - view.seat) % copies.rules.players
        values[games] = network.values(features.states(view), hidden)[np.arange(len(games)), places]
    return values


def worths_of(options: LegalMoves, log_probs: Floats, values: Floats) -> Floats:
    """Each option's value above its decision's mean, from `values` that are NaN where not tried.

    A move that is seldom tried or played counts for all the times that it is not.
    """
    chances, tried = np.exp(log_probs), ~np.isnan(values)
    weights = tried / (chances + (1 - chances) * chances_to_try(log_probs) + 1e-12)
    values, shares, starts = np.nan_to_num(values), weights * chances, options.offsets[:-1]
    means = np.add.reduceat(shares * values, starts) / np.add.reduceat(shares, starts)
    worths: Floats = weights * (values - means.repeat(options.counts))
    return worths
