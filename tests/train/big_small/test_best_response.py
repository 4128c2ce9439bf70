from dataclasses import astuple
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings

from cardhall.agents import load
from cardhall.agents.big_small.solver import Mix, solve
from cardhall.envs.big_small import Position, Rules
from cardhall.envs.core.players import AgentError
from cardhall.support.errors import InputError
from cardhall.train.big_small.best_response import exploitability
from tests.agents.big_small.solver.reference import ROOMY, engine_at, engine_payoffs, positions

TINY = Rules(dealer_cards=2, chips=1)


class Uniform:
    def __call__(self, view, rng):
        return view.legal.sample(rng)

    def mix(self, view):
        counts = view.legal.counts[:, None]
        places = np.arange(counts.max())
        moves = view.legal.moves[view.legal.offsets[:-1, None] + places % counts]
        return Mix(moves, (places < counts) / counts)


def kelly_picks(position, dealer_card, contesting, moves):
    engine = engine_at(position, dealer_card)
    if not contesting:
        engine.step(engine.view().legal[0][:1])
    return np.equal(moves, load("big-small", "kelly").choose(engine.view()))


def uniform_picks(position, dealer_card, contesting, moves):
    return np.full(len(moves), 1 / len(moves))


@cache
def plain_response(position, picks, responder_contests):
    values = []
    for dealer_card in position.dealer_left[position.contester]:
        cards, bets, payoffs = engine_payoffs(
            position,
            dealer_card,
            lambda after: plain_response(after, picks, not responder_contests),
        )
        if responder_contests:
            values.append((payoffs @ picks(position, dealer_card, False, bets)).max())
        else:
            values.append((picks(position, dealer_card, True, cards) @ payoffs).min())
    return np.mean(values)


@pytest.mark.parametrize(("agent", "picks"), [("kelly", kelly_picks), (Uniform, uniform_picks)])
@settings(max_examples=8)
@given(position=positions(2, most_chips=4) | positions(3, most_chips=2, spare=1))
def test_the_best_response_is_that_of_a_plain_search_in_the_engine(agent, picks, position):
    found = exploitability(agent, ROOMY, position, samples=2)
    assert found.exact
    assert found.contesting_first == pytest.approx(plain_response(position, picks, True))
    assert found.betting_first == pytest.approx(-plain_response(position, picks, False))


@pytest.mark.parametrize(("chips", "value"), [(1, 0.203366), (2, 0.113226)])
def test_the_exact_strategy_cannot_be_exploited(chips, value):
    found = exploitability("champion", Rules(dealer_cards=3, chips=chips))
    assert found.exact
    assert abs(found.mean) < 1e-6
    assert found.contesting_first == pytest.approx(value, abs=1e-6)


def test_a_mix_may_be_stated_as_a_pair_of_arrays_or_on_a_function():
    def play(turn):
        raise AssertionError("an agent that states its mix is not asked for moves")

    play.mix = lambda view: astuple(Uniform().mix(view))
    assert exploitability(play, TINY) == exploitability(Uniform, TINY)


def test_an_agent_that_states_no_chances_is_sampled_and_marked():
    sampled = exploitability("random", TINY, samples=500)
    assert not sampled.exact
    assert sampled.mean == pytest.approx(exploitability(Uniform, TINY).mean, abs=0.03)


def test_an_agent_that_reads_the_history_is_shown_a_fitting_one_and_marked():
    def echo(turn):
        shown = [card for _, card, _ in turn.history[-2::-2]]
        if turn.role == "contester":
            assert sorted(shown + turn.hand) == [0, 1, 2, 3]
        return turn.legal[-1 if turn.history and "big" in turn.history[-1][2] else 0]

    assert not exploitability(echo, TINY, samples=4).exact


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (lambda turn: "big 99", "illegal move 'big 99'"),
        (lambda turn: 1 / 0, "raised ZeroDivisionError"),
        (lambda view, rng: [0.5], "one whole-number move"),
    ],
)
def test_a_faulty_agent_is_named_with_its_fault(agent, message):
    with pytest.raises(AgentError, match=message):
        exploitability(agent, TINY)


def test_the_full_game_is_refused_with_the_limit():
    with pytest.raises(InputError, match="the limit is"):
        exploitability("random", Rules())


def test_a_dealer_card_that_is_already_turned_is_the_only_one_that_counts():
    values = set()
    for card in (1, 9):
        position = Position([[0, 8, 10], [0, 6]], [[1, 9], [5]], [2, 5], 0, 1, dealer_card=card)
        values.add(value := solve(position).value)
        found = exploitability("champion", Rules(), position)
        assert found.contesting_first == pytest.approx(value, abs=1e-6)
    assert len(values) == 2
