import subprocess
import sys

import pytest

from cardhall import agents
from cardhall.envs import big2
from cardhall.envs.big2.switches import PRESETS
from cardhall.train import arena
from tests.games import play_randomly

RULES = [{"players": 2}, {"players": 3}, {}, *({"preset": name} for name in PRESETS)]


@pytest.mark.parametrize("name", ["champion-v2", "champion-v3"])
@pytest.mark.parametrize("rules", RULES, ids=str)
def test_it_has_learned_the_rules_and_is_ahead_of_expert(name, rules):
    assert big2.Rules(**rules) in agents.load("big2", name).policy.learned_rules
    assert arena.evaluate("big2", name, "expert", 1200, workers=1, **rules).interval[0] > 0


@pytest.mark.parametrize("preset", PRESETS)
def test_champion_v1_plays_well_under_rules_that_it_never_learned(preset):
    score = arena.evaluate("big2", "champion-v1", "greedy", 600, workers=1, preset=preset)
    assert score.interval[0] > 0


def test_it_chooses_alike_whatever_the_hidden_cards():
    engine = play_randomly(big2.Engine(200, seed=0, preset="taiwan"), 15)
    view, champion = engine.view(~engine.done), agents.load("big2", "champion")
    others = big2.Engine.imagine(view, seed=1).view()
    assert champion.choose(view).tolist() == champion.choose(others).tolist()


def test_it_plays_without_torch():
    program = """
import sys
from cardhall import agents
from cardhall.envs import big2
agents.load("big2", "champion").choose(big2.Engine().view())
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
