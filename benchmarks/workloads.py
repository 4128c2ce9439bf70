"""Our own workloads. A decision builds the observation and the legal moves, picks one and steps."""

import random
from typing import Any

import gymnasium
import numpy as np

from benchmarks.timing import Workload
from cardhall.agents.big2.baselines import lowest
from cardhall.agents.features import legal_actions
from cardhall.envs import Game, LegalMoves

_STEPS_TO_MIX = 150  # until a batch holds games of every age, and deals at its steady rate


def engine(game: Game, games: int, dense_masks: bool = False, **rules: Any) -> Workload:
    batch = game.engine(games, seed=0, auto_reset=True, **rules)
    encoding = game.configure(**rules)
    rng = np.random.default_rng(0)
    for _ in range(_STEPS_TO_MIX):
        batch.step(batch.view().legal.sample(rng))
    observations, masks = encoding.observe(batch.view()), encoding.mask(batch.view())

    def step() -> int:
        view = batch.view(history=False)
        encoding.observe(view, out=observations)
        if dense_masks:
            encoding.mask(view, out=masks)
        batch.step(view.legal.sample(rng))
        return games

    return step


def bound(game: Game, games: int, dense_masks: bool = False) -> Workload:
    """No more than filling the arrays that `engine` must write."""
    encoding = game.configure()
    observations = np.empty((games, encoding.layout.size), np.float32)
    masks = np.empty((games, encoding.action_count * dense_masks), np.int8)

    def fill() -> int:
        observations.fill(1)
        masks.fill(1)
        return games

    return fill


def aec(env: Any) -> Workload:
    """One game of any PettingZoo env, ours or a peer's."""
    env.reset(seed=0)

    def game() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.step(None)
            else:
                env.step(int(random.choice(np.flatnonzero(observation["action_mask"]))))
                decisions += 1
        return decisions

    return game


def big2_single() -> Workload:
    """Against `lowest`, with the learner's decisions alone counted."""
    env = gymnasium.make("cardhall/Big2-v0", opponents="lowest")
    env.reset(seed=0)

    def game() -> int:
        info, decisions, over = env.reset()[1], 0, False
        while not over:
            _, _, over, _, info = env.step(int(random.choice(np.flatnonzero(info["action_mask"]))))
            decisions += 1
        return decisions

    return game


def big2_vector(games: int) -> Workload:
    """Against `lowest`, with the opponents' decisions counted too."""
    rng, replies = np.random.default_rng(0), 0

    def counted_lowest(view: Any, rng: np.random.Generator) -> np.ndarray:
        nonlocal replies
        replies += len(view)
        return lowest(view, rng)

    env = gymnasium.make_vec("cardhall/Big2-v0", games, opponents=counted_lowest)
    masks = env.reset(seed=0)[1]["action_mask"]

    def step() -> int:
        nonlocal masks, replies
        legal, replies = LegalMoves.from_rows(*legal_actions(masks), games), 0
        masks = env.step(legal.sample(rng))[-1]["action_mask"]
        return np.count_nonzero(legal.counts) + replies

    for _ in range(_STEPS_TO_MIX):
        step()
    return step
