"""Whatever picks a move."""

from cardhall.agents.agent import Agent, Policy
from cardhall.agents.catalog import descriptions, register
from cardhall.agents.loading import load

__all__ = ["Agent", "Policy", "descriptions", "load", "register"]
