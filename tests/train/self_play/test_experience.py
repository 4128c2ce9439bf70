from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
import torch

from cardhall import agents
from cardhall.envs import big2
from cardhall.train import self_play
from cardhall.train.runs.torch_network import Bfloat16Policy, joined
from cardhall.train.self_play.experience import chances_to_keep
from cardhall.train.self_play.games import play
from cardhall.train.self_play.learner import Learner
from cardhall.train.self_play.losses import Losses, Minibatch
from tests.games import GAMES
from tests.train.self_play.learners import learner_and_batch


def test_a_return_starts_with_the_movers_payoff_in_units_of_the_scale():
    _, batch = learner_and_batch(big2.GAME, games=50, keep=1, pool=0, gae_lambda=1)
    past = play(replace(batch, rules=big2.Rules(payment="winner"))).experience
    payoffs = 20 * past.returns
    assert payoffs == pytest.approx(payoffs.round(), abs=1e-4)
    assert payoffs.sum(axis=1) == pytest.approx(0, abs=1e-4)
    held = torch.from_numpy(past.states).view(torch.bfloat16)[:, :52].sum(dim=1).float().numpy()
    assert (payoffs[:, 0] >= -held - 1e-4).all()  # a loser pays for no more than it then held


def test_surprises_and_unlikely_moves_are_kept_more_often():
    advantages, chances = np.array([0.1, -1, 0.1, 0]), np.array([0.9, 0.9, 0.1, 1])
    plain, surprise, unlikely, dull = keep = chances_to_keep(advantages, np.log(chances), 0.2)
    assert min(surprise, unlikely) > plain > dull > 0
    assert keep.mean() == pytest.approx(0.2)


def test_the_kept_decisions_stand_for_all_of_them():
    _, batch = learner_and_batch(big2.GAME, games=400, keep=0.3)
    some, every = play(batch).experience, play(replace(batch, keep=1)).experience
    assert len(some.weights) < 0.35 * len(every.weights)
    assert some.weights.sum() == pytest.approx(len(every.weights), rel=0.08)
    size = np.abs(every.advantages).sum()
    assert np.abs(some.advantages) @ some.weights == pytest.approx(size, rel=0.05)


def test_against_the_pool_only_one_seat_learns():
    _, batch = learner_and_batch(big2.GAME, games=200, past=0, rules={"players": 4})
    alone, pooled = (play(replace(batch, pool=share)) for share in (0, 1))
    assert 0.1 < pooled.decisions / alone.decisions < 0.3
    assert set(alone.experience.opponents) == {0}
    assert set(pooled.experience.opponents) == {batch.opponent_index}


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_torch_sees_the_chances_that_numpy_played_by(game):
    learner, batch = learner_and_batch(game, games=20, keep=1)
    past = joined([play(batch).experience], torch.device("cpu"))
    losses = Losses(learner._layers, learner._opponents, past)
    minibatches = list(losses.minibatches(50, seed=0))
    assert sorted(torch.cat([each.rows for each in minibatches])) == list(range(len(past.counts)))
    assert max(losses(each)["divergence"].item() for each in minibatches) < 1e-6


def test_bfloat16_changes_the_chances_but_little():
    exact = agents.load("big2", "champion-v2").policy
    rounded = Bfloat16Policy(exact.weights, exact.features)
    inputs = exact.read(big2.Engine(40, seed=0).view())
    chances = [np.exp(each.log_probs(inputs)) for each in (exact, rounded)]
    moved = np.bincount(inputs.options.rows, np.abs(chances[0] - chances[1])) / 2  # by position
    assert 0 < moved.mean() < 0.02
    assert moved.max() < 0.1


def test_a_step_keeps_every_tensor_on_the_chosen_device():
    # Like a GPU, the device "meta" refuses to mix with the CPU.
    _, batch = learner_and_batch(big2.GAME, games=5)
    settings = self_play.Settings("big2", width=16, workers=1, device="meta").completed()
    learner = Learner(big2.GAME, settings, ExitStack())
    past = [play(batch).experience]
    on_cpu, on_meta = (
        Losses(learner._layers, learner._opponents, joined(past, torch.device(name)))
        for name in ("cpu", "meta")
    )
    losses = on_meta(Minibatch(*(each.to("meta") for each in next(on_cpu.minibatches(8, 0)))))
    learner._descend(sum(losses.values()), 0.01)
    assert {state["mean"].device.type for state in learner.optimizer.state.values()} == {"meta"}
