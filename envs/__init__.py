"""The games, their adapters for learning libraries, and the parts to build another game from."""

from cardhall.envs import big2, big_small
from cardhall.envs.aec import AECEnv
from cardhall.envs.encoding import Encoding
from cardhall.envs.engine import NOBODY, Engine, Outcome, State
from cardhall.envs.layout import Field, Layout
from cardhall.envs.legal import NO_MOVE, LegalMoves
from cardhall.envs.recording import Recording
from cardhall.envs.registry import Game
from cardhall.envs.scene import Card, Row, Scene
from cardhall.envs.seeds import shuffled
from cardhall.envs.single import SingleEnv
from cardhall.envs.tables import Table
from cardhall.envs.vector import VectorEnv
from cardhall.envs.view import View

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
    "Recording",
    "Row",
    "Scene",
    "SingleEnv",
    "State",
    "Table",
    "VectorEnv",
    "View",
    "big2",
    "big_small",
    "shuffled",
]
