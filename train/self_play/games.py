"""Plays a batch of games with the learner's present weights. This is what a worker is given."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.train.self_play.experience import (
    Experience,
    Halves,
    bfloat16_rows,
    chances_to_keep,
    lambda_returns,
)

# A position that is typed in has no history, so the network must also learn to do without.
_SHARE_WITHOUT_HISTORY = 0.05


@dataclass(frozen=True)
class Batch:
    game: Game
    rules: Any
    games: int
    seed: int
    learner: NetworkPolicy
    opponent: Agent  # in a share `pool` of the games, it takes every seat but the first
    opponent_index: int
    opponent_bias: Floats  # how the critic is told of it
    pool: float
    gae_lambda: float
    keep: float


class Played(NamedTuple):
    experience: Experience | None  # none if no turn had a choice
    decisions: int  # before any were dropped
    core_seconds: float


@dataclass(eq=False)
class _Decisions:
    games: Ints
    values: Floats
    counts: Ints
    chosen: Ints
    log_chances: Floats


def play(batch: Batch) -> Played:
    started, table = time.process_time(), _Table(batch)
    while table.take_turn():
        pass
    decisions = sum(map(len, table.views))
    experience = table.experience() if decisions else None
    return Played(experience, decisions, time.process_time() - started)


class _Table:
    def __init__(self, batch: Batch) -> None:
        self._batch, self._rng = batch, np.random.default_rng(batch.seed)
        self._learner, self._features = batch.learner, batch.learner.features
        self._engine: Engine[Any, Any] = batch.game.engine(
            batch.games, batch.rules, seed=self._seed()
        )
        batch.opponent.reseed(self._seed())
        self._pooled: Bools = self._rng.random(batch.games) < batch.pool
        self._has_history: Bools = self._rng.random(batch.games) >= _SHARE_WITHOUT_HISTORY
        self._turns: list[_Decisions] = []
        # Each turn's, as they are too large to join before they are sifted.
        self._states: list[Floats] = []
        self._moves: list[Floats] = []
        self._hidden: list[Floats] = []
        self.views: list[View] = []

    def take_turn(self) -> bool:
        """Play the forced moves, and then one choice in every game. False once all are over."""
        engine = self._engine
        forced = where_true(~engine.done)
        while len(forced):
            legal = engine.view(forced, history=False).legal
            forced, moves = forced[legal.counts == 1], legal.moves[legal.offsets[:-1]]
            engine.advance(moves[legal.counts == 1], forced)
            forced = forced[~engine.done[forced]]
        playing, theirs = ~engine.done, self._pooled & (engine.seat != 0)
        if len(games := where_true(playing & theirs)):
            take_turns(engine, self._batch.opponent, games)
        if len(games := where_true(playing & ~theirs)):
            engine.advance(self._decide(games), games)
        return bool(playing.any())

    def _decide(self, games: Ints) -> Ints:
        view = self._engine.view(games)
        history = self._learner.shape.history and self._has_history[games]
        options, states, moves = inputs = self._features.of_view(view, history)
        log_chances = self._learner.log_chances(inputs)
        places = LegalMoves(np.arange(len(log_chances)), options.offsets)
        picks = places.best(log_chances + self._rng.gumbel(size=len(log_chances)))
        hidden = self._features.hidden(view, self._features.secrets(self._engine, games))
        bias = self._pooled[games, None] * self._batch.opponent_bias
        values, chosen = self._learner.values(states, hidden, bias), picks - options.offsets[:-1]
        self._turns.append(_Decisions(games, values, options.counts, chosen, log_chances[picks]))
        self._states.append(states)
        self._moves.append(moves)
        self._hidden.append(hidden)
        self.views.append(view)
        return self._features.to_moves(view, options.moves[picks])

    def experience(self) -> Experience:
        batch, made, view = self._batch, join_rows(self._turns), join_rows(self.views)
        values, scale = made.values, self._features.reward_scale(batch.game, batch.rules)
        rewards = batch.game.encoding(batch.rules).rewards(self._engine.outcome()) / scale
        turn_ends = np.cumsum([len(each) for each in self.views])
        returns = lambda_returns(
            made.games, view.seat, turn_ends, values, rewards, batch.gae_lambda
        )
        advantages = returns[:, 0] - values[:, 0]
        chances = chances_to_keep(advantages, made.log_chances, batch.keep)
        is_kept = self._rng.random(len(chances)) < chances
        is_kept[chances.argmax()] = True  # so that even a tiny batch has something to learn from
        kept = where_true(is_kept)
        return Experience(
            states=_kept_rows(self._states, is_kept),
            hidden=_kept_rows(self._hidden, is_kept),
            decoys=bfloat16_rows(self._decoys(view[kept]), np.arange(len(kept))),
            counts=made.counts[kept],
            moves=_kept_rows(self._moves, is_kept.repeat(made.counts)),
            chosen=made.chosen[kept],
            log_chances=made.log_chances[kept],
            opponents=self._pooled[made.games[kept]] * batch.opponent_index,
            returns=returns[kept],
            advantages=advantages[kept],
            weights=1 / chances[kept],
        )

    def _decoys(self, view: View) -> Floats:
        if not self._learner.shape.guess:
            return np.zeros((len(view), 0), np.float32)
        imagined = self._engine.imagine(view, self._seed())  # type: ignore[attr-defined]
        return self._features.hidden(view, self._features.secrets(imagined, np.arange(len(view))))

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))


def _kept_rows(by_turn: list[Floats], is_kept: Bools) -> Halves:
    flags = np.split(is_kept, np.cumsum([len(rows) for rows in by_turn[:-1]], dtype=np.int64))
    return np.concatenate(list(map(bfloat16_rows, by_turn, map(where_true, flags))))
