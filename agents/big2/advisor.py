"""Big2 advice: the champion plays on from every move, in many guesses at the hidden hands.

Play-outs to the end are slow and noisy, so where it can be trusted the critic finishes the job.
"""

import numpy as np

from cardhall.agents.big2.champion import champion
from cardhall.envs.arrays import Floats, Ints, where_true
from cardhall.envs.big2 import Engine, Rules, View
from cardhall.envs.big2.rules import MAX_TURNS

_MOST_GUESSES, _FEWEST_GUESSES = 200, 2
_PLAY_OUTS, _WHOLE_PLAY_OUTS = 2000, 800
# The critic has seen only good play, so it misjudges a blunder until that has been punished.
_ROUNDS_BEFORE_CRITIC, _ENDGAME_CARDS = 2, 3


def assess(view: View) -> tuple[Floats, Floats]:
    moves, critic_applies = view.legal[0], view.rules == Rules(view.rules.players)
    play_outs = _PLAY_OUTS if critic_applies else _WHOLE_PLAY_OUTS
    guesses = int(np.clip(play_outs // len(moves), _FEWEST_GUESSES, _MOST_GUESSES))
    # Every move meets the same guesses, so that their luck cancels between moves.
    worlds = Engine.imagine(view[np.arange(guesses) % len(view)], seed=0)
    after = worlds.copy(np.tile(np.arange(guesses), len(moves)))
    after.advance(moves.repeat(guesses))
    turns = _ROUNDS_BEFORE_CRITIC * view.rules.players if critic_applies else MAX_TURNS
    values = _played_out(after, turns)[:, view.seat[0]]
    return _probabilities(view, moves), values.reshape(len(moves), guesses).mean(axis=1)


def _probabilities(view: View, moves: Ints) -> Floats:
    actions, scores = champion().scored_actions(view)
    weights = np.exp(scores.reshape(len(view), -1) - scores.max(), dtype=np.float64)
    chances = (weights / weights.sum(axis=1, keepdims=True)).mean(axis=0)
    # Action ids order the five-card sets otherwise than moves do.
    in_order = champion().encoding.to_moves(view[np.zeros(len(moves), np.int64)], actions[0])
    probabilities: Floats = chances[in_order.argsort()]
    return probabilities


def _played_out(games: Engine, turns: int) -> Floats:
    """Payoffs; or the critic's values, at the first choice after `turns` outside an endgame."""
    playing, rng = where_true(~games.done), np.random.default_rng(0)
    while len(playing):
        view = games.view(playing, history=False)
        if turns <= 0:
            going_on = (view.legal.counts == 1) | (view.cards_left.min(axis=1) <= _ENDGAME_CARDS)
            playing, view = playing[going_on], view[going_on]
        games.advance(champion()(view, rng), playing)
        playing, turns = playing[~games.done[playing]], turns - 1
    values, outcome = np.zeros((len(games), games.rules.players)), games.outcome()
    values[outcome.games] = outcome.payoffs
    if len(unfinished := where_true(~games.done)):
        values[unfinished] = champion().values(games, unfinished)
    return values
