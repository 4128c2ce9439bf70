"""The agents of a contest, and the copies of them that play."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from cardhall.agents import Agent, load
from cardhall.envs.core.registry import Game
from cardhall.support.errors import whole_number
from cardhall.train.workers import Workers, own_code
from cardhall.train.workers.tasks import opened


@dataclass(frozen=True)
class Entrant:
    agent: Agent
    fresh_copy: bytes | None  # of an agent given by name or path, which is ours to copy
    games_at_once: int | None  # the most that a slow agent wants in one task

    @classmethod
    def of(cls, game: Game, given: Any) -> Self:
        """`given` is anything that `load` takes."""
        agent, fresh_copy = load(game, given, seed=0), None
        if isinstance(given, str | os.PathLike):
            with suppress(Exception):  # whatever the user's object holds may raise anything
                fresh_copy = own_code.dumps(agent)
        return cls(agent, fresh_copy, _games_at_once(agent))

    def fetch(self) -> Agent:
        return fetch(self.fresh_copy or self.agent)


def fetch(source: Agent | bytes) -> Agent:
    agent: Agent = opened(source) if isinstance(source, bytes) else source
    return agent


def packed(entrants: Sequence[Entrant], workers: Workers) -> bytes | None:
    """A list of what `fetch` takes. They travel together, so an object in two roles stays one."""
    dumps = workers.pickler()
    with suppress(Exception):  # as above
        return dumps([dumps(each.fetch()) if each.fresh_copy else each.agent for each in entrants])
    return None


def _games_at_once(agent: Agent) -> int | None:
    # An adapter holds the user's own object or function.
    source = getattr(agent.policy, "player", getattr(agent.policy, "function", agent.policy))
    for holder in (agent.policy, source):
        if (games := getattr(holder, "games_at_once", None)) is not None:
            return whole_number(f"games_at_once of {agent.name}", games, 1, 10**9)
    return None
