"""Big Small, the two-player betting duel."""

from typing import Any

from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.big_small.chance import Chance as _Chance
from cardhall.envs.big_small.encoding import Encoding
from cardhall.envs.big_small.engine import Engine
from cardhall.envs.big_small.moves import BIG, SMALL, bet, side_of, stake_of
from cardhall.envs.big_small.notation import move_text, parse_move
from cardhall.envs.big_small.observation import fields
from cardhall.envs.big_small.position import Position
from cardhall.envs.big_small.recording import RECORDING as _RECORDING
from cardhall.envs.big_small.rules import NO_CARD, QUICK_ROUNDS, Rules
from cardhall.envs.big_small.scene import scene as _scene
from cardhall.envs.big_small.turn import Turn
from cardhall.envs.big_small.view import View
from cardhall.envs.core.chance import offer_chance as _offer_chance
from cardhall.envs.core.registry import Game

__all__ = [
    "BIG",
    "GAME",
    "NO_CARD",
    "QUICK_ROUNDS",
    "SMALL",
    "Encoding",
    "Engine",
    "Position",
    "Rules",
    "Turn",
    "View",
    "bet",
    "env",
    "fields",
    "move_text",
    "parallel_env",
    "parse_move",
    "side_of",
    "stake_of",
]

GAME = Game("big-small", Engine, Encoding, _scene, _RECORDING)
_offer_chance(GAME, _Chance)


def env(**options: Any) -> AECEnv:
    """A PettingZoo env. The options are the fields of `Rules` and `Encoding`, and `render_mode`."""
    return AECEnv(GAME, **options)


def parallel_env(**options: Any) -> ParallelEnv:
    """The same game under PettingZoo's parallel API, with the options of `env`."""
    return ParallelEnv(GAME, **options)
