"""The example of a learner runs, and learns."""

import itertools
import runpy
from types import SimpleNamespace

from cardhall.train import arena
from tests.games import ROOT


def test_three_rounds_of_it_beat_random_and_the_untrained_network():
    train = runpy.run_path(str(ROOT / "examples/self_play_ppo.py"))["train"]
    train.__globals__["time"] = SimpleNamespace(process_time=itertools.count().__next__)
    agents = train(seconds=1), train(seconds=4)  # this clock makes a round last a second
    before, after = (arena.evaluate("big2", each, "random", 300, workers=1) for each in agents)
    assert after.interval[0] > max(before.mean, 0)
