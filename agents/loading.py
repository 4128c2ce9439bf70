"""Finds an agent by its name, its run folder or its place in the user's code."""

import os
import re
from collections import defaultdict
from pkgutil import resolve_name
from typing import Any

from cardhall.agents.agent import Agent, uniform
from cardhall.agents.foreign.functions import as_policy
from cardhall.agents.user_code import import_reference, is_reference
from cardhall.envs.core.players import name_of
from cardhall.envs.core.registry import Game, find_game, is_imported_again
from cardhall.support.errors import InputError, unknown
from cardhall.support.files import user_path

_VERSIONED = re.compile(r"(?P<family>.+)-v(?P<version>\d+)")
_RANDOM = {"random": (uniform, "Uniform over the legal moves.")}
_REGISTERED: defaultdict[str, dict[str, tuple[Any, str]]] = defaultdict(dict)  # by game


def register(game: str | Game, name: str, agent: Any, description: str = "") -> None:
    """Give an agent a name. Names such as `mine-v1` and `mine-v2` make `mine` mean the newest."""
    game = find_game(game)
    if (first := _named(game).get(name.lower())) is None:
        _REGISTERED[game.name][name.lower()] = agent, description
    elif first != (agent, description) and not is_imported_again(first[0], agent):
        raise InputError(f"{game.name} already has an agent named {name!r}")


def descriptions(game: str | Game) -> dict[str, str]:
    """Every agent of a game under its exact name, with a line on how it plays."""
    return {name: description for name, (_, description) in _named(find_game(game)).items()}


def names(game: str | Game) -> dict[str, str]:
    """Every name that a game's agents answer to, with the exact name that it stands for."""
    exact = _named(find_game(game))
    versions = [match for name in exact if (match := _VERSIONED.fullmatch(name))]
    versions.sort(key=lambda match: int(match["version"]))
    return {match["family"]: match.string for match in versions} | {name: name for name in exact}


def load(game: str | Game, agent: Any, seed: int | None = None) -> Agent:
    """An agent for `game`.

    `agent` is a name, a run folder, "module:attr" or "file.py:attr", or the object itself: a
    function of one `Turn`, a policy `(view, rng)`, anything with `choose(view)`, or an SB3 model.
    """
    game = find_game(game)
    name = label(agent)
    is_text = isinstance(agent, str | os.PathLike)
    found = _find(game, name, may_be_name=isinstance(agent, str)) if is_text else agent
    if isinstance(found, Agent) and found.game not in (None, game.name):
        raise InputError(f"{found.name} plays {found.game}, not {game.name}")
    if isinstance(agent, Agent) and seed is None:
        return agent
    if type(found) is Agent:  # the same play, with random numbers of its own
        return Agent(found.policy, name, seed, game.name)
    return Agent(as_policy(game, found, name), name, seed, game.name)


def label(agent: Any) -> str:
    """What results call anything that `load` takes."""
    if isinstance(agent, str | os.PathLike):
        return str(os.fspath(agent))
    return str(getattr(agent, "__name__", None) or name_of(agent))


def may_be_code(game: str | Game, agent: str) -> bool:
    """Whether loading it could run the user's code, as a name or a saved agent never does."""
    is_name = agent.strip().lower() in names(game)
    return ":" in agent and not is_name and not os.path.exists(user_path(agent))  # noqa: PTH110


def _named(game: Game) -> dict[str, tuple[Any, str]]:
    """Each agent, or a "module:attr" to import it late, with its description."""
    own = {name.lower(): entry for name, entry in game.agents.items()}
    return _RANDOM | own | _REGISTERED[game.name]


def _find(game: Game, text: str, may_be_name: bool) -> Any:
    known, name = names(game), text.strip().lower()
    if may_be_name and name in known:
        source, _ = _named(game)[known[name]]
        return resolve_name(source) if isinstance(source, str) else source
    path = user_path(text)
    if text.strip() and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on odd names)
        from cardhall.agents.saved import load_policy

        return load_policy(game, path)
    if is_reference(text):
        return import_reference(text)
    if len(path.parts) > 1 or path.suffix or not may_be_name:
        raise InputError(f"no run folder or agent file at {text[:200]!r}")
    raise unknown(f"{game.name} agent", text, sorted(known))
