"""Stored games pin every fixed baseline, and the observations and action ids along the way.

After a deliberate change, `python -m tests.agents.test_playthroughs` writes them again.
"""

import zlib
from functools import partial

import numpy as np
import pytest
from hypothesis import given

from cardhall import agents
from cardhall.agents.big2.champion import champion_v1
from cardhall.agents.network import NetworkPolicy, score, summarise
from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.big2 import Engine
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


@pytest.mark.parametrize(
    ("game", "name", "games", "checksum"),
    [("big2", "search-v1", 1, "39258977"), ("big-small", "champion-v1", 5, "b7e9f222")],
)
def test_the_first_trained_agents_play_as_they_were_released(game, name, games, checksum):
    engine = find_game(game).engine(games, seed=1)
    seating = np.zeros((games, engine.rules.players), int)
    play_on(engine, [agents.load(game, name, seed=0)], seating, np.arange(games))
    assert f"{zlib.crc32(engine.view().history.astype('<i4')):08x}" == checksum


def test_big2s_first_champion_makes_the_released_choices():
    """By the chosen moves' features, as the processor's rounding picks among those that tie."""
    engine, expert, network = Engine(20, seed=1), agents.load("big2", "expert-v1"), champion_v1()
    checksum = 0
    while len(playing := np.flatnonzero(~engine.done)):
        view = engine.view(playing)
        chosen = view.legal.moves == network(view, None)[view.legal.rows]
        rounded = np.rint(network.read(view).moves[chosen] * 97).astype("<i2")
        checksum = zlib.crc32(rounded.tobytes(), checksum)
        engine.step(expert.choose(view), playing)
    assert f"{checksum:08x}" == "ffdfc8c2"


def released_log_probs(network, view):
    def layer(name, inputs):
        return inputs @ network.weights[f"{name}.weight"].T + network.weights[f"{name}.bias"]

    def for_each_move(rows):
        return rows.repeat(options.counts, axis=0)

    (options, states, moves), relu = network.read(view), partial(np.maximum, 0)
    summary = summarise(layer, relu, np.asfortranarray(states))
    scores = score(layer, relu, summary, np.asfortranarray(moves), for_each_move)
    scores -= for_each_move(np.maximum.reduceat(scores, options.offsets[:-1]))
    return scores - for_each_move(np.log(np.add.reduceat(np.exp(scores), options.offsets[:-1])))


@pytest.mark.parametrize("games", [1, 7, 2048])
def test_big2s_first_champion_rounds_as_it_was_released(games):
    view, network = Engine(games, seed=2).view(), champion_v1()
    parts = [view[start : start + 1024] for start in range(0, games, 1024)]
    released = [released_log_probs(network, part) for part in parts]
    assert np.array_equal(network.scored_options(parts[0])[1], released[0])
    assert (view.legal.counts > 1).all()
    assert np.array_equal(network(view, None), view.legal.best(np.concatenate(released)))


def test_big2s_first_champion_takes_the_first_of_chances_that_round_alike(monkeypatch):
    def rising_by_a_hair(self, inputs):
        return np.arange(len(inputs.moves), dtype=np.float32) * 1e-12

    monkeypatch.setattr(NetworkPolicy, "scores", rising_by_a_hair)
    view = Engine(1, seed=2).view()
    assert len(view.legal.moves) > 1
    assert champion_v1()(view, None) == view.legal.moves[0]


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
