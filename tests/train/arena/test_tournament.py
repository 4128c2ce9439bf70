import itertools

import numpy as np
import pytest

from cardhall import AgentError, InputError, agents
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


def late_failure(view, rng):
    late_failure.calls += 1
    assert late_failure.calls < 8
    return view.legal.sample(rng)


@pytest.mark.parametrize(
    ("failing", "reason"),
    [
        (late_failure, "raised AssertionError"),
        (lambda turn: "banana", "illegal move"),
        (agents.from_text(lambda prompt: "banana"), "a fallback was playing"),
        (agents.from_text(lambda prompt: 1 / 0), "ZeroDivisionError"),
        ("run:false", "exited with code 1"),
        ("run:cat", "a fallback was playing"),
    ],
)
def test_the_table_is_as_if_a_failing_entrant_had_never_entered(tmp_path, failing, reason):
    late_failure.calls = 0
    field, match = ["random", "kelly", "bluffer"], {"games": 40, "rounds": 2, "workers": 1}
    entrants = [*field[:2], failing, field[2]]
    result = arena.tournament("big-small", entrants, deals=tmp_path / "d.csv", **match)
    without = arena.tournament("big-small", field, **match)
    assert [each.as_dict() for each in result.scores] == [e.as_dict() for e in without.scores]
    for name, rating in without.ratings.items():
        assert result.ratings[name].interval == pytest.approx(rating.interval)
    assert len(result.withdrawn) == 1
    assert all(reason in str(each) for each in (result, result.table(), result.as_dict()))
    assert len((tmp_path / "d.csv").read_text().splitlines()) == 1 + 6 * 40


def test_a_withdrawal_outlasts_a_stop():
    def interrupted(view, rng):
        if next(calls) == 12:
            raise KeyboardInterrupt
        return view.legal.sample(rng)

    def match(**options):
        field = [lambda turn: 1 / 0, "kelly", "random", interrupted]
        return arena.tournament("big-small", field, 1100, rounds=2, workers=1, **options)

    calls = itertools.count()
    with pytest.raises(KeyboardInterrupt):
        match()
    assert match(resume=True) == match()


def test_a_tournament_stops_when_fewer_than_two_would_be_left():
    with pytest.raises(AgentError, match="ZeroDivisionError"):
        arena.tournament("big2", ["lowest", lambda turn: 1 / 0], 8)
