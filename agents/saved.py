"""A trained agent on disk."""

from pathlib import Path

import numpy as np

from cardhall.agents.features import features_of
from cardhall.agents.network import NetworkPolicy
from cardhall.agents.tensor_file import read_tensors, write_tensors
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError, brief

AGENT_FILE = "agent.safetensors"
_KIND, _FORMAT = "agent", 1


def save_policy(game: Game, policy: NetworkPolicy, path: Path) -> None:
    header = {
        "kind": _KIND,
        "format": _FORMAT,
        "game": game.name,
        "env_version": game.version,
        "features_version": policy.features.version,
    }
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
    weights, header = read_tensors(path, _KIND, _FORMAT)
    if header.get("game") != game.name:
        raise InputError(f"{path} plays {brief(header.get('game'))}, not {game.name!r}")
    features = features_of(game)
    versions = header.get("env_version"), header.get("features_version")
    if versions != (game.version, features.version):
        raise InputError(f"{path} was made for other observations; upgrade cardhall")
    policy = NetworkPolicy(weights, features)
    _check_weights(path, policy)
    return policy


def _check_weights(path: Path, policy: NetworkPolicy) -> None:
    for layer, (inputs, outputs) in policy.shape.layers(policy.features).items():
        for name, shape in ((f"{layer}.weight", (outputs, inputs)), (f"{layer}.bias", (outputs,))):
            array = policy.weights.get(name)
            if array is None or array.shape != shape or array.dtype != np.float32:
                raise InputError(f"{path} is damaged: {name} is not float32 of shape {shape}")
            if not np.isfinite(array).all():
                raise InputError(f"{path} is damaged: {name} holds numbers that are not finite")
