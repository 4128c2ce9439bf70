import numpy as np
import pytest
from hypothesis import given, settings

from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Stages
from cardhall.agents.big_small.solver.search import exact_values
from cardhall.agents.big_small.solver.stage_games import game_values, stage_games
from cardhall.agents.big_small.solver.strategies import (
    Preference,
    best_replies,
    equilibrium,
    legal_moves,
)
from cardhall.envs.big_small import Rules
from cardhall.train.big_small.sampling import visited
from tests.agents.big_small.solver.reference import positions

ROLES = CONTESTER, BETTOR


def given_away(truth, role, mix):
    return abs(game_values(truth) - best_replies(truth, 1 - role, mix)[0])


@pytest.mark.parametrize("role", ROLES)
def test_it_gives_less_away_than_an_equilibrium_of_the_same_estimates(role):
    seen = visited(Rules(), (Champion(1), Champion(1)), 500, np.random.default_rng(0), 0.1)[5]
    stages, _ = seen[seen.chips.max(axis=1) <= 30].stages()
    truth = stage_games(stages, exact_values)
    estimates = stage_games(stages, shipped_values(Rules()).sweep)
    plain, hedged = (
        given_away(truth, role, equilibrium(estimates, role, Preference(doubt=doubt))).mean()
        for doubt in (0.0, 0.005)
    )
    assert hedged < 0.95 * plain


@settings(max_examples=60)
@given(positions(2, most_chips=30) | positions(3, most_chips=12))
def test_with_little_doubt_it_is_a_mix_of_legal_moves_that_gives_little_away(position):
    games = stage_games(Stages.of(position), exact_values)
    for role in ROLES:
        mix = equilibrium(games, role, Preference(doubt=1e-5))
        assert mix.chances.sum(axis=1) == pytest.approx(1)
        assert given_away(games, role, mix).max() < 1e-3
        for stage, (moves, chances) in enumerate(zip(mix.moves, mix.chances, strict=True)):
            assert set(moves[chances > 0]) <= set(legal_moves(games, stage, role))
