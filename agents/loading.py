"""Finds an agent by its name, its run folder or its place in the user's code."""

import os
import re
from typing import Any

from cardhall.agents.agent import Agent
from cardhall.agents.catalog import catalog_of, names
from cardhall.agents.foreign.functions import as_policy
from cardhall.agents.user_code import import_attribute
from cardhall.envs.core.players import name_of
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError, unknown
from cardhall.support.files import user_path

_REFERENCE = re.compile(r"(?P<place>.+):(?P<attribute>[^\W\d][\w.]*)")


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


def _find(game: Game, text: str, may_be_name: bool) -> Any:
    known, name = names(game), text.strip().lower()
    if may_be_name and name in known:
        return catalog_of(game).entries[known[name]].resolve()
    path = user_path(text)
    if text.strip() and os.path.exists(path):  # noqa: PTH110 (Path.exists raises on odd names)
        from cardhall.agents.saved import load_policy

        return load_policy(game, path)
    if reference := _REFERENCE.fullmatch(text.strip()):
        return import_attribute(reference["place"], reference["attribute"])
    if len(path.parts) > 1 or path.suffix or not may_be_name:
        raise InputError(f"no run folder or agent file at {text[:200]!r}")
    raise unknown(f"{game.name} agent", text, sorted(known))
