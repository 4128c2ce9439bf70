"""A strategy for a stage game whose payoffs are only estimates.

An equilibrium leaves the opponent several equally good replies, so any error makes one of them
better. A hedged strategy does best on average over a sample of plausible errors, against an
opponent who knows them. It is found by cutting planes: a cut is what each move would earn against
the opponent's replies to the latest strategy.
"""

import numpy as np

from cardhall.agents.big_small.solver.matrix_game import Simplex, solve
from cardhall.agents.big_small.solver.positions import CONTESTER
from cardhall.agents.big_small.solver.stage_games import StageGames, index_after
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, fast_math

_SAMPLES, _STACKS = 32, 32
_ERROR_PER_RISE = 8  # where a value rises steeply, its step may be misplaced
MOST_CUTS = MAX_CARDS  # more gain nothing, and a mix has no more moves than there are cuts
_CLOSE_ENOUGH = 1e-5


def _standard_errors() -> Floats:
    """(cards, stacks, samples), alike at neighbouring stacks, and each with its opposite."""
    # The legacy generator's numbers never change, and a champion's play must not.
    drawn = np.random.RandomState(0).standard_normal((MAX_CARDS, _STACKS, _SAMPLES // 2))
    smooth = (drawn + np.roll(drawn, 1, axis=1)) / np.sqrt(2)
    return np.concatenate([smooth, -smooth], axis=2)


_STANDARD_ERRORS = _standard_errors()


@compiled
def hedged(
    games: StageGames,
    stage: int,
    role: int,
    cards: Ints,
    bets: Ints,
    simplex: Simplex,
    doubt: float,
) -> Floats:
    """The probability of each of `role`'s moves, in the game that `simplex.payoffs` holds.

    `doubt` is the standard error of a level position's value, where that is flat.
    """
    payoffs = simplex.payoffs
    sampled = _sampled_games(games, stage, role, cards, bets, payoffs, doubt)
    moves = len(sampled)
    mix, cut = np.full(moves, 1 / moves), np.empty(moves)
    _cut(sampled, mix, cut)
    best, most = mix, -np.inf
    for cuts in range(1, MOST_CUTS + 1):
        mix = np.zeros(moves)
        for move in range(moves):
            if role == CONTESTER:
                payoffs[move, cuts - 1] = cut[move]
            else:
                payoffs[cuts - 1, move] = -cut[move]
        if role == CONTESTER:
            bound = solve(simplex, moves, cuts)
            for move in range(moves):
                mix[move] = simplex.row_strategy[move]
        else:
            bound = -solve(simplex, cuts, moves)
            for place in range(cuts):
                if simplex.basis_strategy[place] > 0:
                    mix[simplex.basis[place]] += simplex.basis_strategy[place]
        earned = _cut(sampled, mix, cut)
        if earned > most:
            best, most = mix, earned
        if bound - most < _CLOSE_ENOUGH:
            break
    return best


@fast_math
def _sampled_games(
    games: StageGames, stage: int, role: int, cards: Ints, bets: Ints, payoffs: Floats, doubt: float
) -> Floats:
    """(own moves, replies, samples): `role`'s payoffs, with errors."""
    values, sign = games.following, 1 if role == CONTESTER else -1
    moves, replies = (len(cards), len(bets)) if role == CONTESTER else (len(bets), len(cards))
    sampled = np.empty((moves, replies, _SAMPLES))
    for row, card in enumerate(cards):
        broke = games.starts[stage, card]
        richest = broke + 2 * games.bettor_chips[stage]
        for column, call in enumerate(bets):
            index = index_after(games, stage, card, call)
            rise = abs(values[min(index + 1, richest)] - values[index - 1]) if index > broke else 0
            error = doubt * (np.sqrt(max(1 - values[index] ** 2, 0)) + _ERROR_PER_RISE * rise)
            errors = _STANDARD_ERRORS[card, (index - broke) % _STACKS]
            own = sampled[row, column] if role == CONTESTER else sampled[column, row]
            for sample in range(_SAMPLES):
                own[sample] = sign * payoffs[row, column] + error * errors[sample]
    return sampled


@fast_math
def _cut(sampled: Floats, mix: Floats, cut: Floats) -> float:
    """Write what each move earns against the best replies to `mix`, and return what `mix` does."""
    moves, replies, _ = sampled.shape
    least, worth = np.full(_SAMPLES, 9.0), np.empty(_SAMPLES)
    best_replies = np.zeros(_SAMPLES, np.int64)
    for reply in range(replies):
        worth.fill(0)
        for move in range(moves):
            for sample in range(_SAMPLES if mix[move] else 0):
                worth[sample] += mix[move] * sampled[move, reply, sample]
        for sample in range(_SAMPLES):
            if worth[sample] < least[sample]:
                least[sample], best_replies[sample] = worth[sample], reply
    earned = 0.0
    for move in range(moves):
        cut[move] = 0
        for sample in range(_SAMPLES):
            cut[move] += sampled[move, best_replies[sample], sample] / _SAMPLES
        earned += mix[move] * cut[move]
    return earned
