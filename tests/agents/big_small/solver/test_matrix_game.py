import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cardhall.agents.big_small.solver import solve_matrix_game
from tests.agents.big_small.solver.reference import scipy_value

SHAPES = st.tuples(st.integers(1, 11), st.integers(1, 40))
ANY = arrays(float, SHAPES, elements=st.integers(-10_000, 10_000).map(lambda n: n / 100))
DEGENERATE = arrays(float, SHAPES, elements=st.sampled_from([-1, 0, 1]))


def duality_gap(payoffs):
    value, rows, columns = solve_matrix_game(payoffs)
    for mix in (rows, columns):
        assert mix.min() >= 0
        assert mix.sum() == pytest.approx(1)
    return max((payoffs @ columns).max() - value, value - (rows @ payoffs).min())


@settings(max_examples=200)
@given(ANY | DEGENERATE)
def test_the_value_is_scipys_and_both_mixes_guarantee_it(payoffs):
    assert solve_matrix_game(payoffs)[0] == pytest.approx(scipy_value(payoffs), abs=1e-7)
    assert duality_gap(payoffs) < 1e-8


@pytest.mark.parametrize("noise", [0, 1e-14, 1e-12, 1e-10, 1e-9, 1e-8, 1e-6])
def test_rows_and_columns_that_all_but_repeat_are_solved(noise):
    rng = np.random.default_rng(0)
    for _ in range(500):
        small = rng.integers(-2, 3, (4, 5)) / 2
        payoffs = small[rng.integers(4, size=11)][:, rng.integers(5, size=40)]
        assert duality_gap(payoffs + noise * rng.normal(size=payoffs.shape)) < 1e-6


def test_rock_paper_scissors_is_played_evenly():
    value, rows, columns = solve_matrix_game([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
    assert [value, *rows, *columns] == pytest.approx([0] + [1 / 3] * 6)


@pytest.mark.parametrize("payoffs", [[], [1, 2], [[np.nan]], [[1, np.inf]]])
def test_anything_but_a_matrix_of_finite_numbers_is_refused(payoffs):
    with pytest.raises(ValueError, match="finite"):
        solve_matrix_game(payoffs)
