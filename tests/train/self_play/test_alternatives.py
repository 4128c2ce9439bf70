from dataclasses import replace

import numpy as np
import pytest
import torch

from cardhall import agents
from cardhall.agents.big2.lookahead import payoffs_after
from cardhall.agents.catalog import catalog_of
from cardhall.envs import big2
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError
from cardhall.train import self_play
from cardhall.train.runs.torch_network import joined
from cardhall.train.self_play.alternatives import chances_to_try, values_after, worths_of
from cardhall.train.self_play.games import play
from cardhall.train.self_play.losses import Losses
from tests.games import GAMES, play_randomly
from tests.train.self_play.learners import learner_and_batch


@pytest.mark.parametrize("rules", [{}, {"players": 3}], ids=str)
def test_a_value_is_the_movers_as_a_search_would_find_it_in_the_true_deal(rules):
    network = agents.load("big2", "champion-v2").policy
    engine = play_randomly(big2.Engine(60, seed=0, **rules), 50)
    games = np.flatnonzero(~engine.done)
    view, deals = engine.view(games), network.features.secrets(engine, games)
    values = values_after(network, engine.copy(games[view.legal.rows]), view.legal.moves, 20)
    expected = payoffs_after(network, view, view.legal, deals[:, None], turns=0, endgames=False)
    assert 20 * values == pytest.approx(expected[:, 0], abs=1e-3)
    assert 0 < np.mean(expected == expected.round()) < 1  # some games end, and some go on


def test_moves_that_are_seldom_tried_pull_as_hard_as_if_all_were():
    chances, values = np.array([0.7, 0.27, 0.02, 0.01]), np.array([1.0, -1, 4, -6])
    rng, times = np.random.default_rng(0), 40_000
    log_chances = np.tile(np.log(chances), times)
    tried = rng.random(4 * times) < chances_to_try(log_chances)
    tried[4 * np.arange(times) + rng.choice(4, times, p=chances)] = True
    options = LegalMoves.from_runs(np.zeros(times, np.int64), np.full(times, 4))
    worths = worths_of(options, log_chances, np.where(tried, np.tile(values, times), np.nan))
    assert worths.reshape(times, 4) @ chances == pytest.approx(0, abs=1e-9)
    assert worths.reshape(times, 4).mean(axis=0) == pytest.approx(
        values - chances @ values, rel=0.12
    )


def test_full_trust_leaves_only_the_pools_games_to_learn_from_their_results():
    _, batch = learner_and_batch(big2.GAME, games=40, keep=1, pool=0.5, past=0, look_ahead=1)
    past = play(batch).experience
    pooled = past.opponents > 0
    assert np.array_equal(past.surprises, pooled * past.advantages)
    assert abs(past.worths[pooled.repeat(past.counts)]).max() < 1e-6
    assert abs(past.worths[~pooled.repeat(past.counts)]).max() > 0.01


def test_the_policy_moves_towards_the_worths():
    learner, batch = learner_and_batch(big2.GAME, games=30, pool=0, look_ahead=1, features=2)
    past = joined([play(batch).experience], torch.device("cpu"))
    past = replace(past, worths=past.moves[:, 0].float())  # the flag of a pass
    losses = Losses(learner._layers, learner._opponents, past)
    (everything,) = losses.minibatches(10**6, seed=0)
    before = losses(everything)["gain"].item()
    for _ in range(60):
        learner._descend(-losses(everything)["gain"], 0.02)
    assert losses(everything)["gain"].item() > 1.5 * before > 0


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_it_needs_a_critic_that_sees_all(game, monkeypatch):
    assert play(learner_and_batch(game, games=8, look_ahead=0.5)[1]).experience.worths.any()
    monkeypatch.setattr(catalog_of(game), "features", "cardhall.agents.features:Features")
    with pytest.raises(InputError, match="critic that sees all"):
        learner_and_batch(game, look_ahead=0.5)


def test_games_on_a_device_do_not_look_ahead():
    with pytest.raises(InputError, match="neither"):
        self_play.Settings("big2", look_ahead=0.5, play_on_device=True).for_new_run()
