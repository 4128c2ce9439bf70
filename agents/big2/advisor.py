"""Big2 advice: the champion's policy, and its critic's mean over guesses at the hidden hands."""

import numpy as np

from cardhall.agents.big2.champion import champion
from cardhall.envs.arrays import Floats, Ints, where_true
from cardhall.envs.big2 import Engine, View

_MOST_GUESSES, _FEWEST_GUESSES, _POSITIONS = 256, 8, 6000


def assess(view: View) -> tuple[Floats, Floats]:
    moves = view.legal[0]
    guesses = int(np.clip(_POSITIONS // len(moves), _FEWEST_GUESSES, _MOST_GUESSES))
    # Every move meets the same guesses, so that their luck cancels between moves.
    worlds = Engine.imagine(view[np.arange(guesses) % len(view)], seed=0)
    after = worlds.copy(np.tile(np.arange(guesses), len(moves)))
    after.advance(moves.repeat(guesses))
    values = _values(after)[:, view.seat[0]].reshape(len(moves), guesses).mean(axis=1)
    return _probabilities(view, moves), values


def _probabilities(view: View, moves: Ints) -> Floats:
    actions, scores = champion().scored_actions(view)
    weights = np.exp(scores.reshape(len(view), -1) - scores.max(), dtype=np.float64)
    chances = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    # Action ids order the five-card sets otherwise than moves do.
    in_order = champion().encoding.to_moves(view[np.zeros(len(moves), np.int64)], actions[0])
    probabilities: Floats = chances[in_order.argsort()]
    return probabilities


def _values(games: Engine) -> Floats:
    """The critic knows only turns with a choice, so forced ones are played first."""
    running = where_true(~games.done)
    while len(running):
        legal = games.view(running).legal
        forced = legal.counts == 1
        games.advance(legal.moves[legal.offsets[:-1][forced]], running[forced])
        running = running[forced & ~games.done[running]]
    values, outcome = np.zeros((len(games), games.rules.players)), games.outcome()
    values[outcome.games] = outcome.payoffs
    if len(running := where_true(~games.done)):
        values[running] = champion().values(games, running)
    return values
