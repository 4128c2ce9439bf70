from dataclasses import replace

import numpy as np
import pytest

from cardhall import InputError, agents
from cardhall.agents.features import features_of
from cardhall.agents.network import NetworkPolicy, Shape
from cardhall.agents.saved import save_policy
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs import big2
from cardhall.train import arena
from tests.games import GAMES, ROOT


@pytest.fixture
def file(tmp_path):
    features, rng, weights = features_of(big2.GAME), np.random.default_rng(0), {}
    for name, (inputs, outputs) in Shape(6).layers(features).items():
        weights[f"{name}.weight"] = rng.standard_normal((outputs, inputs), np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    path = tmp_path / "agent.safetensors"
    save_policy(big2.GAME, NetworkPolicy(weights, features), path)
    return path


@pytest.mark.parametrize("game", GAMES, ids=lambda game: game.name)
@pytest.mark.parametrize("kind", ["run", "self-play"])
def test_an_agent_stored_in_format_1_still_plays_well(game, kind):
    stored = ROOT / "tests" / "formats" / f"{game.name}-{kind}-1"
    assert arena.evaluate(game, stored, "random", 400).interval[0] > 0.3


@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_saved_agent_plays_at_any_table_size(file, players):
    assert arena.evaluate("big2", file.parent, "random", 12, players=players).games == 12


@pytest.mark.parametrize(
    ("header", "weights", "cause"),
    [
        ({"format": 4}, {}, "has format 4, and this cardhall reads up to 3"),
        ({"kind": "other"}, {}, "is no cardhall agent"),
        ({"game": "big-small"}, {}, "plays 'big-small', not 'big2'"),
        ({"features_version": 9}, {}, "made for other observations"),
        ({"features_version": [1]}, {}, "made for other observations"),
        ({"rules": "taiwan"}, {}, "its rules are no list"),
        ({"rules": [{"players": 9}]}, {}, "is damaged: players must be"),
        ({"rules": [{"jokers": True}]}, {}, "is damaged: unknown rule"),
        ({}, {"query.bias": np.zeros(2, np.float32)}, "query.bias is not float32 of shape"),
        ({}, {"query.bias": np.full(1, np.nan, np.float32)}, "not finite"),
        ({}, {"guess_1.bias": np.zeros(3, np.float32)}, "'guess_1.bias' belongs to no whole layer"),
        ({}, {"state_1.weight": np.zeros((0, 0), np.float32)}, "missing or too narrow"),
    ],
)
def test_a_file_that_does_not_fit_says_why(file, header, weights, cause):
    saved_weights, saved_header = read_tensors(file, "agent", 3)
    write_tensors(file, saved_weights | weights, saved_header | header)
    with pytest.raises(InputError, match=cause):
        agents.load("big2", file)


@pytest.mark.parametrize("rules", [None, (big2.Rules(2), big2.Rules(preset="taiwan"))])
def test_a_file_keeps_the_rules_learned(file, rules):
    save_policy(big2.GAME, replace(agents.load("big2", file).policy, learned_rules=rules), file)
    assert agents.load("big2", file).policy.learned_rules == rules


@pytest.mark.parametrize("length", [0, 5, 100, -1])
def test_a_cut_off_file_is_reported_as_damaged(file, length):
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(InputError, match="is damaged"):
        agents.load("big2", file)
