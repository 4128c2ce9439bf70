"""Big Small advice: the champion's mix, and what each move is worth against the opponent's."""

import numpy as np

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.positions import Turns
from cardhall.agents.big_small.solver.rounds import RoundGames, round_games, solutions
from cardhall.envs.big_small import BIG, View, side_of, stake_of
from cardhall.envs.big_small.moves import FIRST_BET
from cardhall.envs.big_small.rules import settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats


def assess(view: View) -> tuple[Floats, Floats]:
    probabilities, values = np.mean([_assess_one(view[row]) for row in range(len(view))], axis=0)
    return probabilities, values


def _assess_one(view: View) -> tuple[Floats, Floats]:
    turns = Turns.seen_in(view)
    ((_, sweep),) = Champion().sweeps(turns, view.rules)
    game = round_games(turns, sweep)
    _, cards, bets = solutions(game)
    payoffs = _payoffs_to_the_bettor(game)
    card_chances = cards.chances[0, bits.members(game.hands[0])]
    bet_chances = np.bincount(bets.moves[0] - FIRST_BET, bets.chances[0], payoffs.shape[1]).astype(
        float
    )
    if view.contesting[0]:
        return card_chances, -payoffs @ bet_chances
    return bet_chances, card_chances @ payoffs


def _payoffs_to_the_bettor(game: RoundGames) -> Floats:
    """(cards, bets) for the one round in `game`."""
    stack, cards = game.stacks[0], np.array(bits.members(game.hands[0]))
    bets = FIRST_BET + np.arange(2 * stack + 2)
    _, won = settle(cards[:, None], game.dealer, side_of(bets) == BIG, stake_of(bets))
    payoffs: Floats = game.following[game.starts[:, None] + stack + won]
    return payoffs
