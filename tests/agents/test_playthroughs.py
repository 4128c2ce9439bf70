"""Stored games pin every fixed baseline, and the observations and action ids along the way.

After a deliberate change, `python -m tests.agents.test_playthroughs` writes them again.
"""

import zlib

import numpy as np
import pytest
from hypothesis import given

from cardhall import agents
from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.core.players import play_on
from cardhall.envs.core.registry import find_game
from tests.games import ROOT, seeds, variants

BASELINES = {
    "big2": ["random", "lowest", "greedy", "expert-v1"],
    "big-small": ["random", "counter", "kelly-v1", "bluffer-v1", "shield-v1", "expert-v1"],
}


def path_of(game):
    return ROOT / "tests" / "playthroughs" / f"{game}.txt"


def playthrough(game, name):
    env, agent = AECEnv(find_game(game)), agents.load(game, name, seed=0)
    env.reset(seed=0)
    yield f"# {name}"
    while not env.last()[2]:
        # Rounding hides the last bits of a logarithm, which differ between processors.
        observation = np.rint(env.last()[0]["observation"] * 100).astype("<i2")
        action = agent.act(env)
        text = env.action_to_text(action)
        yield f"{env.agent_selection} {zlib.crc32(observation):08x} {action} {text}"
        env.step(action)
    engine = env.game.engine(300, seed=1)
    play_on(engine, [agent], np.zeros((300, engine.rules.players), int), np.arange(300))
    yield f"300 more games: {zlib.crc32(engine.view().history.astype('<i4')):08x}"


def text_of(game):
    return "".join(f"{line}\n" for name in BASELINES[game] for line in playthrough(game, name))


@pytest.mark.parametrize("game", BASELINES)
def test_the_baselines_play_their_stored_games(game):
    assert text_of(game) == path_of(game).read_text()


@given(variants, seeds)
def test_every_baseline_plays_legally_under_any_rules(variant, seed):
    game, rules = variant
    players = [agents.load(game, name, seed) for name in BASELINES[game.name]]
    engine = game.engine(60, rules, seed=seed)
    seating = np.random.default_rng(seed).integers(len(players), size=(60, rules.players))
    play_on(engine, players, seating, np.arange(60))
    assert engine.done.all()


if __name__ == "__main__":
    for each in BASELINES:
        path_of(each).write_text(text_of(each))
