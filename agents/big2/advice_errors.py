"""How far the values of Big2 advice may be off, as they rest on a sample of the hidden hands."""

import numpy as np

from cardhall.agents.big2.guessing import guess_hands
from cardhall.agents.big2.lookahead import payoffs_after
from cardhall.agents.loading import load
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import GAME, View
from cardhall.envs.core.arrays import Floats

# The advisor's own sample, so that these are the errors of its values.
_PLAY_OUTS, _MOST_GUESSES, _FEWEST_GUESSES = 2000, 200, 2
_ROUNDS_BEFORE_CRITIC = 2


def errors(view: View) -> Floats:
    """(moves, guesses): what each guess adds to the error of each move's value."""
    network, count = load(GAME, "champion").policy, int(view.legal.counts[0])
    assert isinstance(network, NetworkPolicy)
    guesses = int(np.clip(_PLAY_OUTS // count, _FEWEST_GUESSES, _MOST_GUESSES))
    view = view[:guesses]
    guessed = guess_hands(network, view, guesses // len(view), np.random.default_rng(0))
    turns = _ROUNDS_BEFORE_CRITIC * view.rules.players
    payoffs = payoffs_after(network, view, view.legal, guessed.hands, turns)
    payoffs = payoffs.reshape(len(view), count, -1).swapaxes(0, 1).reshape(count, -1)
    weights = guessed.weights.ravel() / len(view)
    parts: Floats = weights * (payoffs - (payoffs @ weights)[:, None])
    return parts
