"""The PettingZoo env of any game."""

from os import PathLike
from typing import Any

import numpy as np
import pettingzoo
from gymnasium.spaces import Box, Space

from cardhall.envs.adapters.actions import moves_of, one_action
from cardhall.envs.adapters.one_game import OneGame
from cardhall.envs.adapters.rendering import Frame, Renderer, render_metadata
from cardhall.envs.core.encoding import ObservationForm, action_space
from cardhall.envs.core.engine import open_tables
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.envs.records import Writer
from cardhall.support.errors import InputError, one_of, unknown


class AECEnv(OneGame, pettingzoo.AECEnv):  # type: ignore[misc]
    """One game, turn by turn. An illegal action raises, unless `illegal="substitute"`."""

    def __init__(
        self,
        game: Game,
        render_mode: str | None = None,
        reveal: bool = False,
        record: str | PathLike[str] | None = None,
        *,
        observation: str = "dict",
        illegal: str = "raise",
        **options: Any,
    ) -> None:
        one_of("illegal", illegal, ["raise", "substitute"])
        form = ObservationForm(observation)
        self._is_flat = observation == "flat"
        self._illegal = illegal
        self.game, self.encoding = game, game.configure(**options)
        self.engine = game.engine(1, self.encoding.rules)
        self._renderer = Renderer(game, self.encoding, render_mode, reveal)
        name = game.aec_id.removeprefix("cardhall/").replace("-v", "_v")
        self.metadata = {**render_metadata(), "name": name, "is_parallelizable": False}
        self.possible_agents = [f"player_{seat}" for seat in range(self.encoding.rules.players)]
        self.observation_spaces = {
            agent: form.space(self.encoding) for agent in self.possible_agents
        }
        self.action_spaces = {agent: action_space(self.encoding) for agent in self.possible_agents}
        layout = self.encoding.layout
        low, high = min(layout.low.min(), 0), max(layout.high.max(), 1)
        self.state_space = Box(low, high, self.state().shape, np.float32)
        self.agents: list[str] = []
        self._stepper = self.encoding.stepper(self.engine)
        self._games = np.arange(1)
        self._started = False
        self._writer = None if record is None else Writer(record)

    def observation_space(self, agent: str) -> Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if not self._started:
            open_tables(self.engine)
        self.engine.reset(seed, options)
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self._skip_agent_selection = None
        self._started = True
        self._next_turn()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise InputError("no game is running; call reset()")
        if self.terminations[self.agent_selection] or self.truncations[self.agent_selection]:
            self._was_dead_step(action)
            return
        actions = np.array([one_action(self.encoding, action)])
        moves = self._stepper.to_moves(self._games, actions)
        if illegal := bool(moves[0] == NO_MOVE):
            moves = moves_of(self._stepper, self._games, actions, self._illegal)[0]
        if self._illegal == "substitute":
            self._inform(self.agent_selection, illegal_action=illegal)
        ended = self.engine.advance(moves)
        self._next_turn()
        if len(ended):
            self._settle()

    def observe(self, agent: str) -> Any:
        self._require_a_game()
        if agent not in self.possible_agents:
            raise unknown("agent", agent, self.possible_agents)
        seat = self.possible_agents.index(agent)
        if self._is_flat:
            return self._stepper.observe(self._games, seat)[0]
        observations, masks = self._stepper.observe_with_masks(self._games, seat)
        return {"observation": observations[0], "action_mask": masks[0]}

    def view(self) -> View:
        self._require_a_game()
        view: View = self.engine.view()
        return view

    def render(self) -> Frame:
        return self._renderer(self.engine, int(self.engine.seat[0]))

    def close(self) -> None:
        """There is nothing to release."""

    def _require_a_game(self) -> None:
        if not self._started:
            raise InputError("no game is running; call reset()")

    def _settle(self) -> None:
        outcome = self.engine.outcome()
        rewards = self.encoding.rewards(outcome)[0].tolist()
        for seat, agent in enumerate(self.possible_agents):
            self.rewards[agent] = self._cumulative_rewards[agent] = rewards[seat]
            self.terminations[agent] = True
            self._inform(agent, **outcome.summary(0, seat))
        if self._writer:
            self._writer.write(self.record())

    def _next_turn(self) -> None:
        self.agent_selection = self.possible_agents[self.engine.seat[0]]
        if self._is_flat:
            mask = self._stepper.masks(self._games)[0]
            for agent in self.agents:
                own = mask if agent == self.agent_selection else np.zeros_like(mask)
                self._inform(agent, action_mask=own)
        if self.render_mode == "human":
            self.render()

    def _inform(self, agent: str, **news: Any) -> None:
        self.infos[agent] = self.infos[agent] | news  # the caller may have kept the last one
