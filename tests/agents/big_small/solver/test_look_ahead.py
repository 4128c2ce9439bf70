from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.look_ahead import LookAhead
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Turns
from cardhall.agents.big_small.solver.replies import best_replies
from cardhall.agents.big_small.solver.rounds import (
    game_values,
    looked_ahead,
    round_games,
    solutions,
)
from cardhall.envs.big_small import Rules
from cardhall.train.big_small.sampling import visited
from tests.agents.big_small.solver.reference import positions


def look_ahead(rounds_left):
    values = shipped_values(Rules(), refitted=True)
    return LookAhead(values.network(rounds_left - 1), values.network(rounds_left - 2))


@pytest.fixture(scope="module")
def turns():
    players = Champion(1), Champion(1)
    return visited(Rules(), players, 12, np.random.default_rng(3), 0.1)[9].turn_each()[0]


def test_it_plays_about_as_well_as_searching_every_payoff(turns):
    search = look_ahead(9)
    every = round_games(turns, partial(looked_ahead, sweep=search.deeper.sweep))

    def given_away(payoffs):
        _, cards, bets = solutions(round_games(turns, payoffs))
        return np.mean(
            best_replies(every, CONTESTER, bets)[0] - best_replies(every, BETTOR, cards)[0]
        )

    assert given_away(search) < given_away(search.network.sweep) / 5
    np.testing.assert_allclose(game_values(search.games(turns)), game_values(every), atol=0.005)


def test_a_turn_gets_the_same_payoffs_alone_and_in_a_batch(turns):
    search = look_ahead(9)
    alone = np.concatenate([search.games(turns[[row]]).following for row in range(len(turns))])
    np.testing.assert_allclose(search.games(turns).following, alone, atol=1e-5)


@settings(max_examples=40)
@given(positions(3, most_chips=20) | positions(4, most_chips=20))
def test_any_position_gets_payoffs_between_a_loss_and_a_win(position):
    games = look_ahead(position.rounds_left).games(Turns.of(position))
    assert (abs(games.following) <= 1 + 1e-9).all()
    assert (games.following[games.starts] == -1).all()  # with no chips
