"""What moves are worth: a network plays on from each, in many guesses at the hidden hands."""

import numpy as np

from cardhall.agents.big2.seen import as_seen
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.big2 import GAME, Engine, Rules, View
from cardhall.envs.core.arrays import Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves

_ROWS_AT_ONCE = 4096
_ENDGAME_CARDS = 2


def payoffs_after(
    network: NetworkPolicy, view: View, moves: LegalMoves, hands: Ints, turns: float = np.inf
) -> Floats:
    """(moves, guesses): the mover's payoff. All of a game's moves meet the same `hands`.

    After `turns`, the critic takes over from the play-out, as `still_open` says.
    """
    games, seats = after_moves(view, moves, hands)
    playing, rng = where_true(~games.done), np.random.default_rng(0)
    while len(playing):
        playing, seen = still_open(network, games, playing, turns)
        games.advance(network(seen, rng), playing)
        playing, turns = playing[~games.done[playing]], turns - 1
    payoffs: Floats = expected_payoffs(network, games)[np.arange(len(games)), seats]
    return payoffs.reshape(len(moves.moves), hands.shape[1])


def after_moves(view: View, moves: LegalMoves, hands: Ints) -> tuple[Engine, Ints]:
    """A game for each move and each guess at `hands`, and the seat that made the move."""
    guesses, rows = hands.shape[1], moves.rows
    seen = view[rows.repeat(guesses)]
    games = Engine.imagine(seen, seed=0, hands=hands[rows].reshape(len(seen), -1))
    games.advance(moves.moves.repeat(guesses))
    return games, seen.seat


def knows_values(network: NetworkPolicy, rules: Rules) -> bool:
    return network.shape.critic and as_seen(rules) in map(as_seen, network.learned_rules or ())


def still_open(
    network: NetworkPolicy, games: Engine, playing: Ints, turns: float
) -> tuple[Ints, View]:
    """Those of `playing` that must go on with so many `turns` to go, and their view.

    The critic takes over only at a choice outside an endgame, under rules that it has learned.
    """
    view = games.view(playing)
    if turns > 0 or not knows_values(network, games.rules):
        return playing, view
    going_on = (view.legal.counts == 1) | (view.cards_left.min(axis=1) <= _ENDGAME_CARDS)
    return playing[going_on], view[going_on]


def expected_payoffs(network: NetworkPolicy, games: Engine) -> Floats:
    """(games, seats), from the critic where a game is not over. It sees all the cards."""
    players, outcome, features = games.rules.players, games.outcome(), network.features
    payoffs = np.zeros((len(games), players))
    payoffs[outcome.games] = outcome.payoffs
    unfinished = where_true(~games.done)
    for start in range(0, len(unfinished), _ROWS_AT_ONCE):
        own = unfinished[start : start + _ROWS_AT_ONCE]
        view = games.view(own, history=False)
        hidden = features.hidden(view, features.secrets(games, own))
        values = network.values(features.states(view), hidden)[:, :players]
        seats = (view.seat[:, None] + np.arange(players)) % players
        payoffs[own[:, None], seats] = values * features.reward_scale(GAME, games.rules)
    return payoffs
