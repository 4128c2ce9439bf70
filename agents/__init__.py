"""Whatever picks a move."""

from cardhall.agents.advice import Advice, Mistake, Ranking, advise, review
from cardhall.agents.agent import Agent, Policy
from cardhall.agents.foreign.networks import from_network
from cardhall.agents.foreign.openspiel import from_openspiel
from cardhall.agents.foreign.replies import read_move
from cardhall.agents.foreign.text import from_text
from cardhall.agents.loading import descriptions, load, register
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
    "from_text",
    "load",
    "read_move",
    "register",
    "review",
]
