from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.look_ahead import searched_games
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Stages
from cardhall.agents.big_small.solver.stage_games import game_values, stage_games
from cardhall.agents.big_small.solver.strategies import Preference, best_replies, equilibrium
from cardhall.envs.big_small import Rules
from cardhall.train.big_small.sampling import visited
from tests.agents.big_small.solver.reference import one_round_ahead, positions

VALUES = shipped_values(Rules(), version=2).sweep


@pytest.fixture(scope="module")
def stages():
    players = Champion(1), Champion(1)
    return visited(Rules(), players, 12, np.random.default_rng(3), 0.1)[9].stages()[0]


def test_it_plays_about_as_well_as_searching_every_payoff(stages):
    every = stage_games(stages, partial(one_round_ahead, values=VALUES))

    def given_away(games):
        cards, bets = (equilibrium(games, role, Preference()) for role in (CONTESTER, BETTOR))
        return np.mean(
            best_replies(every, CONTESTER, bets)[0] - best_replies(every, BETTOR, cards)[0]
        )

    assert given_away(searched_games(stages, VALUES)) < given_away(stage_games(stages, VALUES)) / 5
    np.testing.assert_allclose(
        game_values(searched_games(stages, VALUES)), game_values(every), atol=0.005
    )


def test_a_stage_gets_the_same_payoffs_alone_and_in_a_batch(stages):
    alone = np.concatenate(
        [searched_games(stages[[row]], VALUES).following for row in range(len(stages))]
    )
    np.testing.assert_allclose(searched_games(stages, VALUES).following, alone, atol=1e-5)


@settings(max_examples=40)
@given(positions(3, most_chips=20) | positions(4, most_chips=20))
def test_any_position_gets_payoffs_between_a_loss_and_a_win(position):
    games = searched_games(Stages.of(position), VALUES)
    assert (abs(games.following) <= 1 + 1e-9).all()
    assert (games.following[games.starts] == -1).all()  # with no chips
