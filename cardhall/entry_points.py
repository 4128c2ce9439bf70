"""Makes envs from names: the one place where opponents' names become agents."""

from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo

from cardhall import agents
from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.learner_seat import pool_of
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.adapters.rendering import render_metadata
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.adapters.single import SingleEnv
from cardhall.envs.adapters.vector import VectorEnv
from cardhall.envs.core.registry import Game, add_game, find_game
from cardhall.support.errors import needs_extra

if TYPE_CHECKING:
    from cardhall.envs.adapters.sb3 import SB3Env


def register_game(game: Game) -> None:
    """Give a game its PettingZoo and Gymnasium ids, a `random` agent, training and the arena."""
    if add_game(game):
        named = {"game": game.name}
        pettingzoo.register("aec", game.aec_id, f"{__name__}:aec_env", kwargs=named)
        pettingzoo.register("parallel", game.aec_id, f"{__name__}:parallel_env", kwargs=named)
        gymnasium.register(
            game.gymnasium_id,
            entry_point=f"{__name__}:single_env",
            vector_entry_point=f"{__name__}:vector_env",
            kwargs=named,
        )


def aec_env(game: str | Game, **options: Any) -> AECEnv:
    return AECEnv(find_game(game), **options)


def parallel_env(game: str | Game, **options: Any) -> ParallelEnv:
    return ParallelEnv(find_game(game), **options)


def single_env(
    game: str | Game, opponents: Any = None, pool: Any = None, **options: Any
) -> SingleEnv:
    return SingleEnv(find_game(game), pool_of(opponents, pool), load=agents.load, **options)


# `gymnasium.make` offers the "_list" render modes only if the entry point itself names its modes.
single_env.metadata = render_metadata()  # type: ignore[attr-defined]


def vector_env(
    game: str | Game, num_envs: int = 1, opponents: Any = None, pool: Any = None, **options: Any
) -> VectorEnv:
    return VectorEnv(
        find_game(game), num_envs, pool_of(opponents, pool), load=agents.load, **options
    )


def self_play_env(game: str | Game, num_envs: int = 1, **options: Any) -> SelfPlayEnv:
    """A batch of games in which the caller plays every seat. See `SelfPlayEnv` for the options."""
    return SelfPlayEnv(find_game(game), num_envs, **options)


def sb3_env(
    game: str | Game, num_envs: int = 1, opponents: Any = None, pool: Any = None, **options: Any
) -> "SB3Env":
    """A Stable-Baselines3 `VecEnv`. It takes the Gymnasium env's options, but `observation`."""
    with needs_extra("train", "an SB3 env"):
        from cardhall.envs.adapters.sb3 import SB3Env

    return SB3Env(find_game(game), num_envs, pool_of(opponents, pool), load=agents.load, **options)
