from contextlib import ExitStack

import torch

from cardhall.train import self_play
from cardhall.train.self_play.learner import Learner


def learner_and_batch(game, **settings):
    chosen = {"width": 16, "workers": 1, "threads": 1, "batches": 1, "pool": 0, "device": "cpu"}
    torch.manual_seed(0)
    settings = self_play.Settings(game.name, **chosen | settings).completed()
    learner = Learner(game, settings, ExitStack())
    return learner, learner._batches()[0]
