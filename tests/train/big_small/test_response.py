import numpy as np
import pytest

from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.envs.big_small import Engine, Rules
from cardhall.support.errors import InputError
from cardhall.train.arena import evaluate
from cardhall.train.big_small.response import train_response
from cardhall.train.big_small.sampling import careless, visited


def test_even_untrained_it_punishes_an_agent_that_does_not_mix():
    response = train_response("counter", Rules(), minutes=0, samples=2)
    assert evaluate("big-small", response, "counter", 100, workers=1).mean > 0.95


def test_training_raises_its_hopes_against_a_weak_agent_and_leaves_the_champion_alone():
    rules = Rules(rounds=10)
    seen = visited(rules, (careless, careless), 200, np.random.default_rng(0))[2]
    before = shipped_values(rules).sweep(seen, 0)
    untrained = train_response("counter", rules, minutes=0, samples=2)
    for role in (0, 1):  # compiling must not use up the training time
        untrained.targets(seen, role, untrained.opponent)
    response = train_response("counter", rules, minutes=0.05, samples=2)
    contesting, betting = (values.sweep(seen, 0).mean() for values in response.values)
    assert contesting > betting
    np.testing.assert_array_equal(shipped_values(rules).sweep(seen, 0), before)


def test_its_bet_does_not_depend_on_the_face_down_card():
    engine = Engine(11, seed=[0] * 11)
    engine.step(np.arange(11))
    response = train_response("champion", Rules(), minutes=0)
    assert len(set(response(engine.view(), np.random.default_rng(0)))) == 1


def test_rules_without_shipped_values_are_refused():
    with pytest.raises(InputError, match="only in the full game"):
        train_response("random", Rules(dealer_cards=5), minutes=1)
