from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings

from cardhall.agents.big_small.solver import exact, search
from cardhall.agents.big_small.solver.positions import Positions
from cardhall.envs.big_small import Position
from tests.agents.big_small.solver.reference import positions

SMALL_ENOUGH = (
    positions(1, most_chips=90, spare=4)
    | positions(2, most_chips=90, spare=4)
    | positions(3, most_chips=40, spare=3)
    | positions(4, most_chips=12)
    | positions(5, most_chips=3, spare=1)
)
FOUR_ROUNDS = Position([[0, 4, 7, 10], [0, 3, 5, 9]], [[3, 6], [2, 7]], [300, 150], 0, 4)


@settings(max_examples=150)
@given(SMALL_ENOUGH)
def test_it_skips_nothing_that_solving_every_position_finds(position):
    start = Positions.of(position)
    np.testing.assert_allclose(search.solved_sweep(start), exact.exact_sweep(start), atol=1e-9)


def test_values_do_not_depend_on_what_was_solved_before():
    start, solver = Positions.of(FOUR_ROUNDS), search.Solver()
    at_once = search.Solver()(start)
    for top in (1, 40, 41, 149, 220, 300):
        bit_by_bit = solver(replace(start, chips=np.array([[top, 150]])))
        np.testing.assert_allclose(bit_by_bit, at_once[: top + 1], atol=1e-12)
    assert len(np.unique(at_once)) > 10


def test_a_round_with_more_bets_than_usual_has_the_same_value(monkeypatch):
    start = Positions.of(FOUR_ROUNDS)
    usual = search.Solver()(start)
    monkeypatch.setattr(search, "_USUAL_COLUMNS", 2)
    np.testing.assert_array_equal(search.Solver()(start), usual)


@pytest.mark.parametrize(("kept_bytes", "tables"), [(1000, 2), (10**8, 1)])
def test_a_table_is_kept_unless_it_has_grown_too_large(kept_bytes, tables, monkeypatch):
    monkeypatch.setattr(search, "new_table", made := Mock(wraps=search.new_table))
    solver = search.Solver(kept_bytes)
    for _ in range(2):
        solver(Positions.of(FOUR_ROUNDS))
    assert made.call_count == tables


@pytest.mark.parametrize("rounds", range(1, 9))
def test_every_position_that_the_first_release_solved_is_within_the_limit(rounds):
    rng = np.random.default_rng(rounds)
    contests = np.array([(rounds + 1) // 2, rounds // 2])

    def masks(low, high):
        counts = rng.integers(contests, high - low + 1, (20_000, 2))
        ranks = rng.random((20_000, 2, high - low)).argsort(axis=2)
        return (ranks < counts[..., None]) @ (1 << np.arange(low, high))

    chips = np.exp(rng.uniform(0, 14 - rounds / 3, (20_000, 2))).astype(np.int64)
    batch = Positions(masks(0, 11), masks(1, 10), chips, rounds)
    assert (search.size(batch)[exact.size(batch) <= 2e7] <= search.MAX_SIZE).all()


@pytest.mark.parametrize(("rounds", "chips"), [(6, 300), (7, 40), (8, 10)])
def test_the_limit_covers_the_endgames_that_the_docs_name(rounds, chips):
    contests = (rounds + 1) // 2, rounds // 2
    hands = [[*range(count + 1), 10] for count in contests]
    decks = [range(1, count + 1) for count in contests]
    start = Positions.of(Position(hands, decks, [chips] * 2, 0, rounds))
    assert search.size(start)[0] <= search.MAX_SIZE
