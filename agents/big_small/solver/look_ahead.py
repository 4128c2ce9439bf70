"""Stage games with better payoffs: those that could matter come from solving the next round."""

import numpy as np

from cardhall.agents.big_small.solver.matrix_game import solve
from cardhall.agents.big_small.solver.positions import Stages, ValueFunction, batches, starts
from cardhall.agents.big_small.solver.stage_games import (
    ANY_STAKE,
    StageGames,
    backed_up,
    index_after,
    list_cards,
    new_workspace,
    successors,
    write_payoffs,
)
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Bools, Floats
from cardhall.support.compiled import compiled

# How far a network's value may be off: a little everywhere, and more where it rises steeply.
_LEAST_ERROR, _ERROR_PER_RISE = 0.025, 0.15
_MOST_PASSES = 3
_CHIPS_AT_ONCE = 10_000
_TIED = 1e-6


def searched_games(stages: Stages, values: ValueFunction, caution: float = 1.0) -> StageGames:
    """Solves each game by `values`, backs up the payoffs that are in doubt, and solves it again.

    `caution` scales the `error_margins`.
    """
    after, shared = successors(stages)
    # Each stage has its own copy of a sweep, so that no game's strategy depends on the others.
    held = bits.unpack(shared.hands, MAX_CARDS)
    lengths = (held * (2 * shared.bettor_chips[:, None] + 1)).ravel()
    sources = np.repeat(shared.starts.ravel() - starts(lengths), lengths) + np.arange(lengths.sum())
    own_starts = held * starts(lengths).reshape(held.shape)
    games = shared._replace(starts=own_starts, following=values(after)[sources])
    errors = caution * error_margins(games)
    for _ in range(_MOST_PASSES):
        if not len(chosen := np.flatnonzero(_worth_searching(games, errors))):
            break
        distinct, which = np.unique(sources[chosen], return_inverse=True)
        searched = after.in_sweep(distinct)
        runs = batches(searched.chips.sum(axis=1), _CHIPS_AT_ONCE)
        better = np.concatenate([backed_up(searched[run], values) for run in runs])
        games.following[chosen] = better[which]
        errors[chosen] = 0
    return games


@compiled
def error_margins(games: StageGames) -> Floats:
    """How far each following value may be off: not at all if it is decided by over a chip."""
    values, errors = games.following, np.zeros(len(games.following))
    cards = np.empty(MAX_CARDS, np.int64)
    for stage in range(len(games.hands)):
        for card in cards[: list_cards(games.hands[stage], cards)]:
            last = games.starts[stage, card] + 2 * games.bettor_chips[stage]
            for index in range(games.starts[stage, card] + 1, last + 1):
                rise = abs(values[min(index + 1, last)] - values[index - 1])
                if rise or abs(values[index]) < 1:
                    errors[index] = _LEAST_ERROR + _ERROR_PER_RISE * rise
    return errors


@compiled
def _worth_searching(games: StageGames, errors: Floats) -> Bools:
    """The uncertain payoffs where a card and a bet meet that could each be best.

    The equal card pays the same against every bet. So the game is solved without it, and its one
    payoff is set against that game's value.
    """
    chosen, following = np.zeros(len(errors), np.bool_), games.following
    simplex, cards, bets = new_workspace(games.bettor_chips.max())
    could_be_best = np.empty(MAX_CARDS, np.bool_)
    for stage in range(len(games.hands)):
        hand, dealer = games.hands[stage], games.dealer[stage]
        rows = list_cards(hand & ~(1 << dealer), cards)
        columns = write_payoffs(games, stage, cards[:rows], ANY_STAKE, False, simplex.payoffs, bets)
        value = to_beat = solve(simplex, rows, columns) if rows else -1.0
        if hand >> dealer & 1:
            equal = index_after(games, stage, dealer, bets[0])
            chosen[equal] = errors[equal] - following[equal] >= value
            to_beat = max(value, -following[equal] - errors[equal])
        for row in range(rows):
            upper_bound = 0.0
            for used, probability in enumerate(simplex.basis_strategy[:rows]):
                if probability > 0:
                    index = index_after(games, stage, cards[row], bets[simplex.basis[used]])
                    upper_bound += probability * (errors[index] - following[index])
            could_be_best[row] = upper_bound >= to_beat - _TIED
        for call in bets[:columns]:
            lower_bound = 0.0
            for row in range(rows):
                index = index_after(games, stage, cards[row], call)
                lower_bound -= simplex.row_strategy[row] * (errors[index] + following[index])
            for row in range(rows if lower_bound <= value + _TIED else 0):
                chosen[index_after(games, stage, cards[row], call)] |= could_be_best[row]
    return chosen & (errors > 0)
