"""Whatever picks a move."""

from cardhall.agents.advice import Advice, Ranking, advise
from cardhall.agents.agent import Agent, Policy
from cardhall.agents.assessment import move_values
from cardhall.agents.foreign.networks import from_network
from cardhall.agents.foreign.openspiel import from_openspiel
from cardhall.agents.foreign.programs import from_program
from cardhall.agents.foreign.replies import read_move
from cardhall.agents.foreign.text import from_text
from cardhall.agents.loading import descriptions, load, register
from cardhall.agents.mistakes import Mistake, review, review_game
from cardhall.agents.move_features import Choices, MoveFeatures

__all__ = [
    "Advice",
    "Agent",
    "Choices",
    "Mistake",
    "MoveFeatures",
    "Policy",
    "Ranking",
    "advise",
    "descriptions",
    "from_network",
    "from_openspiel",
    "from_program",
    "from_text",
    "load",
    "move_values",
    "read_move",
    "register",
    "review",
    "review_game",
]
