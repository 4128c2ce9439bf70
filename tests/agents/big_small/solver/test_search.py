from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings

from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.positions import Positions
from cardhall.envs.big_small import Position
from tests.agents.big_small.solver.reference import backward_induction, positions

SMALL_ENOUGH = (
    positions(1, most_chips=90, spare=4)
    | positions(2, most_chips=90, spare=4)
    | positions(3, most_chips=25, spare=3)
    | positions(4, most_chips=8)
    | positions(5, most_chips=3, spare=1)
)
FOUR_ROUNDS = Position([[0, 4, 7, 10], [0, 3, 5, 9]], [[3, 6], [2, 7]], [300, 150], 0, 4)


@settings(max_examples=150)
@given(SMALL_ENOUGH)
def test_it_skips_nothing_that_solving_every_position_finds(position):
    start = Positions.of(position)
    np.testing.assert_allclose(search.exact_values(start), backward_induction(start), atol=1e-9)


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


@pytest.mark.parametrize(("rounds", "chips"), [(6, 300), (7, 40), (8, 10)])
def test_the_limit_covers_the_endgames_that_the_docs_name(rounds, chips):
    contests = (rounds + 1) // 2, rounds // 2
    hands = [[*range(count + 1), 10] for count in contests]
    decks = [range(1, count + 1) for count in contests]
    start = Positions.of(Position(hands, decks, [chips] * 2, 0, rounds))
    assert search.size(start)[0] <= search.MAX_SIZE
