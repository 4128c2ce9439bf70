"""The named agents of each game."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from cardhall.agents.agent import uniform
from cardhall.envs.core.registry import Game, find_game
from cardhall.support.errors import InputError

_VERSIONED = re.compile(r"(?P<family>.+)-v(?P<version>\d+)")


@dataclass(frozen=True)
class Entry:
    source: Any  # anything that `load` takes as an object, or "module:attr" to import it late
    description: str

    def resolve(self) -> Any:
        return resolve_name(self.source) if isinstance(self.source, str) else self.source


def _only_random() -> dict[str, Entry]:
    return {"random": Entry(uniform, "Uniform over the legal moves.")}


@dataclass
class Catalog:
    """What the agents' side knows of one game. Every game has `random` and plain features."""

    entries: dict[str, Entry] = field(default_factory=_only_random)
    baselines: tuple[str, ...] = ("random",)  # whom to train and score against by default
    variants: tuple[dict[str, Any], ...] = ({},)  # the rules that self-play mixes, in equal shares
    advisor: str | None = None  # see `advice`
    features: str = "cardhall.agents.features:Features"


_CATALOGS: defaultdict[str, Catalog] = defaultdict(Catalog)


def catalog_of(game: str | Game) -> Catalog:
    return _CATALOGS[find_game(game).name]


def register(game: str | Game, name: str, agent: Any, description: str = "") -> None:
    """Give an agent a name. Names such as `mine-v1` and `mine-v2` make `mine` mean the newest."""
    entry = Entry(agent, description)
    if catalog_of(game).entries.setdefault(name.lower(), entry) != entry:
        raise InputError(f"{find_game(game).name} already has an agent named {name!r}")


def descriptions(game: str | Game) -> dict[str, str]:
    """Every agent of a game under its exact name, with a line on how it plays."""
    return {name: entry.description for name, entry in catalog_of(game).entries.items()}


def names(game: str | Game) -> dict[str, str]:
    """Every name that a game's agents answer to, with the exact name that it stands for."""
    exact = catalog_of(game).entries
    versions = [match for name in exact if (match := _VERSIONED.fullmatch(name))]
    versions.sort(key=lambda match: int(match["version"]))
    return {match["family"]: match.string for match in versions} | {name: name for name in exact}
