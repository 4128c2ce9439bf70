import pytest
import torch
from sb3_contrib import MaskablePPO

import cardhall
from cardhall.envs.core.seeds import derive_seed
from cardhall.train import arena
from cardhall.train.callback import ArenaCallback


def learned(callback):
    env = cardhall.sb3_env("big-small", 4, rounds=1)
    model = MaskablePPO("MlpPolicy", env, n_steps=4, batch_size=16, n_epochs=1, seed=0)
    return model.learn(80, callback=callback)


def test_checks_follow_the_envs_rules_and_leave_training_as_it_was():
    checks = ArenaCallback("random", "counter", every=30, games=20)
    checked, plain = learned(checks), learned(None)
    points = checks.curve.points
    assert [point["steps"] for point in points] == [0, 0, 32, 32, 64, 64, 80, 80]
    assert [point["against"] for point in points[:2]] == ["random", "counter"]
    score = arena.evaluate("big-small", checked, "counter", 20, derive_seed(0, "checks"), rounds=1)
    assert points[-1] == {"steps": 80} | score.as_dict()
    assert all(map(torch.equal, checked.policy.parameters(), plain.policy.parameters()))


def test_a_check_needs_an_opponent():
    with pytest.raises(cardhall.InputError, match="at least one agent"):
        ArenaCallback()
