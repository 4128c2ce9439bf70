import numpy as np
import pytest

from cardhall import InputError
from cardhall.train import arena

FIELD = ["random", "greedy", "lowest"]


def test_the_cells_are_the_matches_and_the_ratings_their_least_squares_fit():
    result = arena.tournament("big2", FIELD, games=400, seed=3)
    assert result.score("greedy", "random") == arena.evaluate("big2", "greedy", "random", 400, 3)
    design = [[(name == s.agent) - (name == s.against) for name in FIELD] for s in result.scores]
    fitted = np.linalg.lstsq(design, [score.mean for score in result.scores])[0]
    assert [result.ratings[name].mean for name in FIELD] == pytest.approx(fitted)
    assert list(result.ratings) == ["greedy", "lowest", "random"]


def test_a_ratings_standard_error_is_its_spread_over_seeds():
    field = ["random", "kelly", "shield"]
    ratings = [
        arena.tournament("big-small", field, 60, seed, rounds=4).ratings["kelly"]
        for seed in range(60)
    ]
    spread = np.std([rating.mean for rating in ratings], ddof=1)
    assert np.mean([rating.stderr for rating in ratings]) == pytest.approx(spread, rel=0.25)


def test_an_agent_can_enter_twice():
    assert list(arena.tournament("big2", ["lowest", "lowest"], 8).ratings) == [
        "lowest#1",
        "lowest#2",
    ]


def test_a_tournament_needs_two_agents():
    with pytest.raises(InputError, match="2 to 32 agents, not 1"):
        arena.tournament("big2", ["lowest"])
