"""Fits an agent by self-play: PPO on the batched engine, with every seat learning."""

from cardhall.train.runs import resume, train
from cardhall.train.runs.settings import SelfPlaySettings as Settings
from cardhall.train.self_play.response import train_response

__all__ = ["Settings", "resume", "train", "train_response"]
