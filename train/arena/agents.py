"""The agents of a match, and the copies of them that play."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from cardhall.agents import Agent, load
from cardhall.agents.agent import refusals_named
from cardhall.agents.foreign.asking import AskedPolicy
from cardhall.agents.foreign.functions import attribute_of
from cardhall.agents.foreign.programs import ProgramPolicy
from cardhall.agents.foreign.text import TextPolicy
from cardhall.agents.loading import is_name, label, names, saved_path
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.registry import Game
from cardhall.support.errors import InputError, whole_number
from cardhall.support.options import option_names
from cardhall.train.settings_file import saved_settings
from cardhall.train.workers import Workers
from cardhall.train.workers.tasks import dumps, loads


@dataclass(frozen=True)
class ArenaAgent:
    agent: Agent
    label: str  # as the user gave it
    fresh_copy: bytes | None  # of an agent given by name or path, which is ours to copy
    games_at_once: int | None  # the most that a slow agent wants in one task
    saved: Path | None  # its run folder or agent file
    exact_name: str | None  # of a built-in agent, with its version

    @classmethod
    def of(cls, game: Game, given: Any) -> Self:
        """`given` is anything that `load` takes."""
        agent = load(game, given, seed=0)
        fresh_copy = None
        if isinstance(given, str | os.PathLike) and not isinstance(agent.policy, AskedPolicy):
            with suppress(Exception):  # whatever the user's object holds may raise anything
                fresh_copy = dumps(agent)
        if (games := attribute_of(agent.policy, "games_at_once")) is not None:
            games = whole_number(f"games_at_once of {agent.name}", games, 1, 10**9)
        own = {"random", *map(str.lower, game.agents)}
        exact = names(game)[given.strip().lower()] if is_name(game, given) else None
        exact = exact if exact in own else None
        return cls(agent, label(given), fresh_copy, games, saved_path(game, given), exact)

    def with_version(self, game: Game, exact_name: str) -> Self:
        """It keeps its name."""
        other = self.of(game, exact_name)
        agent = Agent(other.agent.policy, self.agent.name, seed=0, game=game.name)
        return replace(other, agent=agent, label=self.label, fresh_copy=dumps(agent))

    @property
    def is_built_in(self) -> bool:
        return self.exact_name is not None

    @property
    def reads_text(self) -> bool:
        return isinstance(self.agent.policy, TextPolicy)

    @property
    def is_own_python(self) -> bool:
        """Whether the user's code makes its moves, in the process that plays the game."""
        return not (self.is_built_in or self.saved or isinstance(self.agent.policy, AskedPolicy))

    def fetch(self) -> Agent:
        return fetch(self.fresh_copy or self.agent)

    def require_playable(self, game: Game, rules: Any) -> None:
        """Tries one move, so that a refusal need not wait for this agent's first game."""
        # Only cardhall's own policies are sure to keep no state, so that an extra move is harmless.
        sources = (source for source, _ in game.agents.values() if isinstance(source, str))
        own = (each.rpartition(".")[0] for each in sources if each.startswith("cardhall."))
        if str(getattr(self.agent.policy, "__module__", "")).startswith(
            (NetworkPolicy.__module__, *own)
        ):
            trial = Agent(self.agent.policy, self.agent.name, seed=0)
            with refusals_named([trial]):
                take_turns(game.engine(1, rules, seed=0), trial, np.arange(1))

    def note_on_rules(self, game: Game, rules: Any) -> str | None:
        """One line, if this is a trained agent that learned under other rules."""
        learned = attribute_of(self.agent.policy, "learned_rules") or self._run_rules(game)
        if not learned or rules in learned:
            return None
        own, here = min((_differences(each, rules) for each in learned), key=lambda x: len(x[0]))
        return f"{self.agent.name} learned under {own}, and plays here under {here}"

    def _run_rules(self, game: Game) -> list[Any]:
        if self.saved is not None:
            folder = self.saved if self.saved.is_dir() else self.saved.parent
            # An agent plays without its run's settings, so they may be missing or damaged.
            with (
                suppress(InputError, OSError, KeyError, TypeError),
                saved_settings(folder) as settings,
            ):
                mixed = game.variants if settings["algo"] == "self-play" else ({},)
                return [game.rules(**each | settings["rules"]) for each in mixed]
        return []


def fetch(source: Agent | bytes) -> Agent:
    agent: Agent = loads(source) if isinstance(source, bytes) else source
    if isinstance(agent.policy, ProgramPolicy):
        return Agent(agent.policy.for_arena(), agent.name, game=agent.game)
    return agent


def packed(agents: Sequence[ArenaAgent], workers: Workers) -> bytes | None:
    """A list of what `fetch` takes. They travel together, so an object in two roles stays one.

    Text agents stay behind, as they play only in this process.
    """
    dumps = workers.pickler()
    with suppress(Exception):  # as above
        sources = [dumps(each.fetch()) if each.fresh_copy else each.agent for each in agents]
        return dumps([None if a.reads_text else s for a, s in zip(agents, sources, strict=True)])
    return None


def distinct(labels: Sequence[str]) -> tuple[str, ...]:
    """Agents that share a name get their place in the list after it."""
    return tuple(
        name if labels.count(name) == 1 else f"{name}#{place}"
        for place, name in enumerate(labels, 1)
    )


def _differences(first: Any, second: Any) -> tuple[str, str]:
    switches = [name for name in option_names(type(first)) if name != "preset"]
    changed = [name for name in switches if getattr(first, name) != getattr(second, name)]
    return (
        " ".join(f"{name}={getattr(first, name)}" for name in changed),
        " ".join(f"{name}={getattr(second, name)}" for name in changed),
    )
