"""Each test runs on the processor, and also on a CUDA device where there is one."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from cardhall import agents
from cardhall.agents.features import features_of
from cardhall.envs import big2
from cardhall.support.errors import InputError
from cardhall.train import self_play
from cardhall.train.arena import evaluate
from cardhall.train.big2.tables import Big2Tables
from cardhall.train.curve import read_curve
from cardhall.train.kernels import Kernels
from cardhall.train.runs.torch_network import Choice
from cardhall.train.self_play.losses import Losses
from tests.train.self_play.learners import learner_and_batch

FEATURES = features_of(big2.GAME, 2)
VARIANTS = [
    big2.Rules(),
    big2.Rules(players=2, pass_locks=True),
    big2.Rules(preset="taiwan", players=3),
    big2.Rules(preset="charlesworth"),
    big2.Rules(preset="hong-kong"),
    big2.Rules(preset="patwa"),
]
GAMES = 24


@pytest.fixture(params=["cpu", *["cuda"] * torch.cuda.is_available()])
def device(request):
    return torch.device(request.param)


def host(tensor):
    return tensor.float().cpu().numpy() if tensor.is_floating_point() else tensor.cpu().numpy()


def play_forced_turns(engine):
    while len(games := np.flatnonzero(~engine.done & (engine.view().legal.counts == 1))):
        engine.advance(engine.view(games).legal.moves, games)


def test_tables_play_and_describe_as_the_engine_and_the_features_do(device):
    tables = Big2Tables(Kernels(device), GAMES, VARIANTS)
    rng = np.random.default_rng(0)
    for index, rules in enumerate(VARIANTS):  # at the same tables, so that nothing may linger
        engine = big2.Engine(GAMES, rules, seed=100 * index)
        tables.variant[:] = index
        tables.deal(100 * index + torch.arange(GAMES, device=device))
        play_forced_turns(engine)
        while len(games := np.flatnonzero(~engine.done)):
            view, recalls = engine.view(games), rng.random(len(games)) < 0.8
            legal, states, moves = FEATURES.of_view(view, recalls)
            assert np.array_equal(np.flatnonzero(host(tables.options)), games)
            assert np.array_equal(host(tables.options)[games], legal.counts)
            assert np.array_equal(host(tables.seat)[games], view.seat)
            asked = (torch.tensor(each, device=device) for each in (games, legal.offsets, recalls))
            described = tables.describe(*asked)
            hidden = FEATURES.hidden(view, FEATURES.secrets(engine, games))
            assert np.array_equal(host(described.legal), legal.moves)
            for found, expected in zip(described, (states, moves, hidden), strict=False):
                np.testing.assert_allclose(host(found), expected, atol=1e-5)
            chosen = np.zeros(GAMES, np.int64)
            chosen[games] = legal.best(rng.random(len(legal.moves)))
            engine.advance(chosen[games], games)
            play_forced_turns(engine)
            tables.advance(torch.tensor(chosen, device=device))
        assert not tables.options.any()
        payoffs = np.pad(engine.outcome().payoffs, ((0, 0), (0, 4 - rules.players)))
        assert np.array_equal(host(tables.payoffs), payoffs)


def test_decoys_are_spread_as_imagined_deals_are(device):
    games, rules = 3000, big2.Rules(players=3)
    tables = Big2Tables(Kernels(device), 1, [rules])
    tables.deal(torch.tensor([5], device=device))
    view = big2.Engine(1, rules, seed=5).view()
    asked = [torch.tensor(each, device=device) for each in ([0], view.legal.offsets, [True])]
    decoys = np.concatenate([host(tables.describe(*asked).decoys) for _ in range(games // 5)])
    views = view[np.zeros(games, np.int64)]
    secrets = FEATURES.secrets(big2.Engine.imagine(views, seed=0), np.arange(games))
    imagined = FEATURES.hidden(views, secrets)
    error = np.sqrt(imagined.var(axis=0) * (1 / len(decoys) + 1 / games))
    assert (abs(decoys.mean(axis=0) - imagined.mean(axis=0)) <= 4.5 * error + 0.005).all()


def test_a_sample_follows_the_chances(device):
    rows = torch.arange(8000, device=device).repeat_interleave(3)
    chances = torch.tensor([0.2, 0.7, 0.1], device=device)
    luck = torch.rand(len(rows), generator=torch.Generator().manual_seed(0)).to(device)
    picks = Choice(chances.log().repeat(8000), rows, 8000).sample(luck)
    assert torch.equal(picks // 3, torch.arange(8000, device=device))
    assert host((picks % 3).bincount()) / 8000 == pytest.approx(host(chances), abs=0.02)


def learning_on(device, **settings):
    settings |= {"critic_width": 24, "features": 2, "play_on_device": True}
    return learner_and_batch(big2.GAME, device=str(device), **settings)


def test_the_learner_sees_the_chances_that_were_played_by(device):
    learner, batch = learning_on(device, games=60, all_rules=True)
    (played,) = learner._play([batch])
    losses = Losses(learner._layers, learner._opponents, played.experience)
    assert 0.2 < len(played.experience.counts) / played.decisions < 0.5
    assert max(losses(each)["divergence"].item() for each in losses.minibatches(200, 0)) < 1e-4


@pytest.mark.parametrize("players", [2, 4])
def test_a_return_starts_with_the_movers_payoff_and_blends_in_the_next_value(device, players):
    rules = {"payment": "winner", "players": players}
    learner, batch = learning_on(device, games=1, keep=1, pool=0, rules=rules)
    whole, short = (
        learner._play([replace(batch, gae_lambda=each)])[0].experience for each in (1, 0)
    )
    payoffs = 20 * host(whole.returns)
    assert payoffs == pytest.approx(payoffs.round(), abs=1e-4)
    assert (np.sort(payoffs) == np.sort(payoffs[-1])).all()
    assert not payoffs[:, players:].any()
    held = host(whole.states[:, :52]).sum(axis=1)
    assert (payoffs[:, 0] >= -held - 1e-4).all()  # a loser pays for no more than it then held
    next_values = host(short.returns[1:, 0] - short.advantages[1:])
    assert (abs(host(short.returns[:-1]) - next_values[:, None]).min(axis=1) < 1e-6).all()
    assert torch.equal(short.returns[-1], whole.returns[-1])


def test_against_the_pool_only_one_seat_learns(device):
    learner, batch = learning_on(device, games=200, past=0, rules={"players": 4})
    alone, pooled = (learner._play([replace(batch, pool=share)])[0] for share in (0, 1))
    assert 0.1 < pooled.decisions / alone.decisions < 0.3
    assert set(host(alone.experience.opponents)) == {0}
    assert set(host(pooled.experience.opponents)) == {batch.opponent_index}


def test_a_run_learns_and_resumes(device, tmp_path):
    settings = {"width": 32, "critic_width": 48, "games": 256, "batch_size": 256, "overlap": True}
    settings |= {"checks": 1, "check_games": 400, "against": ("random",), "threads": 1}
    settings |= {"play_on_device": True, "device": str(device), "steps": 60_000}
    folder = self_play.train(self_play.Settings("big2", **settings), tmp_path / "run")
    assert agents.load("big2", folder).policy.shape.critic_width == 48
    assert evaluate("big2", folder, "random", 600, seed=1, workers=1).mean > 4
    self_play.resume(folder, steps=80_000)
    assert read_curve(folder).points[-1]["steps"] >= 80_000


@pytest.mark.parametrize(("game", "features"), [("big-small", 1), ("big2", 1)])
def test_what_cannot_play_on_a_device_is_refused(game, features, tmp_path):
    settings = self_play.Settings(game, play_on_device=True, features=features)
    with pytest.raises(InputError, match="cannot play on the device"):
        self_play.train(settings, tmp_path / "run")
    assert not (tmp_path / "run").exists()
