"""A trained agent on disk."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cardhall.agents.features import features_of
from cardhall.agents.migration import migrated
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError, brief
from cardhall.support.options import build

AGENT_FILE = "agent.safetensors"
_KIND = "agent"
_FORMAT = 3
_MOST_RULE_SETS = 1000
_RUNNERS = {".js": "node ", ".mjs": "node ", ".jar": "java -jar ", ".rb": "ruby ", ".sh": "sh "}


def save_policy(game: Game, policy: NetworkPolicy, path: Path) -> None:
    header: dict[str, Any] = {
        "kind": _KIND,
        "format": _FORMAT,
        "game": game.name,
        "env_version": game.version,
        "features_version": policy.features.version,
        "layer_norm": policy.layer_norm,
    }
    if policy.learned_rules:
        header["rules"] = [asdict(rules) for rules in policy.learned_rules]
    write_tensors(path, policy.weights, header)


def load_policy(game: Game, path: Path) -> NetworkPolicy:
    """From an agent file, or from the run folder that holds one."""
    if path.is_dir():
        if not (path / AGENT_FILE).is_file():
            raise InputError(f"{path} is no run folder: it has no {AGENT_FILE}")
        path = path / AGENT_FILE
    if path.suffix.lower() == ".py":
        raise InputError(f"say which agent in the file is meant, as in {path}:play")
    if path.suffix.lower() == ".zip":
        raise InputError(
            f"{path} looks like an SB3 model, and opening one can run code. If you trust it, "
            "load it in a file of your own and pass that as file.py:model"
        )
    if _looks_like_a_program(path):
        raise InputError(
            f"{path} is no saved agent. To enter a program, give the command that runs it, "
            f"as in 'run:{_RUNNERS.get(path.suffix.lower(), '')}{os.path.join('.', path)}'"  # noqa: PTH118
        )
    weights, header = read_tensors(path, _KIND, _FORMAT)
    if header.get("game") != game.name:
        raise InputError(f"{path} plays {brief(header.get('game'))}, not {game.name!r}")
    features = features_of(game)
    known = [features.version, *features.older_versions]
    if header.get("env_version") != game.version or header.get("features_version") not in known:
        raise InputError(f"{path} was made for other observations; upgrade cardhall")
    for name, array in weights.items():  # which may be stored in half the bytes
        weights[name] = array.astype(np.float32) if array.dtype == np.float16 else array
    learned = _learned_rules(game, path, header.get("rules"))
    layer_norm = header.get("layer_norm") is True
    policy = NetworkPolicy(migrated(weights, features), features, learned, layer_norm)
    _check_weights(path, policy)
    return policy


def _looks_like_a_program(path: Path) -> bool:
    """A safetensors file has its header's length in 8 bytes, and then the header's JSON."""
    if path.suffix.lower() == ".safetensors" or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(9)[7:] != b"\0{"


def _learned_rules(game: Game, path: Path, stored: object) -> tuple[Any, ...] | None:
    if stored is None:
        return None
    if not isinstance(stored, list) or not 0 < len(stored) <= _MOST_RULE_SETS:
        raise InputError(f"{path} is damaged: its rules are no list of 1 to 1,000 rule sets")
    try:
        return tuple(build(game.engine.rules_type, each, what="rule") for each in stored)
    except InputError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def _check_weights(path: Path, policy: NetworkPolicy) -> None:
    layers = policy.shape.layers(policy.features)
    for layer, (inputs, outputs) in layers.items():
        if not inputs * outputs:
            raise InputError(f"{path} is damaged: {layer}.weight is missing or too narrow")
        for name, shape in ((f"{layer}.weight", (outputs, inputs)), (f"{layer}.bias", (outputs,))):
            array = policy.weights.get(name)
            if array is None or array.shape != shape or array.dtype != np.float32:
                raise InputError(f"{path} is damaged: {name} is not float32 of shape {shape}")
            if not np.isfinite(array).all():
                raise InputError(f"{path} is damaged: {name} holds numbers that are not finite")
    if stray := [name for name in policy.weights if name.rpartition(".")[0] not in layers]:
        raise InputError(f"{path} is damaged: {brief(stray[0])} belongs to no whole layer")
