"""Fits an agent against itself or fixed opponents, with sb3-contrib's MaskablePPO."""

from cardhall.train.runs import resume, train
from cardhall.train.runs.settings import PPOSettings as Settings

__all__ = ["Settings", "resume", "train"]
