"""Big Small advice: the champion's strategy, and each move's value against the opponent's."""

import numpy as np

from cardhall.agents.big_small.champion import ChampionV2
from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Stages, values_of
from cardhall.agents.big_small.solver.stage_games import backed_up, index_after
from cardhall.agents.big_small.solver.strategies import legal_moves
from cardhall.envs.big_small import View
from cardhall.envs.core.arrays import Floats, Ints

_SAMPLES = 32


def assess(view: View) -> tuple[Floats, Floats, Floats]:
    """Each move's probability, its value, and that value's standard error."""
    rows = [_assess_one(view[row]) for row in range(len(view))]
    probabilities, values, errors = np.mean(rows, axis=0)
    return probabilities, values, errors


def _assess_one(view: View) -> tuple[Floats, Floats, Floats]:
    champion, stage = ChampionV2(), Stages.seen_in(view)
    ((_, game, exact),) = champion.stage_games(stage, view.rules)
    cards, bets = (legal_moves(game, 0, role) for role in (CONTESTER, BETTOR))
    card_probabilities, bet_probabilities = (
        champion.strategy(game, role, exact).by_move(0, moves[-1] + 1)[moves]
        for role, moves in ((CONTESTER, cards), (BETTOR, bets))
    )
    payoffs = game.following[index_after(game, 0, cards[:, None], bets)]  # to the Bettor
    if view.contesting[0]:
        probabilities, values = card_probabilities, -payoffs @ bet_probabilities
    else:
        probabilities, values = bet_probabilities, card_probabilities @ payoffs
    fitted = None if exact else champion.values_for(view.rules)
    error = _error(stage, cards, bets, fitted) if fitted else 0.0
    return probabilities, values, np.full(len(values), error)


def _error(stage: Stages, cards: Ints, bets: Ints, values: FittedValues) -> float:
    """By how much the next fitted values move if solved a round deeper, after some random moves."""
    rng = np.random.default_rng(0)
    copies = stage[np.zeros(_SAMPLES, np.int64)]
    after = copies.played(rng.choice(cards, _SAMPLES), rng.choice(bets, _SAMPLES))
    after = after[after.chips[:, CONTESTER] > 0]
    changes = values_of(after, values.sweep) - backed_up(after, values.sweep)
    return float(np.sqrt(np.mean(changes**2)))
