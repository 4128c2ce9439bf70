import json
from pathlib import Path

import pytest
from hypothesis import given, settings

from cardhall.agents.big_small.solver import solve
from cardhall.agents.big_small.solver.positions import Positions
from cardhall.envs.big_small import Position, move_text
from cardhall.envs.big_small.position import position_from
from cardhall.support.errors import InputError
from tests.agents.big_small.solver.reference import (
    backward_induction,
    engine_payoffs,
    engine_value,
    positions,
)

CASES = Path(__file__).parents[3] / "cases" / "big_small_values.jsonl"


def opening(dealer_cards, chips, rounds=None):
    hand, deck = range(dealer_cards + 2), range(1, dealer_cards + 1)
    return Position([hand] * 2, [deck] * 2, [chips] * 2, 0, rounds or 2 * dealer_cards)


def test_every_known_value_is_matched():
    for case in map(json.loads, CASES.read_text().splitlines()):
        answer = solve(position_from(case))
        assert answer.exact
        assert answer.value == pytest.approx(case["expect"]["value"], abs=1e-8)


@settings(max_examples=100)
@given(positions(1, most_chips=14, spare=4))
def test_the_last_round_is_worth_what_the_engine_pays(position):
    expected = engine_value(position)
    assert solve(position).value == pytest.approx(expected, abs=1e-9)
    assert backward_induction(Positions.of(position))[-1] == pytest.approx(expected, abs=1e-9)


@settings(max_examples=15)
@given(positions(2, most_chips=4) | positions(3, most_chips=2, spare=1))
def test_both_mixes_guarantee_the_value_in_the_engine(position):
    for each in solve(position).rounds:
        cards, bets, payoffs = engine_payoffs(position, each.dealer_card, engine_value)
        rows = [each.contester.get(str(card), 0) for card in cards]
        columns = [each.bettor.get(move_text(move), 0) for move in bets]
        assert (rows @ payoffs).min() == pytest.approx(each.value, abs=1e-6)
        assert (payoffs @ columns).max() == pytest.approx(each.value, abs=1e-6)


def test_a_bet_that_cannot_lose_takes_the_whole_stack():
    position = Position([[6, 7, 9, 10], [0, 3, 6, 10]], [[5, 6], [3, 7]], [30, 21], 0, 4, 5)
    assert solve(position).rounds[0].bettor == {"big 21": 1}


def test_a_turned_dealer_card_is_the_only_one_solved():
    whole = solve(opening(2, 1))
    turned = solve(Position(**vars(opening(2, 1)) | {"dealer_card": 2}))
    assert turned.rounds == whole.rounds[1:]
    assert turned.value == whole.rounds[1].value != whole.value


def test_a_large_position_is_refused_with_the_limit():
    with pytest.raises(InputError, match=r"too large .* the limit is"):
        solve(opening(9, 10))


@pytest.mark.parametrize("rounds", [18, 10])
def test_an_estimate_is_marked_and_follows_the_chips(rounds):
    level = solve(opening(9, 10, rounds), estimate=True)
    ahead = solve(Position(**vars(opening(9, 10, rounds)) | {"chips": [30, 10]}), estimate=True)
    assert not level.exact
    assert abs(level.value) < 0.1 < ahead.value


def test_no_estimate_is_made_for_cards_that_no_shipped_game_has():
    with pytest.raises(InputError, match="an estimate needs"):
        solve(opening(7, 10, rounds=12), estimate=True)


def test_an_answer_shows_as_a_table():
    table = solve(Position([[0, 8, 10], [0, 6]], [[4], []], [2, 4], 0, 1)).table()
    assert [list(row.values()) for row in table.rows] == [
        ["4", "10 (66.7%), 0 (33.3%)", "big 4 (66.7%), small 0 (33.3%)", "+0.333"]
    ]
    assert "+0.333333 to the Contester (exact)" in table.note
