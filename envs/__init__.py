"""The games, and their adapters for learning libraries."""

from cardhall.envs import big2, big_small
from cardhall.envs.encoding import Encoding
from cardhall.envs.engine import NOBODY, Engine, Outcome, State
from cardhall.envs.layout import Field, Layout
from cardhall.envs.legal import NO_MOVE, LegalMoves
from cardhall.envs.registry import Game
from cardhall.envs.view import View

__all__ = [
    "NOBODY",
    "NO_MOVE",
    "Encoding",
    "Engine",
    "Field",
    "Game",
    "Layout",
    "LegalMoves",
    "Outcome",
    "State",
    "View",
    "big2",
    "big_small",
]
