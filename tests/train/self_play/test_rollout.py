from dataclasses import replace

import numpy as np
import pytest
import torch

from cardhall import agents
from cardhall.agents.big2.features.columns import HIDDEN
from cardhall.agents.play_outs import Critic, play_out
from cardhall.envs import big2, big_small
from cardhall.train.runs.settings import PARTS
from cardhall.train.self_play import rollout
from cardhall.train.self_play.devices import joined
from cardhall.train.self_play.losses import Losses, Minibatch
from cardhall.train.self_play.rollout import play
from tests.games import GAMES
from tests.train.self_play.learners import learner_and_batch


def losses_on(learner, batch, device="cpu"):
    experience = joined([play(batch).experience], torch.device(device))
    return Losses(learner.module.present, learner.module.opponents, experience, torch.float32)


def test_a_return_starts_with_the_movers_payoff_in_units_of_the_scale():
    _, batch = learner_and_batch(big2.GAME, games=50, keep=1, gae_lambda=1, alternatives=0)
    past = play(replace(batch, rules=big2.Rules(payment="winner"))).experience
    payoffs = 20 * past.returns
    assert payoffs == pytest.approx(payoffs.round(), abs=1e-4)
    assert payoffs.sum(axis=1) == pytest.approx(0, abs=1e-4)
    held = torch.from_numpy(past.states).view(torch.bfloat16)[:, :52].sum(dim=1).float().numpy()
    assert (payoffs[:, 0] >= -held - 1e-4).all()  # a loser pays for no more than it then held


def test_the_kept_decisions_stand_for_all_of_them():
    _, batch = learner_and_batch(big2.GAME, games=400, keep=0.3)
    some, every = play(batch).experience, play(replace(batch, keep=1)).experience
    assert len(some.weights) < 0.35 * len(every.weights)
    assert some.weights.sum() == pytest.approx(len(every.weights), rel=0.08)
    size = np.abs(every.advantages).sum()
    weights = some.weights.repeat(some.counts)
    assert np.abs(some.advantages) @ weights == pytest.approx(size, rel=0.05)
    assert len(some.returns) == len(every.returns)  # the critic gets them all


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
def test_an_alternative_has_the_value_of_the_position_that_it_leads_to(game, monkeypatch):
    monkeypatch.setattr(rollout, "_SHARE_EXPLORING", 0)
    monkeypatch.setattr(rollout, "_EXPLOITER", -1)  # `Critic` tells nobody a mix
    learner, _ = learner_and_batch(game, games=6, alternatives=1000)
    for weights in learner.module.present.parameters():
        torch.nn.init.normal_(weights, std=0.1)
    learner.begin()
    batch, seen, targets = learner._batches()[0], [], rollout.targets
    monkeypatch.setattr(rollout, "targets", lambda *all_: seen.append(all_[0]) or targets(*all_))
    games = rollout._Rollout(batch)
    games.play()
    games.experience()
    decisions, first = seen[0], games._steps[0]

    tried = np.flatnonzero(first.is_tried)
    options = batch.policy.read(first.view).options
    rows = options.rows[tried]
    moves = batch.policy.features.to_moves(first.view[rows], options.moves[tried])
    start = game.engine(6, batch.rules, seed=games._env.engine.seeds)
    priced = play_out(start, rows, moves, agents.load(game, "random"), Critic(game, batch.policy))
    found = decisions.alternative_values[np.arange(len(tried)), first.view.seat[rows]]
    assert len(tried) > 20
    assert found * games._scale == pytest.approx(priced, abs=1e-3)


def test_against_a_baseline_only_one_seat_learns():
    alone, pooled = (
        play(learner_and_batch(big2.GAME, games=200, pool=share, rules={"players": 4})[1])
        for share in (0, 1)
    )
    assert 0.1 < pooled.decisions / alone.decisions < 0.3
    assert set(alone.experience.opponents) == {0}
    assert set(pooled.experience.opponents) in ({1}, {2})


def test_one_seat_of_self_play_is_told_the_others_mix_and_none_against_a_baseline():
    def share_told(pool):
        played = play(learner_and_batch(big_small.GAME, games=20, pool=pool)[1])
        return played.experience.states[:, -10:].any(axis=1).mean()

    assert share_told(0) == pytest.approx(0.5, abs=0.05)
    assert share_told(1) == 0


def test_the_batches_of_an_update_share_out_its_games():
    learner, _ = learner_and_batch(big2.GAME, games=103, batches=4, pool=0.1)
    sizes = [(batch.games, batch.opponent is not None) for batch in learner._batches()]
    assert sizes == [(23, False), (23, False), (23, False), (24, False), (10, True)]


def test_the_careless_start_of_a_game_is_not_learned_from(monkeypatch):
    monkeypatch.setattr(rollout, "_SHARE_EXPLORING", 1)
    _, batch = learner_and_batch(big2.GAME, games=40, keep=1, rules={"players": 4})
    played = play(batch)
    states = joined([played.experience], torch.device("cpu")).states
    unseen = states[:, 64:116].float().sum(dim=1) + states[:, :52].float().sum(dim=1)
    assert unseen.max() < 52  # so no game's first lead is among them
    assert len(states) < 0.8 * played.decisions


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("shape", [{"without": PARTS}, {"depth": 3}], ids=str)
def test_torch_sees_the_probabilities_and_values_that_numpy_played_by(game, shape):
    learner, _ = learner_and_batch(game, games=20, **shape)
    for weights in learner.module.present.parameters():  # so that it has opinions
        torch.nn.init.normal_(weights, std=0.15)
    learner.begin()
    losses = losses_on(learner, learner._batches()[0])
    past, minibatches = losses._experience, list(losses.minibatches(50, seed=0))
    assert sorted(torch.cat([each.kept for each in minibatches])) == list(range(len(past.counts)))
    assert sorted(torch.cat([each.valued for each in minibatches])) == list(range(len(past.states)))
    assert max(abs(losses(each)["approx_kl"].item()) for each in minibatches) < 1e-4
    inputs = past.states.float(), past.hidden.float()
    in_torch = learner.module.present.estimate(*inputs).detach().numpy()
    assert learner.export().values(*map(np.asarray, inputs)) == pytest.approx(in_torch, abs=1e-4)


def test_a_critic_by_seat_values_a_seat_alike_wherever_it_sits():
    learner, batch = learner_and_batch(big2.GAME, games=5, depth=2)
    for weights in learner.module.average.parameters():
        torch.nn.init.normal_(weights, std=0.15)
    past, policy = joined([play(batch).experience], torch.device("cpu")), learner.export()
    hidden = past.hidden.float().numpy()
    turned = hidden.copy()
    turned.view(HIDDEN)["seats"] = np.roll(hidden.view(HIDDEN)["seats"], 1, axis=-1)
    values, others = (policy.values(each[:, :0], each) for each in (hidden, turned))
    assert values.std(axis=1).min() > 0.001
    assert others == pytest.approx(np.roll(values, 1, axis=1), abs=1e-5)
    assert values.sum(axis=1) == pytest.approx(0, abs=1e-5)


def test_foresight_teaches_the_layers_that_choose_from_the_valued_moves_alone():
    learner, batch = learner_and_batch(big2.GAME, games=20, alternatives=1)
    losses = losses_on(learner, batch)
    past, minibatch = losses._experience, next(losses.minibatches(1000, 0))
    before = losses(minibatch)["foresight_loss"]
    before.backward()
    assert learner.module.present.move_1.weight.grad.any()
    past.outcomes[~past.is_valued] = 100
    assert losses(minibatch)["foresight_loss"] == before
    past.outcomes[past.is_valued] = 100
    assert losses(minibatch)["foresight_loss"] > 1000


def test_the_magnet_pulls_the_policy_towards_it():
    learner, batch = learner_and_batch(big2.GAME, games=20)
    layers, magnet = learner.module.present, learner.module.average
    experience = joined([play(batch).experience], torch.device("cpu"))
    losses = Losses(layers, learner.module.opponents, experience, torch.float32, magnet)
    minibatch = next(losses.minibatches(1000, 0))
    assert losses(minibatch)["magnet_kl"].item() == pytest.approx(0, abs=1e-6)
    torch.nn.init.normal_(magnet.query.weight, std=1)
    before = losses(minibatch)["magnet_kl"]
    before.backward()
    layers.query.weight.data -= 0.01 * layers.query.weight.grad.sign()
    assert 0 < losses(minibatch)["magnet_kl"] < before


def test_dead_units_are_counted_and_pulled_back():
    learner, batch = learner_and_batch(big2.GAME, games=20, without=["layer_norm"])
    bias = learner.module.present.state_1.bias
    bias.data[:12] = -50
    losses = losses_on(learner, batch)
    found = losses.with_unit_statistics(next(losses.minibatches(1000, 0)))
    assert found["dead_units"] >= 12 / 16
    found["saturation"].backward()
    assert (bias.grad[:12] < 0).all()


def test_a_step_keeps_every_tensor_on_the_chosen_device():
    # Like a GPU, the device "meta" refuses to mix with the CPU.
    learner, batch = learner_and_batch(big2.GAME, games=5)
    minibatch = next(losses_on(learner, batch).minibatches(8, 0))
    learner.module.to("meta")
    losses = losses_on(learner, batch, "meta")
    found = losses.with_unit_statistics(Minibatch(*(each.to("meta") for each in minibatch)))
    assert {each.device.type for each in found.values()} == {"meta"}
