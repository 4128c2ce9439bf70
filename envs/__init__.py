"""The games, their adapters for learning libraries, and the parts to build another game from."""

from cardhall.envs import big2, big_small
from cardhall.envs.adapters.actions import nearest_legal
from cardhall.envs.adapters.aec import AECEnv
from cardhall.envs.adapters.collector import Trajectories
from cardhall.envs.adapters.parallel import ParallelEnv
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.adapters.single import SingleEnv
from cardhall.envs.adapters.vector import VectorEnv
from cardhall.envs.core.encoding import Encoding, Field, Layout
from cardhall.envs.core.engine import NOBODY, Engine, Outcome, State
from cardhall.envs.core.legal import NO_MOVE, LegalMoves
from cardhall.envs.core.registry import Game, Recording
from cardhall.envs.core.seeds import shuffled
from cardhall.envs.core.stepper import Turns
from cardhall.envs.core.view import View
from cardhall.envs.render.scene import Scene
from cardhall.envs.render.tableau import Card, Row
from cardhall.support.tables import Table

__all__ = [
    "NOBODY",
    "NO_MOVE",
    "AECEnv",
    "Card",
    "Encoding",
    "Engine",
    "Field",
    "Game",
    "Layout",
    "LegalMoves",
    "Outcome",
    "ParallelEnv",
    "Recording",
    "Row",
    "Scene",
    "SelfPlayEnv",
    "SingleEnv",
    "State",
    "Table",
    "Trajectories",
    "Turns",
    "VectorEnv",
    "View",
    "big2",
    "big_small",
    "nearest_legal",
    "shuffled",
]
