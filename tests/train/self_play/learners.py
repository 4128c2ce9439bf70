from contextlib import ExitStack
from dataclasses import replace

import torch

from cardhall.train import self_play
from cardhall.train.self_play.learner import Learner


def learner_and_batch(game, keep=0.5, **settings):
    chosen = {"width": 16, "workers": 1, "threads": 1, "batches": 1, "pool": 0, "device": "cpu"}
    torch.manual_seed(0)
    settings = self_play.Settings(game.name, **chosen | settings).completed()
    learner = Learner(game, settings, ExitStack())
    return learner, replace(learner._batches()[0], keep=keep)
