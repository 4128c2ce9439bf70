"""Big Small advice: the champion's mix, and what each move is worth against the opponent's."""

import numpy as np

from cardhall.agents.big_small.champion import ChampionV2, recent_games
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Turns
from cardhall.agents.big_small.solver.rounds import RoundGames
from cardhall.envs.big_small import BIG, View, side_of, stake_of
from cardhall.envs.big_small.moves import FIRST_BET
from cardhall.envs.big_small.rules import settle
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats


def assess(view: View) -> tuple[Floats, Floats]:
    probabilities, values = np.mean([_assess_one(view[row]) for row in range(len(view))], axis=0)
    return probabilities, values


def _assess_one(view: View) -> tuple[Floats, Floats]:
    champion, turns = ChampionV2(), Turns.seen_in(view)
    ((_, sweep),) = champion.sweeps(turns, view.rules)
    game = recent_games(turns, sweep)
    payoffs = _payoffs_to_the_bettor(game)
    cards, bets = (champion.mix(turns.view(view.rules, role)) for role in (CONTESTER, BETTOR))
    by_card = np.bincount(cards.moves[0], cards.chances[0], FIRST_BET)
    card_chances = by_card[bits.members(game.hands[0])].astype(float)
    by_bet = np.bincount(bets.moves[0] - FIRST_BET, bets.chances[0], payoffs.shape[1])
    bet_chances = by_bet.astype(float)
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
