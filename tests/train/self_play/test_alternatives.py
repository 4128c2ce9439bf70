from dataclasses import replace

import numpy as np
import pytest
import torch

from cardhall import agents
from cardhall.agents.play_outs import Critic, play_out
from cardhall.envs import big2
from cardhall.envs.core.legal import LegalMoves
from cardhall.support.errors import InputError
from cardhall.train import self_play
from cardhall.train.runs.torch_network import joined
from cardhall.train.self_play.alternatives import chances_to_try, values_after, worths_of
from cardhall.train.self_play.games import _Table, play
from cardhall.train.self_play.losses import Losses
from tests.games import GAMES, play_randomly
from tests.train.self_play.learners import learner_and_batch


@pytest.mark.parametrize("rules", [{}, {"players": 3}], ids=str)
def test_a_value_is_the_movers_as_a_search_would_find_it_in_the_true_deal(rules):
    network = agents.load("big2", "champion-v2").policy
    engine = play_randomly(big2.Engine(60, seed=0, **rules), 50)
    games = np.flatnonzero(~engine.done)
    view, critic = engine.view(games), Critic(big2.GAME, network)
    values = values_after(network, engine.copy(games[view.legal.rows]), view.legal.moves, 20)
    expected = play_out(
        engine, games[view.legal.rows], view.legal.moves, agents.Agent(network), critic
    )
    assert 20 * values == pytest.approx(expected, abs=1e-3)
    assert 0 < np.mean(expected == expected.round()) < 1  # some games end, and some go on


def test_moves_that_are_seldom_tried_pull_as_hard_as_if_all_were():
    chances, values = np.array([0.7, 0.27, 0.02, 0.01]), np.array([1.0, -1, 4, -6])
    rng, times = np.random.default_rng(0), 40_000
    log_probs = np.tile(np.log(chances), times)
    tried = rng.random(4 * times) < chances_to_try(log_probs)
    tried[4 * np.arange(times) + rng.choice(4, times, p=chances)] = True
    options = LegalMoves.from_runs(np.zeros(times, np.int64), np.full(times, 4))
    worths = worths_of(options, log_probs, np.where(tried, np.tile(values, times), np.nan))
    assert worths.reshape(times, 4) @ chances == pytest.approx(0, abs=1e-9)
    assert worths.reshape(times, 4).mean(axis=0) == pytest.approx(
        values - chances @ values, rel=0.12
    )


def test_only_the_pools_games_learn_from_their_results_in_full():
    _, batch = learner_and_batch(big2.GAME, games=40, keep=1, pool=0.5, past=0, look_ahead=0.25)
    past, short = (play(replace(batch, gae_lambda=each)).experience for each in (0.8, 0))
    pooled, beyond_the_next_value = past.opponents > 0, (past.returns - short.returns)[:, 0]
    expected = np.where(pooled, past.advantages, 0.75 * beyond_the_next_value)
    assert past.surprises == pytest.approx(expected, abs=1e-6)
    assert abs(past.worths[pooled.repeat(past.counts)]).max() < 1e-6
    assert abs(past.worths[~pooled.repeat(past.counts)]).max() > 0.01


def test_a_played_move_is_valued_as_it_would_be_unplayed():
    learner, batch = learner_and_batch(big2.GAME, games=1, keep=1, pool=0, gae_lambda=0)
    table = _Table(batch)
    past = table.experience(table.play())
    engine, found = big2.Engine(1, batch.rules, seed=table._env.engine.seeds), []
    for move in table._env.engine.view().history[0, : table._env.engine.view().turns[0]]:
        if engine.view().legal.counts[0] > 1:
            found.append(values_after(learner.export(), engine.copy(), np.array([move]), 20)[0])
        engine.advance([move])
    assert found == pytest.approx(past.returns[:, 0], abs=1e-5)


def test_the_policy_moves_towards_the_worths():
    learner, batch = learner_and_batch(big2.GAME, games=30, pool=0, look_ahead=1)
    past = joined([play(batch).experience], torch.device("cpu"))
    past = replace(past, worths=past.moves[:, 0].float())  # the flag of a pass
    losses = Losses(learner._layers, learner._opponents, past)
    for minibatch in (each for seed in range(30) for each in losses.minibatches(100, seed)):
        learner._descend(-losses(minibatch)["gain"], 0.02)
    options, log_probs = learner.export().scored_options(
        play_randomly(big2.Engine(50, seed=0), 6).view()
    )
    passes = (options.moves == big2.PASS) & (options.counts[options.rows] > 1)
    assert np.exp(log_probs[passes]).mean() > 0.9


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_it_needs_a_critic_that_sees_all(game, monkeypatch):
    assert play(learner_and_batch(game, games=8, look_ahead=0.5)[1]).experience.worths.any()
    monkeypatch.setitem(vars(game), "features", "cardhall.agents.features:Features")
    with pytest.raises(InputError, match="critic that sees all"):
        learner_and_batch(game, look_ahead=0.5)


def test_it_needs_a_start():
    with pytest.raises(InputError, match="needs a trained critic"):
        self_play.Settings("big2", look_ahead=0.5).for_new_run()
