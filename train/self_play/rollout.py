"""Plays a batch of games with the learner's weights, and returns the experience to learn from."""

import time
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardhall.agents import Agent
from cardhall.agents.features import Inputs
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.adapters.collector import Collector, Trajectories
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.support.compiled import compiled

# A position that is typed in has no history, so the network must also learn to do without.
_SHARE_WITHOUT_HISTORY = 0.05
# Exploring starts: some games begin with careless play, which is not learned from. So the policy
# and the critic also meet the positions that weaker players lead to.
_SHARE_EXPLORING, _LONGEST_START, _RANDOM_MOVES = 0.15, 30, 0.2
_SHARE_WITH_DECOYS = 0.5  # a decoy costs as much to describe as the real deal
# Even a decision with no advantage, or no doubt in it, keeps some probability of being sampled.
_LEAST_ADVANTAGE, _LEAST_DOUBT = 0.25, 0.2


@dataclass(eq=False)
class Experience:
    """Decisions that had more than one option, as arrays or tensors. Features are in bfloat16."""

    states: Any  # (decisions, features)
    hidden: Any  # (decisions, features)
    decoys: Any  # (decisions, features) `hidden` for other cards that fit the view, or a copy
    counts: Any  # (decisions,) of options
    moves: Any  # (all their options, features)
    chosen: Any  # (decisions,) among their own options
    log_probs: Any  # (decisions,)
    opponents: Any  # (decisions,) 0 in self-play, and otherwise 1 + the baseline's index
    returns: Any  # (decisions, seats) starting with the mover's
    advantages: Any  # (decisions,) normalized
    weights: Any  # (decisions,) how many decisions each one stands for


class RolloutPolicy(NetworkPolicy):
    """A network, and where a rollout keeps its features: here, in NumPy."""

    def placed(self, features: Floats) -> Any:
        """In the form that `scores` and `values` take."""
        return features

    def joined(self, parts: list[Any]) -> Any:
        return np.concatenate(parts)

    def packed(self, features: Any, rows: Ints) -> Any:
        """Those rows in bfloat16, for half the bytes to send. NumPy holds its bits as int16."""
        return _top_halves(np.ascontiguousarray(features).view(np.int32), rows)


@dataclass(frozen=True)
class Batch:
    game: Game
    rules: Any
    games: int
    seed: int
    policy: RolloutPolicy
    gae_lambda: float
    keep: float
    opponent: Agent | None = None  # takes every seat but the first
    opponent_index: int = 0  # see `Experience.opponents`
    opponent_bias: Floats | None = None  # tells the critic of it


class Played(NamedTuple):
    experience: Experience | None  # none if no turn had a choice
    decisions: int  # before any were dropped
    core_seconds: float


def play(batch: Batch) -> Played:
    started, rollout = time.process_time(), _Rollout(batch)
    trajectories = rollout.play()
    experience = rollout.experience(trajectories) if len(trajectories) else None
    return Played(experience, len(trajectories), time.process_time() - started)


class _Step(NamedTuple):
    """The learner's decisions in one step of the env."""

    view: View
    secrets: Ints
    states: Any
    moves: Any
    counts: Ints
    chosen: Ints
    log_probs: Floats
    exploring: Bools


class _Rollout:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._rng = rng = np.random.default_rng(batch.seed)
        self._policy = batch.policy
        self._features = batch.policy.features
        options: dict[str, Any] = {"legal": "view", "skip_forced": True, "auto_reset": False}
        self._env = SelfPlayEnv(batch.game, batch.games, **options | asdict(batch.rules))
        self._has_history: Bools = rng.random(batch.games) >= _SHARE_WITHOUT_HISTORY
        explores = rng.random(batch.games) < _SHARE_EXPLORING * (batch.opponent is None)
        self._start_lengths = explores * rng.integers(1, _LONGEST_START + 1, batch.games)
        self._steps: list[_Step] = []

    def play(self) -> Trajectories:
        opponent, collector = self._batch.opponent, Collector(self._env)
        if opponent is not None:
            opponent.reseed(self._seed())
        turns = collector.reset(self._seed())
        while turns.running.any():
            ours = turns.running if opponent is None else turns.running & (turns.seat == 0)
            moves = np.zeros(len(ours), np.int64)
            if opponent is not None and len(games := where_true(turns.running & ~ours)):
                moves[games] = _opponent_moves(opponent, self._env.engine, games)
            if len(games := where_true(ours)):
                moves[games] = self._decide(games)
            turns = collector.step(moves, ours)
        return collector.take()

    def _decide(self, games: Ints) -> Ints:
        policy, view = self._policy, self._env.view(games)
        history = policy.shape.history and self._has_history[games]
        options, states, moves = self._features.of_view(view, history)
        states, moves = policy.placed(states), policy.placed(moves)
        log_probs = policy.log_probs(Inputs(options, states, moves))
        still_to_explore = self._start_lengths[games] - len(self._steps)
        is_random = (still_to_explore > 0) & (self._rng.random(len(games)) < _RANDOM_MOVES)
        is_random |= still_to_explore == 1
        noise = self._rng.gumbel(size=len(log_probs))  # the best noisy logit is a sample
        places = LegalMoves(np.arange(len(log_probs)), options.offsets)
        picks = places.best(log_probs * ~is_random.repeat(options.counts) + noise)
        self._steps.append(
            _Step(
                view=view,
                secrets=self._features.secrets(self._env.engine, games),
                states=states,
                moves=moves,
                counts=options.counts,
                chosen=picks - options.offsets[:-1],
                log_probs=log_probs[picks],
                exploring=still_to_explore > 0,
            )
        )
        return self._features.to_moves(view, options.moves[picks])

    def experience(self, trajectories: Trajectories) -> Experience | None:
        batch, policy = self._batch, self._policy
        views, secrets, states, moves, *notes = map(list, zip(*self._steps, strict=True))
        counts, chosen, log_probs, exploring = map(np.concatenate, notes)
        view, states = join_rows(views), policy.joined(states)
        hidden = policy.placed(self._features.hidden(view, np.concatenate(secrets)))
        values = policy.values(states, hidden, batch.opponent_bias)
        returns = self._lambda_returns(trajectories, values)
        advantages = returns[:, 0] - values[:, 0]
        # Batch by batch, so that rules with small payoffs get as clear a signal as the others.
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        probabilities = keep_probabilities(advantages, log_probs, batch.keep) * ~exploring
        is_kept = self._rng.random(len(probabilities)) < probabilities
        if not len(kept := where_true(is_kept)):
            return None
        return Experience(
            states=policy.packed(states, kept),
            hidden=policy.packed(hidden, kept),
            decoys=self._decoys(view, hidden, kept),
            counts=counts[kept],
            moves=policy.packed(policy.joined(moves), where_true(is_kept.repeat(counts))),
            chosen=chosen[kept],
            log_probs=log_probs[kept],
            opponents=np.full(len(kept), batch.opponent_index),
            returns=returns[kept],
            advantages=advantages[kept],
            weights=1 / probabilities[kept],
        )

    def _lambda_returns(self, trajectories: Trajectories, values: Floats) -> Floats:
        """In the order and the units of `values`, which is as the decisions were played."""
        scale = self._features.reward_scale(self._batch.game, self._batch.rules)
        returns, order = np.empty_like(values), trajectories.index
        returns[order] = trajectories.lambda_returns(values[order] * scale, self._batch.gae_lambda)
        return returns / np.float32(scale)

    def _decoys(self, view: View, hidden: Any, kept: Ints) -> Any:
        """Only in self-play, since a baseline's moves tell other things of its cards."""
        policy = self._policy
        has_decoy = self._rng.random(len(kept)) < _SHARE_WITH_DECOYS
        if not (policy.shape.guess and self._batch.opponent is None and has_decoy.any()):
            return policy.packed(hidden, kept)
        part = view[kept[has_decoy]]
        imagined = self._env.engine.imagine(part, self._seed())  # type: ignore[attr-defined]
        secrets = self._features.secrets(imagined, np.arange(len(part)))
        decoys = policy.placed(self._features.hidden(part, secrets))
        rows = np.where(has_decoy, len(view) + has_decoy.cumsum() - 1, kept)
        return policy.packed(policy.joined([hidden, decoys]), rows)

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))


def keep_probabilities(advantages: Floats, log_probs: Floats, share: float) -> Floats:
    """In proportion to the size of each decision's gradient, and `share` on average or less.

    Weighting a kept decision by the inverse leaves the gradient unbiased.
    """
    if share == 1:
        return np.ones_like(advantages)
    sizes = abs(advantages) / (abs(advantages).mean() + 1e-9)
    priorities = (sizes + _LEAST_ADVANTAGE) * (1 - np.exp(log_probs) + _LEAST_DOUBT)
    probabilities: Floats = np.minimum(share * priorities / priorities.mean(), 1)
    return probabilities


def _opponent_moves(opponent: Agent, engine: Engine[Any, Any], games: Ints) -> Ints:
    try:
        moves = opponent.choose(engine.view(games))
        engine.check(moves, games)
    except Exception:
        take_turns(engine, opponent, games)  # which names the agent
        raise
    return moves


@compiled
def _top_halves(floats: NDArray[np.int32], rows: Ints) -> NDArray[np.int16]:
    """The top half of a float32 is its bfloat16."""
    halves = np.empty((len(rows), floats.shape[1]), np.int16)
    for place in range(len(rows)):
        source, target = floats[rows[place]], halves[place]
        for column in range(len(source)):
            target[column] = source[column] + 0x8000 >> 16
    return halves
