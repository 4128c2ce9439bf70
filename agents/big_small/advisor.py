"""Big Small advice: the champion's mix, and what each move is worth against the opponent's."""

from functools import partial

import numpy as np

from cardhall.agents.big_small.champion import ChampionV2
from cardhall.agents.big_small.solver.fitted import FittedValues
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Turns, values_of
from cardhall.agents.big_small.solver.rounds import RoundGames, backed_up, round_games
from cardhall.agents.big_small.solver.search import solved_sweep
from cardhall.envs.big_small import BIG, View, side_of, stake_of
from cardhall.envs.big_small.moves import FIRST_BET
from cardhall.envs.big_small.rules import settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats

_SAMPLES = 32


def assess(view: View) -> tuple[Floats, Floats, Floats]:
    """Each move's chance, its value, and that value's standard error."""
    chances, values, errors = np.mean([_assess_one(view[row]) for row in range(len(view))], axis=0)
    return chances, values, errors


def _assess_one(view: View) -> tuple[Floats, Floats, Floats]:
    champion, turns = ChampionV2(), Turns.seen_in(view)
    ((_, sweep),) = champion.sweeps(turns, view.rules)
    payoffs = _payoffs_to_the_bettor(round_games(turns, sweep))
    cards, bets = (champion.mix(turns.view(view.rules, role)) for role in (CONTESTER, BETTOR))
    by_card = np.bincount(cards.moves[0], cards.chances[0], FIRST_BET)
    card_chances = by_card[bits.members(turns.positions.hands[0, CONTESTER])].astype(float)
    by_bet = np.bincount(bets.moves[0] - FIRST_BET, bets.chances[0], payoffs.shape[1])
    bet_chances = by_bet.astype(float)
    if view.contesting[0]:
        chances, values = card_chances, -payoffs @ bet_chances
    else:
        chances, values = bet_chances, card_chances @ payoffs
    fitted = None if sweep is solved_sweep else champion.values_for(view.rules)
    return chances, values, np.full(len(values), _error(turns, fitted) if fitted else 0.0)


def _error(turn: Turns, values: FittedValues) -> float:
    """By how much the next fitted values move if solved a round deeper, after some random moves."""
    now, rng = turn.positions, np.random.default_rng(0)
    cards = rng.choice(bits.members(now.hands[0, CONTESTER]), _SAMPLES)
    bets = FIRST_BET + rng.integers(2 * now.chips[0, BETTOR] + 2, size=_SAMPLES)
    after = turn[np.zeros(_SAMPLES, np.int64)].played(cards, bets)
    after = after[after.chips[:, CONTESTER] > 0]
    fitted = partial(values.sweep, exact_rounds=0)
    return float(np.sqrt(np.mean((values_of(after, fitted) - backed_up(after, fitted)) ** 2)))


def _payoffs_to_the_bettor(game: RoundGames) -> Floats:
    """(cards, bets) for the one round in `game`."""
    stack, cards = game.stacks[0], np.array(bits.members(game.hands[0]))
    bets = FIRST_BET + np.arange(2 * stack + 2)
    _, won = settle(cards[:, None], game.dealer, side_of(bets) == BIG, stake_of(bets))
    payoffs: Floats = game.following[game.starts[:, None] + stack + won]
    return payoffs
