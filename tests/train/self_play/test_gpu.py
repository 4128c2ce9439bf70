from contextlib import ExitStack
from dataclasses import replace

import pytest
import torch

from cardhall.envs import big2, big_small
from cardhall.train import arena, self_play
from cardhall.train.self_play import gpu
from cardhall.train.self_play.devices import joined
from cardhall.train.self_play.rollout import play
from tests.train.self_play.learners import learner_and_batch

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA GPU")
TABLES = pytest.mark.parametrize(
    ("game", "pool"), [(big2.GAME, 1), (big2.GAME, 0), (big_small.GAME, 0)]
)


def layers_and_batch(game, pool):
    learner, _ = learner_and_batch(game, games=20, pool=pool)
    learner.module.behaviour_opponents.normal_()
    return learner.module.behaviour, replace(learner._batches()[0], keep=1)


def assert_same_experience(batch, played):
    plain, other = (
        joined([each.experience], torch.device("cpu")) for each in (play(batch), played)
    )
    for name, column in vars(plain).items():
        found = getattr(other, name).float()
        assert torch.allclose(column.float(), found, rtol=0.01, atol=1e-5), name


@TABLES
def test_torch_gives_the_experience_that_numpy_does(game, pool):
    layers, batch = layers_and_batch(game, pool)
    policy = gpu.GpuPolicy.of(layers, torch.float32)
    assert_same_experience(batch, play(replace(batch, policy=policy)))


@needs_cuda
@TABLES
def test_threads_on_a_gpu_give_the_experience_that_numpy_does(game, pool):
    layers, batch = layers_and_batch(game, pool)
    batches = [replace(batch, seed=seed) for seed in range(6)]
    with ExitStack() as stack:
        played = gpu.GpuRollouts(3, stack, layers.cuda(), torch.float32).start(batches)()
    for pair in zip(batches, played, strict=True):
        assert_same_experience(*pair)


@needs_cuda
@pytest.mark.parametrize(("game", "opponent"), [("big2", "lowest"), ("big-small", "random")])
def test_a_run_learns_on_a_gpu_and_resumes_on_the_cpu(game, opponent, tmp_path):
    sizes = {"games": 300, "batch_size": 256, "width": 32, "checks": 1, "check_games": 8}
    run = self_play.train(self_play.Settings(game, steps=150_000, device="cuda", **sizes), tmp_path)
    self_play.resume(run, steps=160_000, device="cpu", workers=1)
    assert arena.evaluate(game, run, opponent, 1200, workers=1).interval[0] > 0
