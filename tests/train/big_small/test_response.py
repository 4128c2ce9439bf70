import numpy as np
import pytest

from cardhall.agents import Agent
from cardhall.agents.big_small.solver.positions import CONTESTER, Positions
from cardhall.envs.big_small import Engine, Rules
from cardhall.envs.core.players import AgentError
from cardhall.train.arena import evaluate
from cardhall.train.big_small import correction
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.correction import Correction
from cardhall.train.big_small.opponent import Opponent
from cardhall.train.big_small.response import TrainedResponse
from cardhall.train.big_small.sampling import PAIRS, neighbours

QUICK = Rules(rounds=10)


class FirstOrLast:
    """Its lowest or highest card, and no stake or everything on big."""

    def __init__(self, stated=0.7, played=0.7):
        self.stated, self.played = stated, played

    def mix(self, view):
        legal = view.legal
        moves = legal.moves[np.column_stack([legal.offsets[:-1], legal.offsets[1:] - 1])]
        return moves, np.tile([self.stated, 1 - self.stated], (len(view), 1))

    def __call__(self, view, rng):
        moves, _ = self.mix(view)
        return np.where(rng.random(len(view)) < self.played, moves[:, 0], moves[:, 1])


def trained(agent, rules, rows=40, minutes=None):
    response = TrainedResponse(Opponent(agent, rules, samples=16, seed=0))
    response.train(rows, minutes, np.random.default_rng(0))
    return response


def score(response, agent, games, **options):
    rules = response.opponent.rules
    return evaluate("big-small", Agent(response), agent, games, workers=1, rules=rules, **options)


def test_even_untrained_it_punishes_an_agent_that_does_not_mix():
    assert score(trained("counter", Rules(), minutes=0), "counter", 100).mean > 0.95


def test_training_teaches_it_to_wait_for_a_weak_agents_mistakes():
    before, after = (score(trained("bluffer", QUICK, minutes=m), "bluffer", 600) for m in (0, None))
    assert before.interval[1] < after.interval[0]


def test_with_no_fitted_values_it_comes_close_to_the_exact_response_with_less_variance():
    rules, agent = Rules(dealer_cards=3, chips=2), FirstOrLast()
    response, exact = trained(agent, rules), exploitability(agent, rules).mean
    found = score(response, agent, 2000, reduce_variance=response)
    raw = found.details["raw_payoff"]
    assert exact - 0.05 < found.interval[0] < exact
    assert found.mean == pytest.approx(raw.mean, abs=1.5 * raw.margin)
    assert found.stderr < 0.7 * raw.stderr


def test_an_agent_that_strays_from_its_stated_mix_gets_no_score():
    response = trained(liar := FirstOrLast(played=0.3), QUICK, minutes=0)
    with pytest.raises(AgentError, match="does not follow the mix"):
        score(response, liar, 200, reduce_variance=response)


def test_training_for_a_time_makes_passes_until_it_is_up():
    response, notes = trained("counter", Rules(dealer_cards=2), rows=1), []
    response.train(1, 0.005, np.random.default_rng(0), lambda done, note: notes.append(note))
    assert notes[0] == "pass 1" != notes[-1]


def test_its_bet_does_not_depend_on_the_face_down_card():
    engine = Engine(11, seed=[0] * 11)
    engine.step(np.arange(11))
    response = trained("champion-v1", Rules(), minutes=0)
    assert len(set(response(engine.view(), np.random.default_rng(0)))) == 1


def test_the_gradient_of_a_corrections_loss_is_its_slope(monkeypatch):
    rng, minimize = np.random.default_rng(0), correction.minimize
    slopes = []

    def check(loss, start, *arguments, **options):
        weights, step = start + rng.normal(0, 0.1, len(start)), rng.normal(0, 1e-4, len(start))
        slopes.append((loss(weights + step)[0] - loss(weights - step)[0]) / 2)
        slopes.append(loss(weights)[1] @ step)
        return minimize(loss, start, *arguments, **options)

    monkeypatch.setattr(correction, "minimize", check)
    positions = neighbours(Positions.opening(Rules()), 20, rng)
    values, targets = rng.uniform(-1, 1, (2, len(positions)))
    Correction.none(CONTESTER, rng).fitted(positions, PAIRS, values, targets, iterations=1)
    assert slopes[0] == pytest.approx(slopes[1], rel=0.02)
