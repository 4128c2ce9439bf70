"""Plays a batch of games with the learner's present weights. This is what a worker is given."""

import time
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.adapters.collector import Collector, Trajectories
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.registry import Game
from cardhall.envs.core.view import View
from cardhall.train.self_play.alternatives import chances_to_try, values_after, worths_of
from cardhall.train.self_play.experience import (
    Experience,
    Halves,
    bfloat16_rows,
    chances_to_keep,
)

# A position that is typed in has no history, so the network must also learn to do without.
SHARE_WITHOUT_HISTORY = 0.05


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
    look_ahead: float


class Played(NamedTuple):
    experience: Experience[Any] | None  # none if no turn had a choice
    decisions: int  # before any were dropped
    core_seconds: float


def play(batch: Batch) -> Played:
    started, table = time.process_time(), _Table(batch)
    made = table.play()
    experience = table.experience(made) if len(made) else None
    return Played(experience, len(made), time.process_time() - started)


def opponent_moves(opponent: Agent, engine: Engine[Any, Any], games: Ints) -> Ints:
    try:
        moves = opponent.choose(engine.view(games))
        engine.check(moves, games)
    except Exception:
        take_turns(engine, opponent, games)  # which names the agent
        raise
    return moves


class _Table:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._rng = np.random.default_rng(batch.seed)
        self._learner = batch.learner
        self._features = batch.learner.features
        self._scale = self._features.reward_scale(batch.game, batch.rules)
        options: dict[str, Any] = {"legal": "view", "skip_forced": True, "auto_reset": False}
        self._env = SelfPlayEnv(batch.game, batch.games, **options | asdict(batch.rules))
        batch.opponent.reseed(self._seed())
        self._pooled: Bools = self._rng.random(batch.games) < batch.pool
        self._has_history: Bools = self._rng.random(batch.games) >= SHARE_WITHOUT_HISTORY
        # Each turn's. They stay out of the collector, as most rows are dropped before any copy.
        self._views: list[View] = []
        self._states: list[Floats] = []
        self._moves: list[Floats] = []
        self._hidden: list[Floats] = []
        self._log_probs: list[Floats] = []  # of all the options
        self._tried: list[Floats] = []  # their values, or NaN

    def play(self) -> Trajectories:
        collector = Collector(self._env)
        turns = collector.reset(self._seed())
        while turns.running.any():
            theirs = self._pooled & (turns.seat != 0)
            moves = np.zeros(len(theirs), np.int64)
            notes: dict[str, np.ndarray] = {}
            if len(games := where_true(turns.running & theirs)):
                moves[games] = opponent_moves(self._batch.opponent, self._env.engine, games)
            if len(games := where_true(turns.running & ~theirs)):
                moves[games], notes = self._decide(games)
            turns = collector.step(moves, ~theirs, **notes)
        return collector.take()

    def _decide(self, games: Ints) -> tuple[Ints, dict[str, np.ndarray]]:
        """The learner's moves, and what it needs to know of them later."""
        view = self._env.view(games)
        history = self._learner.shape.history and self._has_history[games]
        options, states, moves = inputs = self._features.of_view(view, history)
        log_probs = self._learner.log_probs(inputs)
        places = LegalMoves(np.arange(len(log_probs)), options.offsets)
        picks = places.best(log_probs + self._rng.gumbel(size=len(log_probs)))
        hidden = self._features.hidden(view, self._features.secrets(self._env.engine, games))
        bias = self._pooled[games, None] * self._batch.opponent_bias
        self._views.append(view)
        self._states.append(states)
        self._moves.append(moves)
        self._hidden.append(hidden)
        if self._batch.look_ahead:
            self._log_probs.append(log_probs)
            self._tried.append(self._try_others(games, view, options, log_probs, picks))
        return self._features.to_moves(view, options.moves[picks]), {
            "values": self._learner.values(states, hidden, bias),
            "counts": options.counts,
            "chosen": picks - options.offsets[:-1],
            "log_probs": log_probs[picks],
            "pooled": self._pooled[games],
        }

    def _try_others(
        self, games: Ints, view: View, options: LegalMoves, log_probs: Floats, picks: Ints
    ) -> Floats:
        """Not against the pool, as the critic never values a position with an opponent to move."""
        values = np.full(len(log_probs), np.nan, np.float32)
        is_tried = self._rng.random(len(values)) < chances_to_try(log_probs)
        is_tried[picks] = False  # the game itself values that one
        if len(tried := where_true(is_tried & ~self._pooled[games][options.rows])):
            rows = options.rows[tried]
            moves = self._features.to_moves(view[rows], options.moves[tried])
            copies = self._env.engine.copy(games[rows])
            values[tried] = values_after(self._learner, copies, moves, self._scale)
        return values

    def experience(self, made: Trajectories) -> Experience[np.ndarray]:
        batch, as_played = self._batch, made.index.argsort()
        notes = {name: each[as_played] for name, each in made.extras.items()}
        returns = self._returns(made, batch.gae_lambda)[as_played]
        surprises = advantages = returns[:, 0] - notes["values"][:, 0]
        worths, pulls = np.zeros(notes["counts"].sum(), np.float32), None
        if batch.look_ahead:
            next_values = self._returns(made, 0)[as_played, 0]
            worths, pulls = self._worths(notes["counts"], notes["chosen"], next_values)
            beyond = (1 - batch.look_ahead) * (returns[:, 0] - next_values)
            surprises = np.where(notes["pooled"], advantages, beyond)
        chances = chances_to_keep(surprises, notes["log_probs"], batch.keep, pulls)
        is_kept = self._rng.random(len(chances)) < chances
        is_kept[chances.argmax()] = True  # so that even a tiny batch has something to learn from
        kept = where_true(is_kept)
        kept_options = is_kept.repeat(notes["counts"])
        decoys = self._decoys(join_rows(self._views)[kept])
        return Experience(
            states=_kept_rows(self._states, is_kept),
            hidden=_kept_rows(self._hidden, is_kept),
            decoys=bfloat16_rows(decoys, np.arange(len(kept))),
            counts=notes["counts"][kept],
            moves=_kept_rows(self._moves, kept_options),
            chosen=notes["chosen"][kept],
            log_probs=notes["log_probs"][kept],
            opponents=notes["pooled"][kept] * batch.opponent_index,
            returns=returns[kept],
            advantages=advantages[kept],
            surprises=surprises[kept],
            worths=worths[kept_options],
            weights=1 / chances[kept],
        )

    def _worths(self, counts: Ints, chosen: Ints, played: Floats) -> tuple[Floats, Floats]:
        """Of every option, and for each decision how hard they pull on the policy."""
        options = LegalMoves.from_runs(np.zeros(len(counts), np.int64), counts)
        log_probs, values = np.concatenate(self._log_probs), np.concatenate(self._tried)
        values[options.offsets[:-1] + chosen] = played
        worths = worths_of(options, log_probs, values)
        return worths, np.add.reduceat(np.exp(log_probs) * np.abs(worths), options.offsets[:-1])

    def _returns(self, made: Trajectories, gae_lambda: float) -> Floats:
        targets = made.lambda_returns(made.extras["values"] * self._scale, gae_lambda)
        return targets / np.float32(self._scale)

    def _decoys(self, view: View) -> Floats:
        if not self._learner.shape.guess:
            return np.zeros((len(view), 0), np.float32)
        imagined = self._env.engine.imagine(view, self._seed())  # type: ignore[attr-defined]
        return self._features.hidden(view, self._features.secrets(imagined, np.arange(len(view))))

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))


def _kept_rows(by_turn: list[Floats], is_kept: Bools) -> Halves:
    flags = np.split(is_kept, np.cumsum([len(rows) for rows in by_turn[:-1]], dtype=np.int64))
    return np.concatenate(list(map(bfloat16_rows, by_turn, map(where_true, flags))))
