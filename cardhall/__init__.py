"""Reinforcement-learning environments for Big2 and Big Small. Importing it registers them."""

from cardhall import agents, envs
from cardhall.agents.builtin import register_builtin_agents as _register_builtin_agents
from cardhall.entry_points import register_game, sb3_env
from cardhall.envs import records
from cardhall.envs.core.players import AgentError
from cardhall.envs.core.registry import Game
from cardhall.support.errors import IllegalMoveError, InputError

__version__ = "0.1.0"
__all__ = [
    "AgentError",
    "Game",
    "IllegalMoveError",
    "InputError",
    "agents",
    "envs",
    "records",
    "register_game",
    "sb3_env",
]

register_game(envs.big2.GAME)
register_game(envs.big_small.GAME)
_register_builtin_agents()
