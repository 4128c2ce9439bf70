"""Big2 advice: the champion's chance of each move, and what looking ahead makes of it."""

import numpy as np

from cardhall.agents.big2.champion import champion_v2
from cardhall.agents.big2.guessing import guess_hands
from cardhall.agents.big2.lookahead import payoffs_after
from cardhall.envs.big2 import View
from cardhall.envs.core.arrays import Floats

_PLAY_OUTS = 2000
_FEWEST_GUESSES, _MOST_GUESSES = 2, 200
# The critic has seen only good play, so it misjudges a blunder until that has been punished.
_ROUNDS_BEFORE_CRITIC = 2


def assess(view: View) -> tuple[Floats, Floats, Floats]:
    """Each move's chance, its value, and what each guess adds to the value's error."""
    network, count = champion_v2(), int(view.legal.counts[0])
    chances = np.exp(network.scored_options(view)[1], dtype=np.float64).reshape(len(view), count)
    guesses = int(np.clip(_PLAY_OUTS // count, _FEWEST_GUESSES, _MOST_GUESSES))
    view = view[:guesses]
    guessed = guess_hands(network, view, guesses // len(view), np.random.default_rng(0))
    turns = _ROUNDS_BEFORE_CRITIC * view.rules.players
    payoffs = payoffs_after(network, view, view.legal, guessed.hands, turns)
    payoffs = np.hstack(np.split(payoffs, len(view)))  # (moves, all guesses)
    weights = guessed.weights.ravel().astype(np.float64)
    weights /= weights.sum()
    values = (payoffs @ weights).round(9)  # a sure payoff stays whole
    return chances.mean(axis=0), values, weights * (payoffs - values[:, None])
