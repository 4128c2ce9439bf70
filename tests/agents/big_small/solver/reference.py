"""Slow, plain solutions that skip nothing, and small positions to try them on."""

from functools import cache

import numpy as np
from hypothesis import strategies as st
from scipy.optimize import linprog

from cardhall.agents.big_small.solver.stage_games import backed_up
from cardhall.envs.big_small import Engine, Position, Rules
from cardhall.envs.core import bits

ROOMY = Rules(chips=1000)


def scipy_value(payoffs):
    rows, columns = np.shape(payoffs)
    result = linprog(
        c=[0] * rows + [-1],
        A_ub=np.hstack([-np.transpose(payoffs), np.ones((columns, 1))]),
        b_ub=np.zeros(columns),
        A_eq=[[1] * rows + [0]],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    return -result.fun


def engine_at(position, dealer_card, games=1):
    engine = Engine(games, ROOMY)
    engine.reset(0, {"position": {**vars(position), "dealer_card": dealer_card}})
    return engine


def engine_payoffs(position, dealer_card, value_of):
    """The cards, the bets and the Contester's payoffs, with `value_of` for unfinished games."""
    contester = position.contester
    cards = sorted(position.hands[contester])
    bets = 11 + np.arange(2 * position.chips[1 - contester] + 2)
    engine = engine_at(position, dealer_card, len(cards) * len(bets))
    engine.step(np.repeat(cards, len(bets)))
    outcome = engine.step(np.tile(bets, len(cards)))
    payoffs, view = np.zeros(len(engine)), engine.view()
    payoffs[outcome.games] = outcome.payoffs[:, contester]
    for game in np.flatnonzero(~engine.done):
        decks = view.dealer_left[game] | [1 << view.dealer_card[game], 0]
        hands, decks = (tuple(tuple(bits.members(m)) for m in p) for p in (view.hands[game], decks))
        chips = tuple(view.chips[game].tolist())
        payoffs[game] = -value_of(Position(hands, decks, chips, 0, position.rounds_left - 1))
    return cards, bets, payoffs.reshape(len(cards), -1)


@cache
def engine_value(position):
    deck = position.dealer_left[position.contester]
    return np.mean([scipy_value(engine_payoffs(position, card, engine_value)[2]) for card in deck])


def swept(batch):
    """Each position at every stack of its Contester, from 0 to the present one."""
    return batch.in_sweep(np.arange((batch.chips[:, 0] + 1).sum()))


def one_round_ahead(batch, values):
    """The value function that backs up `values` at every stack."""
    every = swept(batch)
    alive, ahead = every.chips[:, 0] > 0, np.full(len(every), -1.0)
    ahead[alive] = backed_up(every[alive], values)
    return ahead


def backward_induction(batch):
    if batch.rounds_left:
        return one_round_ahead(batch, backward_induction)
    return np.sign(swept(batch).chips @ [1.0, -1.0])


@st.composite
def positions(draw, rounds_left, most_chips, spare=2):
    def cards(low, high, least, most):
        chosen = st.sets(st.integers(low, high), min_size=least, max_size=most)
        return tuple(sorted(draw(chosen)))

    contests = (rounds_left + 1) // 2, rounds_left // 2
    hands = tuple(cards(0, 10, max(count, 1), count + spare) for count in contests)
    decks = tuple(cards(1, 9, count, count + spare // 3) for count in contests)
    chips = tuple(draw(st.integers(1, most_chips)) for _ in range(2))
    seat = draw(st.integers(0, 1))
    order = -1 if seat else 1
    return Position(hands[::order], decks[::order], chips[::order], seat, rounds_left)
