import numpy as np
import pytest

from cardhall.agents import network
from cardhall.agents.features import features_of
from cardhall.envs import big2
from cardhall.envs.arrays import join_rows
from cardhall.envs.players import EMPTY_SEAT
from cardhall.train import arena, self_play
from cardhall.train.runs.torch_network import Layers
from cardhall.train.runs.trainer import Trainer
from cardhall.train.self_play.experience import Collector

TINY = {"games": 60, "batch_size": 256, "width": 24, "check_games": 8, "threads": 1}


def test_each_seat_is_credited_with_its_own_payoff():
    features, engine = features_of(big2.GAME), big2.Engine(players=3, seed=0)
    layers = Layers(network.layer_sizes(features, 6) | network.critic_sizes(features, 6))
    collector = Collector(layers, features, big2.Encoding(engine.rules), gae_lambda=1)
    first_seat = engine.seat[0]
    returns = join_rows(collector.play(engine, [], np.full((1, 3), EMPTY_SEAT))).returns * 20
    payoffs = engine.outcome().payoffs[0]
    assert returns[0] == pytest.approx([*np.roll(payoffs, -first_seat), 0], abs=1e-3)
    assert set(returns[:, 0].round()) == set(payoffs)


def test_self_play_learns_big2(tmp_path):
    settings = self_play.Settings(
        "big2", steps=25_000, checks=1, learning_rate=0.005, **TINY | {"games": 200}
    )
    assert (
        arena.evaluate("big2", self_play.train(settings, tmp_path), "lowest", 1000).interval[0] > 0
    )


@pytest.mark.parametrize("damage", [False, True])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(tmp_path, monkeypatch, capsys, damage):
    settings = self_play.Settings("big-small", steps=4000, checks=4, **TINY)
    whole, check, calls = self_play.train(settings, tmp_path / "whole"), Trainer._check, []

    def dies_at_the_fourth_check(trainer):
        calls.append(trainer)
        if len(calls) == 4:
            raise SystemExit
        check(trainer)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(Trainer, "_check", dies_at_the_fourth_check)
        self_play.train(settings, tmp_path / "broken")
    if damage:
        (tmp_path / "broken/checkpoint.safetensors").write_bytes(b"oops")
    resumed = self_play.resume(tmp_path / "broken")
    assert (resumed / "agent.safetensors").read_bytes() == (
        whole / "agent.safetensors"
    ).read_bytes()
    assert ("Carrying on from" in capsys.readouterr().err) == damage
