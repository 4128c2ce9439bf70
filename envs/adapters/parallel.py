"""The PettingZoo parallel env of any game."""

from collections.abc import Mapping
from typing import Any

import pettingzoo
from gymnasium.spaces import Space

from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.one_game import OneGame
from cardhall.envs.adapters.rendering import Frame
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief

ByAgent = dict[str, Any]


class ParallelEnv(OneGame, pettingzoo.ParallelEnv):  # type: ignore[misc]
    """Every seat observes at every step, and only the action of the seat to move counts.

    The others' masks are all zero. It takes the options of `AECEnv`.
    """

    def __init__(self, game: Game, **options: Any) -> None:
        self._table = table = AECEnv(game, **options)
        self.game, self.encoding, self.engine = game, table.encoding, table.engine
        self.metadata = table.metadata
        self._renderer = table._renderer
        self.possible_agents = table.possible_agents
        self.observation_spaces = table.observation_spaces
        self.action_spaces = table.action_spaces
        self.state_space = table.state_space
        self.agents: list[str] = []

    def observation_space(self, agent: str) -> Space[Any]:
        return self._table.observation_space(agent)

    def action_space(self, agent: str) -> Space[Any]:
        return self._table.action_space(agent)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        self._table.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observations(), self._infos()

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        table = self._table
        if not self.agents:
            raise InputError("no game is running; call reset()")
        if not isinstance(actions, Mapping) or table.agent_selection not in actions:
            wanted = f"a dict with the action of {table.agent_selection}"
            raise IllegalMoveError(f"expected {wanted}, not {brief(actions)}")
        table.step(actions[table.agent_selection])
        if any(table.terminations.values()):
            self.agents = []
        ends = dict(table.terminations), dict(table.truncations)
        return self._observations(), dict(table.rewards), *ends, self._infos()

    def view(self) -> View:
        return self._table.view()

    def render(self) -> Frame:
        return self._table.render()

    def _observations(self) -> ByAgent:
        return {agent: self._table.observe(agent) for agent in self.possible_agents}

    def _infos(self) -> ByAgent:
        """`active_agent` is PettingZoo's name for the seat to move."""
        mover = {"active_agent": self._table.agent_selection} if self.agents else {}
        return {agent: info | mover for agent, info in self._table.infos.items()}
