"""Big2, for two to four players."""

from typing import Any

from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.big2.chance import Chance as _Chance
from cardhall.envs.big2.encoding import Encoding
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.moves import legal_moves, move_text, parse_move
from cardhall.envs.big2.notation import cards_text, parse_cards
from cardhall.envs.big2.observation import fields
from cardhall.envs.big2.position import Position
from cardhall.envs.big2.recording import RECORDING as _RECORDING
from cardhall.envs.big2.scene import scene as _scene
from cardhall.envs.big2.sets import PASS, Kind, Sets, all_sets
from cardhall.envs.big2.switches import Rules
from cardhall.envs.big2.turn import Turn
from cardhall.envs.big2.view import View
from cardhall.envs.core.chance import offer_chance as _offer_chance
from cardhall.envs.core.registry import Game

__all__ = [
    "GAME",
    "PASS",
    "Encoding",
    "Engine",
    "Kind",
    "Position",
    "Rules",
    "Sets",
    "Turn",
    "View",
    "all_sets",
    "cards_text",
    "env",
    "fields",
    "legal_moves",
    "move_text",
    "parallel_env",
    "parse_cards",
    "parse_move",
]

GAME = Game("big2", Engine, Encoding, _scene, _RECORDING)
_offer_chance(GAME, _Chance)


def env(**options: Any) -> AECEnv:
    """A PettingZoo env. The options are the fields of `Rules` and `Encoding`, and `render_mode`."""
    return AECEnv(GAME, **options)


def parallel_env(**options: Any) -> ParallelEnv:
    """The same game under PettingZoo's parallel API, with the options of `env`."""
    return ParallelEnv(GAME, **options)
