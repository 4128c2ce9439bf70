"""Play-outs in which the searching seat also chooses its own later moves, once its hand is short.

It must choose alike in all the deals that it could not tell apart by then, so a plan never rests
on a hidden card. The other seats play by the network.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cardhall.agents.big2.candidates import Prior, likeliest
from cardhall.agents.big2.guessing import Guesses
from cardhall.agents.big2.lookahead import after_moves, expected_payoffs, still_open
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import View
from cardhall.envs.big2.state import MAX_MOVES
from cardhall.envs.core.arrays import Floats, Ints, join_rows, take_rows, where_true
from cardhall.envs.core.legal import LegalMoves

SHORT_HAND = 5
_FEWEST_DEALS = 12  # with fewer, the best move would fit their very cards
_ALTERNATIVES = 2
_LEAST_LOG_ODDS = -7
_MOST_FORKS = 2  # in one play-out


@dataclass(eq=False)
class _PlayOuts:
    seat: Ints  # the searching one
    weight: Floats  # of the deal
    history: Ints  # the same number for those in which the seat has seen the same
    forks: Ints


@dataclass(frozen=True, eq=False)
class _Fork:
    """Where the seat tried another move than the network's, in copies of some play-outs."""

    originals: Ints
    copies: Ints
    history: Ints  # of each original, counted from 0
    log_odds: Floats  # by history: of the other move, against the network's


def planned_payoffs(
    network: NetworkPolicy,
    view: View,
    moves: LegalMoves,
    guessed: Guesses,
    prior: Prior,
    turns: float,
) -> Floats:
    """As `payoffs_after`, but with the best plan for the mover's last few choices."""
    games, seats = after_moves(view, moves, guessed.hands)
    shape = len(moves.moves), guessed.hands.shape[1]
    histories = np.arange(shape[0]).repeat(shape[1])
    lines = _PlayOuts(seats, guessed.weights[moves.rows].ravel(), histories, 0 * histories)
    playing, rng = where_true(~games.done), np.random.default_rng(0)
    forks: list[_Fork] = []
    while len(playing):
        playing, seen = still_open(network, games, playing, turns)
        chosen = network(seen, rng)
        for originals, history, others, log_odds in _alternatives(network, seen, playing, lines):
            copies = len(games) + np.arange(len(originals))
            forks.append(_Fork(originals, copies, history, log_odds))
            games = games.copy(np.append(np.arange(len(games)), originals))
            lines = join_rows([lines, take_rows(lines, originals)])
            playing, chosen = np.append(playing, copies), np.append(chosen, others[history])
        games.advance(chosen, playing)
        seen_so_far = lines.history[playing] * MAX_MOVES + chosen
        lines.history[playing] = np.unique(seen_so_far, return_inverse=True)[1]
        playing, turns = playing[~games.done[playing]], turns - 1
    payoffs: Floats = expected_payoffs(network, games)[np.arange(len(games)), lines.seat]
    for fork in reversed(forks):
        _keep_the_better(fork, payoffs, lines.weight, prior)
    return payoffs[: len(seats)].reshape(shape)


def _alternatives(
    network: NetworkPolicy, seen: View, playing: Ints, lines: _PlayOuts
) -> list[tuple[Ints, Ints, Ints, Floats]]:
    """The next likeliest moves, for the play-outs in which the seat has a choice worth planning.

    For each: the play-outs that try it, their histories, and by history the move and its log odds.
    Those play-outs get one more fork in `lines`.
    """
    history = lines.history[playing]
    free = (seen.seat == lines.seat[playing]) & (seen.legal.counts > 1)
    free &= (seen.cards_left[:, 0] <= SHORT_HAND) & (lines.forks[playing] < _MOST_FORKS)
    rows = where_true(free & (np.bincount(history)[history] >= _FEWEST_DEALS))
    if not len(rows):
        return []
    _, firsts, history = np.unique(history[rows], return_index=True, return_inverse=True)
    moves, log_probs = likeliest(*network.scored_options(seen[rows[firsts]]))
    found: list[tuple[Ints, Ints, Ints, Floats]] = []
    for place in range(1, 1 + _ALTERNATIVES):
        log_odds = np.maximum(log_probs[:, place] - log_probs[:, 0], _LEAST_LOG_ODDS)
        if (tried := log_odds[history] > _LEAST_LOG_ODDS).any():
            found.append((playing[rows[tried]], history[tried], moves[:, place], log_odds))
    if found:
        lines.forks[found[0][0]] += 1
    return found


def _keep_the_better(fork: _Fork, payoffs: Floats, weights: Floats, prior: Prior) -> None:
    """Gives the originals their copies' payoffs, for each history where the other move wins."""
    history, count = fork.history, len(fork.log_odds)
    gains, weights = payoffs[fork.copies] - payoffs[fork.originals], weights[fork.originals]
    shares = weights / (np.bincount(history, weights)[history] + 1e-300)
    gain: Any = np.bincount(history, shares * gains, count)
    noise: Any = np.bincount(history, (shares * (gains - gain[history])) ** 2, count)
    better = prior.is_overruled(fork.log_odds, gain, noise)[history]
    payoffs[fork.originals[better]] = payoffs[fork.copies[better]]
