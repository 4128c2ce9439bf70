"""Agents and a match for the tests that stop a match and resume it."""

import numpy as np

from cardhall import agents
from cardhall.train import arena


class Fragile:
    """Plays at random, and after so many calls fails late in a game."""

    name = "fragile"
    games_at_once = 8

    def __init__(self, fails_at=np.inf, error=KeyError):
        self.calls, self.fails_at, self.error = 0, fails_at, error
        self.agent = agents.load("big2", "random")

    def reseed(self, seed):
        self.agent.reseed(seed)

    def choose(self, view):
        self.calls += 1
        if self.calls >= self.fails_at and view.turns.max() > 72:
            raise self.error
        return self.agent.choose(view)


def play(agent, record=None, game="big2", **options):
    return arena.evaluate(game, agent, "random", 96, workers=1, record=record, **options)


class First:
    name, games_at_once, tasks = "first", 4, 0

    def reseed(self, seed):
        self.tasks += 1

    def choose(self, view):
        return view.legal.moves[view.legal.offsets[:-1]]
