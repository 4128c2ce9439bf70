"""How far the values of Big Small advice may be off, where they are fitted and not solved."""

import numpy as np

from cardhall.agents.big_small.champion import Champion, ChampionV2
from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions, Turns
from cardhall.agents.big_small.solver.rounds import before_turning, game_values, round_games
from cardhall.envs.big_small import View
from cardhall.envs.big_small.rules import settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats

_SAMPLES = 32


def errors(view: View) -> Floats:
    """For every move alike: by how much the next fitted values move if solved a round deeper.

    It is the root mean square over a sample of them, and 0 where their values are exact.
    """
    champion, turns = Champion(), Turns.seen_in(view[0])
    after = _some_next_positions(turns)
    ((_, advisors_sweep),) = ChampionV2().sweeps(turns, view.rules)
    if advisors_sweep is search.solved_sweep or not len(after):
        return np.zeros(view.legal.counts[0])

    def solved(next_turns: Turns) -> Floats:
        values = np.zeros(len(next_turns))
        for run, sweep in champion.sweeps(next_turns, view.rules):
            values[run] = game_values(round_games(next_turns[run], sweep))
        return values

    ((_, sweep),) = champion.sweeps(turns, view.rules)
    fitted = sweep(after)[np.cumsum(after.chips[:, CONTESTER] + 1) - 1]  # each sweep's last stack
    error = np.sqrt(np.mean((fitted - before_turning(after, solved)) ** 2)).round(9)
    return np.full(view.legal.counts[0], error)


def _some_next_positions(turns: Turns) -> Positions:
    """After random cards and bets, without those in which the Bettor is out."""
    now, rng = turns.positions[np.zeros(_SAMPLES, np.int64)], np.random.default_rng(0)
    cards = rng.choice(bits.members(now.hands[0, CONTESTER]), _SAMPLES)
    stakes = rng.integers(now.chips[:, BETTOR] + 1)
    gain, won = settle(cards, turns.dealer, rng.random(_SAMPLES) < 0.5, stakes)
    now.hands[:, CONTESTER] ^= 1 << cards
    now.decks[:, CONTESTER] ^= 1 << turns.dealer
    now.chips[:] += np.column_stack([gain, won])
    hands, decks, chips = (each[:, ::-1].copy() for each in (now.hands, now.decks, now.chips))
    return Positions(hands, decks, chips, now.rounds_left - 1)[chips[:, CONTESTER] > 0]
