"""Makes envs from names: the one place where opponents' names become agents."""

from functools import partial
from typing import TYPE_CHECKING, Any

import gymnasium
import pettingzoo
from gymnasium.envs.registration import EnvSpec

from cardhall import agents
from cardhall.agents.assessment import assess
from cardhall.agents.foreign.replies import text_of
from cardhall.agents.foreign.text import find_move
from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.learner_seat import pool_of
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.adapters.rendering import render_metadata
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.adapters.single import SingleEnv
from cardhall.envs.adapters.text import TextEnv
from cardhall.envs.adapters.vector import VectorEnv
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.registry import Game, add_game, find_game
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, needs_extra, one_of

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


def text_env(
    game: str | Game, opponents: Any = None, pool: Any = None, *, lost: bool = True, **options: Any
) -> TextEnv:
    """A Gymnasium env whose observations are prompts, and whose actions are replies.

    Where a champion plays these rules, `info["lost"]` prices each reply, unless `lost` is False.
    """
    one_of("lost", lost, [False, True])
    game = find_game(game)
    env = TextEnv(game, pool_of(opponents, pool), _move_in, load=agents.load, **options)
    if lost and _can_be_priced(game, env.engine.view()):
        env.price = partial(_lost, game)
    given = {"game": game, "opponents": opponents, "pool": pool, "lost": lost, **options}
    name = game.gymnasium_id.replace("-v", "Text-v")
    env.spec = EnvSpec(name, f"{__name__}:text_env", kwargs=given)
    return env


text_env.metadata = render_metadata()  # type: ignore[attr-defined]


def _move_in(reply: object, view: View) -> int:
    return find_move(text_of(reply), view, view.readable())


def _can_be_priced(game: Game, opening: View) -> bool:
    try:
        agents.move_values(game, opening, guesses=1)
    except InputError:
        return False
    return True


def _lost(game: Game, view: View, move: int) -> float:
    """All moves are valued in the same guesses, so none can lose more than a forfeit."""
    if move != NO_MOVE and len(view.legal.moves) == 1:
        return 0.0
    found = assess(game, view)
    forfeit = min(game.encoding(view.rules).worst_reward, found.values.min())
    value = forfeit if move == NO_MOVE else found.values[view.legal.moves.searchsorted(move)]
    return round(float(found.values[found.probabilities.argmax()] - value), 9) + 0.0  # no -0.0
