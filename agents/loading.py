"""Finds an agent by its name, its run folder or its place in the user's code."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cardhall.agents.agent import Agent, uniform
from cardhall.agents.foreign.functions import as_policy, attribute_of
from cardhall.agents.foreign.programs import PREFIX, from_program, is_program
from cardhall.agents.user_code import import_reference, is_reference
from cardhall.envs.core.players import name_of
from cardhall.envs.core.registry import Game, find_game, is_imported_again
from cardhall.support.errors import InputError, unknown
from cardhall.support.files import user_path

_VERSIONED = re.compile(r"(?P<family>.+)-v(?P<version>\d+)")
_RANDOM = {"random": (uniform, "Uniform over the legal moves.")}
# By game, what names meant in the two releases that did not store their versions.
FIRST_RELEASE_VERSIONS = {
    "big2": {"champion": 1, "expert": 1, "search": 1},
    "big-small": {"champion": 1, "expert": 1},
}
SECOND_RELEASE_VERSIONS = {
    "big2": {"champion": 2, "expert": 1, "search": 2},
    "big-small": {"champion": 2, "expert": 1},
}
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


def without_version(name: str) -> str:
    return match["family"] if (match := _VERSIONED.fullmatch(name)) else name


def short_names(game: str | Game) -> dict[str, str]:
    """For the newest version of each agent, the name without a version that stands for it."""
    return {exact: name for name, exact in names(game).items() if name != exact}


def newest_versions(game: str | Game) -> dict[str, int]:
    return {name: int(exact.removeprefix(f"{name}-v")) for exact, name in short_names(game).items()}


def pinned(game: str | Game, agent: str, versions: Mapping[str, int]) -> str:
    """What `agent` meant when `versions` were the newest. Any other text stays as it is."""
    family = agent.strip().lower()
    if family not in versions.keys() & short_names(game).values():
        return agent
    if not is_name(game, exact := f"{family}-v{versions[family]}"):
        raise InputError(f"{family} stands for {exact} here, which this cardhall does not have")
    return exact


def load(game: str | Game, agent: Any, seed: int | None = None) -> Agent:
    """An agent for `game`.

    `agent` is a name, a run folder, "module:attr", "file.py:attr" or "run:command"; or the object
    itself: a function of one `Turn`, a policy `(view, rng)`, anything with `choose(view)`, or an
    SB3 model.
    """
    game = find_game(game)
    name = label(agent)
    found = _find(game, agent) if isinstance(agent, str | os.PathLike) else agent
    if isinstance(found, Agent) and found.game not in (None, game.name):
        raise InputError(f"{found.name} plays {found.game}, not {game.name}")
    if isinstance(agent, Agent) and seed is None:
        return agent
    # An `Agent` gives the same play, with random numbers of its own.
    policy = found.policy if type(found) is Agent else as_policy(game, found, name)
    if not (is_name(game, agent) or isinstance(agent, Agent)):
        name = getattr(found, "given_name", None) or attribute_of(policy, "given_name") or name
    return Agent(policy, name, seed, game.name)


def label(agent: Any) -> str:
    """What results call anything that `load` takes."""
    if isinstance(agent, str | os.PathLike):
        return str(os.fspath(agent))
    return str(getattr(agent, "__name__", None) or name_of(agent))


def is_name(game: str | Game, agent: Any) -> bool:
    return isinstance(agent, str) and agent.strip().lower() in names(game)


def saved_path(game: str | Game, agent: Any) -> Path | None:
    """The run folder or agent file, if that is what `load` would take `agent` for."""
    if not isinstance(agent, str | os.PathLike) or is_name(game, agent) or is_program(agent):
        return None
    # Not `Path.exists`, which raises on odd names.
    return user_path(agent) if label(agent).strip() and os.path.exists(user_path(agent)) else None  # noqa: PTH110


def may_be_code(game: str | Game, agent: str) -> bool:
    """Whether loading it could run the user's code, as a name or a saved agent never does."""
    return ":" in agent and not is_name(game, agent) and saved_path(game, agent) is None


def _named(game: Game) -> dict[str, tuple[Any, str]]:
    """Each agent, or a "module:attr" to import it late, with its description."""
    own = {name.lower(): entry for name, entry in game.agents.items()}
    return _RANDOM | own | _REGISTERED[game.name]


def _find(game: Game, agent: str | os.PathLike[str]) -> Any:
    text = label(agent)
    if is_name(game, agent):
        source, _ = _named(game)[names(game)[text.strip().lower()]]
        return resolve_name(source) if isinstance(source, str) else source
    if is_program(agent):
        return from_program(text.lstrip()[len(PREFIX) :])
    if path := saved_path(game, agent):
        from cardhall.agents.saved import load_policy

        return load_policy(game, path)
    if is_reference(text):
        return import_reference(text)
    if len((path := user_path(text)).parts) > 1 or path.suffix or not isinstance(agent, str):
        raise InputError(f"no run folder or agent file at {text[:200]!r}")
    raise unknown(f"{game.name} agent", text, sorted(names(game)))
