"""Reinforcement-learning environments for Big2 and Big Small. Importing it registers them."""

from pathlib import Path as _Path

# In a checkout, envs, agents and train lie beside this folder, and symlinks bring them in.
if not _Path(__file__).with_name("envs").is_dir():
    __path__.append(str(_Path(__file__).parent.parent))

from cardhall import agents, envs
from cardhall.entry_points import register_game, sb3_env, self_play_env, text_env
from cardhall.envs import records
from cardhall.envs.adapters.collector import Collector
from cardhall.envs.core.players import AgentError
from cardhall.envs.core.registry import Game
from cardhall.support.errors import IllegalMoveError, InputError

__version__ = "0.1.0"
__all__ = [
    "AgentError",
    "Collector",
    "Game",
    "IllegalMoveError",
    "InputError",
    "agents",
    "envs",
    "records",
    "register_game",
    "sb3_env",
    "self_play_env",
    "text_env",
]

register_game(envs.big2.GAME)
register_game(envs.big_small.GAME)
