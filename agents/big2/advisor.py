"""What Big2's moves are worth to a network that plays on from them, and the champion's advice."""

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.agents.big2.champion import champion_v2
from cardhall.agents.big2.guessing import guess_deals
from cardhall.agents.big2.seen import as_seen
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.play_outs import Critic, price_moves
from cardhall.envs.big2 import GAME, Rules, View
from cardhall.envs.core.arrays import Bools, Floats

_PLAY_OUTS = 2000
_FEWEST_GUESSES, _MOST_GUESSES = 2, 200
# The critic has seen only good play, so it misjudges a blunder until that has been punished.
_ROUNDS_BEFORE_CRITIC = 2
_ENDGAME_CARDS = 2


def assess(view: View) -> tuple[Floats, Floats, Floats]:
    """Each move's probability, its value, and what each guess adds to the value's error."""
    network, moves = champion_v2(), view[0].legal
    log_probs = network.scored_options(view)[1].reshape(len(view), -1)
    count = int(np.clip(_PLAY_OUTS // len(moves.moves), _FEWEST_GUESSES, _MOST_GUESSES))
    view = view[:count]
    guesses = guess_deals(network, view, count // len(view), np.random.default_rng(0)).pooled()
    prices = price_moves(guesses, moves, Agent(network), critic_of(network, view.rules))
    return np.exp(log_probs, dtype=np.float64).mean(axis=0), prices.values, prices.errors


def critic_of(network: NetworkPolicy, rules: Rules) -> Critic | None:
    """One that takes over after two rounds, outside an endgame. None under unlearned rules."""
    if not network.shape.critic or as_seen(rules) not in map(as_seen, network.learned_rules or ()):
        return None
    return Critic(GAME, network, _ROUNDS_BEFORE_CRITIC * rules.players, unreliable=_is_endgame)


def _is_endgame(view: View) -> Bools:
    is_endgame: Bools = view.cards_left.min(axis=1) <= _ENDGAME_CARDS
    return is_endgame
