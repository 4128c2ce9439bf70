from pathlib import Path

import numpy as np
import pytest

from cardhall import agents
from cardhall.agents.mixes import stated_chances
from cardhall.envs.big_small import Engine, Rules
from cardhall.support.errors import InputError
from cardhall.train import arena
from cardhall.train.big_small import lower_bound as module
from cardhall.train.big_small.best_response import exploitability
from cardhall.train.big_small.lower_bound import lower_bound
from cardhall.train.big_small.response import TrainedResponse
from cardhall.train.big_small.search_response import SearchResponse

NETWORK = Path(__file__).parents[2] / "formats" / "big-small-self-play-1"
QUICK = Rules(rounds=10)


@pytest.fixture(autouse=True)
def few_rows(monkeypatch):
    monkeypatch.setattr(module, "_BATCHED", module._Sizes(rows=20, games=200, samples=8))
    monkeypatch.setattr(module, "_ONE_AT_A_TIME", module._Sizes(rows=2, games=20, samples=2))


def test_a_network_gets_the_trained_response_with_the_luck_taken_out_and_a_seed_fixes_it():
    first, again = (lower_bound(NETWORK, QUICK, workers=1) for _ in range(2))
    assert (first.method, first.games, first.mean) == ("trained", 200, again.mean)
    assert first.interval[0] > 0.7
    assert "raw_payoff" in first.details


@pytest.mark.parametrize(
    ("agent", "methods"),
    [
        ("counter", [TrainedResponse]),
        ("champion-v1", [TrainedResponse, SearchResponse]),
        ("champion-v2", [SearchResponse]),
    ],
)
def test_an_agent_that_is_slow_or_near_equilibrium_gets_the_search(agent, methods, monkeypatch):
    scores = {}

    def evaluate(game, response, agent, games, seed, **options):
        games = 4 if isinstance(response.policy, SearchResponse) else games
        scores[type(response.policy)] = arena.evaluate(game, response, agent, games, **options)
        return scores[type(response.policy)]

    monkeypatch.setattr(module, "evaluate", evaluate)
    found = lower_bound(agent, QUICK, workers=1)
    assert list(scores) == methods
    assert found.mean == max(score.mean for score in scores.values())


def test_a_function_of_one_turn_plays_fewer_games():
    found = lower_bound(lambda turn: turn.legal[0], QUICK, workers=1)
    assert (found.games, found.mean) == (20, 1)


def test_a_text_agent_is_not_asked_thousands_of_times_unless_the_games_are_given():
    asked = []
    with pytest.raises(InputError, match="asks it 36 times a game; give --games"):
        lower_bound(agents.from_text(asked.append))
    assert not asked


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "exact"}, "method must be"),
        ({"method": "searching", "minutes": 1}, "does not train"),
        ({"minutes": float("nan")}, "minutes must be"),
        ({"method": "searching", "rules": Rules(dealer_cards=8)}, "trained one takes any rules"),
        ({"games": 0}, "games must be"),
    ],
)
def test_a_slip_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        lower_bound("random", **options)


@pytest.mark.parametrize("chips", [3, 40])
def test_a_network_states_the_mix_that_it_plays(chips):
    network = agents.load("big-small", NETWORK, 0)
    engine = Engine(4000, Rules(chips=chips), seed=[0] * 4000)
    for _ in range(2):
        view = engine.view()
        moves = network.choose(view)
        shares = (moves[:, None] == view.legal[0]).mean(axis=0)
        np.testing.assert_allclose(shares, stated_chances(network, view[:1]), atol=0.025)
        engine.step(moves)


def test_a_networks_exact_response_rests_on_made_up_histories_and_is_marked():
    assert not exploitability(NETWORK, Rules(dealer_cards=2, chips=1)).exact
