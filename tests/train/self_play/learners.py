from contextlib import ExitStack

import numpy as np
import torch

from cardhall.envs.core.seeds import derive_seed
from cardhall.train import self_play
from cardhall.train.self_play.learner import Learner


def learner_and_batch(game, **settings):
    settings = self_play.Settings(game.name, width=16, workers=1, batches=1, **settings)
    torch.manual_seed(derive_seed(0, "network"))
    learner = Learner(game, settings.completed(), ExitStack())
    return learner, learner._batches(np.random.default_rng(0))[0]
