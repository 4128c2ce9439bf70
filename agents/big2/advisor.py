"""Big2's `Advisor`: the champion plays on from a move, in guesses at the hidden hands."""

from functools import cache

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.agents.assessment import Advisor, Assessment, champion_of
from cardhall.agents.big2.guessing import guess_deals
from cardhall.agents.big2.seen import as_seen
from cardhall.agents.big2.words import kinds, position
from cardhall.agents.loading import load
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.play_outs import Critic, price_moves
from cardhall.envs.big2 import GAME, Rules, View
from cardhall.envs.core.arrays import Bools, Floats, Ints, where_true
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.seeds import Seeds, next_seeds

# The critic has seen only good play, so it misjudges a blunder until that has been punished. A
# second round would add more noise and cost than it takes off that bias.
_ROUNDS_BEFORE_CRITIC = 1
_ENDGAME_CARDS = 2
_FIRST_GUESSES, _CLOSE_GUESSES = 16, 128
_GUESSES_AT_ONCE = 4096


def assess(view: View, guesses: int, seeds: Ints) -> Assessment:
    probabilities = np.exp(_champion().scored_options(view)[1], dtype=np.float64)
    return _priced(view, view.legal, probabilities, guesses, seeds)


def compare(view: View, played: Ints, closely: bool) -> Assessment:
    """A close look asks no critic: its errors cancel in a sum, but not in one move."""
    legal, log_probs = _champion().scored_options(view)
    own = legal.best(log_probs)
    differs = own != played
    places = [where_true(legal.moves == each[legal.rows])[differs] for each in (played, own)]
    pairs = np.column_stack(places).ravel()
    moves = LegalMoves.from_rows(legal.rows[pairs], legal.moves[pairs], len(view))
    probabilities, seeds = (
        np.exp(log_probs[pairs], dtype=np.float64),
        np.full(len(view), 1 + closely),
    )
    guesses = _CLOSE_GUESSES if closely else _FIRST_GUESSES
    return _priced(view, moves, probabilities, guesses, seeds, to_the_end=closely)


def _priced(
    view: View,
    moves: LegalMoves,
    probabilities: Floats,
    guesses: int,
    seeds: Ints,
    to_the_end: bool = False,
) -> Assessment:
    network = _champion()
    player = Agent(network, seed=0)
    critic = None if to_the_end else critic_of(network, view.rules, _ROUNDS_BEFORE_CRITIC)
    values, errors = np.zeros(len(moves.moves)), np.zeros((len(moves.moves), guesses))
    wanted, step = where_true(moves.counts > 0), max(_GUESSES_AT_ONCE // guesses, 1)
    for start in range(0, len(wanted), step):
        rows = wanted[start : start + step]
        part = slice(moves.offsets[rows[0]], moves.offsets[rows[-1] + 1])
        own = LegalMoves(moves.moves[part], np.append(0, moves.counts[rows].cumsum()))
        deals = guess_deals(network, view[rows], guesses, _seeds_of(view[rows], seeds[rows]))
        prices = price_moves(deals, own, player, critic)
        values[part], errors[part] = prices.values, prices.errors
    return Assessment(moves, probabilities, values, errors, np.zeros(len(view), np.bool_))


def _seeds_of(view: View, seeds: Ints) -> Seeds:
    """A hash of what each seat knows, so that the errors of different positions are independent."""
    mixed = seeds.astype(np.uint64)
    for known in (view.hand, view.unseen, view.turns):
        mixed = next_seeds(mixed) ^ known.astype(np.uint64)
    return next_seeds(mixed)


@cache
def _champion() -> NetworkPolicy:
    network = load(GAME, champion_of(GAME)).policy
    assert isinstance(network, NetworkPolicy)
    return network


def critic_of(network: NetworkPolicy, rules: Rules, rounds: int) -> Critic | None:
    """One that takes over after `rounds`, outside an endgame. None under unlearned rules."""
    if not network.shape.critic or as_seen(rules) not in map(as_seen, network.learned_rules or ()):
        return None
    return Critic(GAME, network, rounds * rules.players, unreliable=_is_endgame)


def _is_endgame(view: View) -> Bools:
    is_endgame: Bools = view.cards_left.min(axis=1) <= _ENDGAME_CARDS
    return is_endgame


ADVISOR = Advisor(assess, compare, kinds, position, is_sampled=True)
