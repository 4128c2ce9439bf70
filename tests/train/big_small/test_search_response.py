import numpy as np
import pytest

from benchmarks.big_small_endgames import expected_values
from cardhall.agents.big_small.champion import Champion, ChampionV2
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions, Stages
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.big_small.solver.stage_games import stage_games
from cardhall.agents.big_small.solver.strategies import best_replies
from cardhall.envs.big_small import Engine, Position, Rules
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.search_response import SearchResponse


def test_it_finds_most_of_what_the_exact_response_does_in_an_endgame():
    position = Position([[0, 3, 8, 9], [0, 5, 6, 10]], [[2, 7], [2, 5]], [6, 6], 0, 4)
    response, start = SearchResponse(Champion(0), Rules()), Positions.of(position)
    first, second = (expected_values(response, role, start)[0] for role in (CONTESTER, BETTOR))
    exact = exploitability(Champion(0), Rules(), position).mean
    assert 0 < 0.7 * exact < (first - second) / 2 <= exact + 1e-9


@pytest.mark.parametrize("role", [CONTESTER, BETTOR])
def test_it_finds_the_errors_of_a_round_that_the_second_champion_does_not_solve(role):
    hands, decks = [[0, 2, 4, 6, 8, 10], [0, 3, 5, 8, 10]], [[1, 3, 6, 9], [2, 5, 7]]
    stages = Stages.of(Position(hands, decks, [6, 6], 0, 7))
    response, truth = SearchResponse(ChampionV2(), Rules()), stage_games(stages, exact_values)
    mix = response.opponent.mix_in(stages, 1 - role)
    rows, columns = mix.chances.nonzero()
    moves = response.replies(stages, role, mix)[rows], mix.moves[rows, columns]
    after = stages[rows].played(moves[role], moves[1 - role])
    values = [exact_values(after[row : row + 1])[-1] for row in range(len(after))]
    found = -np.bincount(rows, mix.chances[rows, columns] * values)
    assert found == pytest.approx(best_replies(truth, role, mix)[0], abs=2e-3)


def test_its_bet_does_not_depend_on_the_face_down_card():
    engine = Engine(3, seed=[0] * 3)
    engine.step([0, 5, 10])
    response = SearchResponse("expert", Rules())
    stated = SearchResponse(ChampionV2(), Rules())
    rng, view = np.random.default_rng(0), engine.view()
    assert len(set(stated(view, rng))) == 1
    assert all(move in view.legal[0] for move in response(view, rng))
