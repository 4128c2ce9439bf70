"""Plays a batch of games with the learner's weights, and returns the experience to learn from."""

import time
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cardhall.agents import Agent
from cardhall.agents.features import Inputs
from cardhall.agents.network import NetworkPolicy
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows, rotated, where_true
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import LegalMoves
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.registry import Game
from cardhall.envs.core.stepper import play_forced
from cardhall.envs.core.view import View
from cardhall.support.compiled import compiled
from cardhall.train.self_play.advantages import END, Decisions, keep_probabilities, targets

# A position that is typed in has no history, so the network must also learn to do without.
_SHARE_WITHOUT_HISTORY = 0.05
# Exploring starts: some games begin with careless play, which is not learned from. So the policy
# and the critic also meet the positions that weaker players lead to.
_SHARE_EXPLORING, _LONGEST_START, _RANDOM_MOVES = 0.15, 30, 0.2
_SHARE_WITH_DECOYS = 0.5  # a decoy costs as much to describe as the real deal
_EXPLOITER = 1  # a seat, but not the one that learns against a baseline
_POSITIONS_AT_ONCE = 2048  # more features than that fall out of the cache


@dataclass(eq=False)
class Experience:
    """Decisions that had more than one option, as arrays or tensors. Features are in bfloat16.

    The critic learns from all of them, and the actor from those that are kept.
    """

    states: Any  # (decisions, features)
    hidden: Any  # (decisions, features)
    opponents: Any  # (decisions,) 0 in self-play, and otherwise 1 + the baseline's index
    returns: Any  # (decisions, seats) starting with the mover's
    is_kept: Any  # (decisions,)
    weights: Any  # (kept,) how many decisions each one stands for
    decoys: Any  # (kept, features) `hidden` for other cards that fit the view, or a copy
    counts: Any  # (kept,) of options
    moves: Any  # (their options, features)
    log_probs: Any  # (their options,)
    advantages: Any  # (their options,) as in `Targets`
    outcomes: Any  # (their options,) as in `Targets`
    is_valued: Any  # (their options,) whether it has an outcome


class RolloutPolicy(NetworkPolicy):
    """A network, and where a rollout keeps its features: here, in NumPy."""

    def placed(self, features: Floats) -> Any:
        """In the form that `scores` and `values` take."""
        return features

    def joined(self, parts: list[Any]) -> Any:
        return np.concatenate(parts)

    def packed(self, parts: list[Any], rows: Ints) -> Any:
        """Those rows of all the parts, in bfloat16 for half the bytes, which NumPy has as int16."""
        halves, start = np.empty((len(rows), parts[0].shape[1]), np.int16), 0
        for part in parts:
            _copy_top_halves(np.ascontiguousarray(part).view(np.int32), start, rows, halves)
            start += len(part)
        return halves


@dataclass(frozen=True)
class Batch:
    game: Game
    rules: Any
    games: int
    seed: int
    policy: RolloutPolicy
    gae_lambda: float
    keep: float = 0.5  # see `keep_probabilities`
    alternatives: float = 0  # see `targets`; only in games with no opponent
    opponent: Agent | None = None  # takes every seat but the first
    opponent_index: int = 0  # see `Experience.opponents`
    opponent_bias: Floats | None = None  # tells the critic of it


class Played(NamedTuple):
    experience: Experience | None  # none if no turn had a choice
    decisions: int  # before any were dropped
    core_seconds: float


def play(batch: Batch) -> Played:
    started, rollout = time.process_time(), _Rollout(batch)
    decisions = rollout.play()
    experience = rollout.experience() if decisions else None
    return Played(experience, decisions, time.process_time() - started)


class _Step(NamedTuple):
    """The learner's decisions in one step of the env."""

    view: View
    states: Any
    moves: Any
    secrets: Ints
    games: Ints
    counts: Ints
    exploring: Bools
    log_probs: Floats  # this and the next two are by option
    is_played: Bools
    is_tried: Bools


class _Rollout:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self._rng = rng = np.random.default_rng(batch.seed)
        self._policy = batch.policy
        self._features = batch.policy.features
        self._scale = np.float32(self._features.reward_scale(batch.game, batch.rules))
        options: dict[str, Any] = {"legal": "view", "skip_forced": True, "auto_reset": False}
        self._env = SelfPlayEnv(batch.game, batch.games, **options | asdict(batch.rules))
        self._has_history: Bools = rng.random(batch.games) >= _SHARE_WITHOUT_HISTORY
        explores = rng.random(batch.games) < _SHARE_EXPLORING * (batch.opponent is None)
        self._start_lengths = explores * rng.integers(1, _LONGEST_START + 1, batch.games)
        self._steps: list[_Step] = []
        self._alternatives: list[Engine[Any, Any]] = []  # the games after each step's tried moves

    def play(self) -> int:
        """Plays every game to its end, and returns the number of the learner's decisions."""
        opponent, env = self._batch.opponent, self._env
        if opponent is not None:
            opponent.reseed(self._seed())
        turns = env.reset(self._seed())
        while turns.running.any():
            ours = turns.running if opponent is None else turns.running & (turns.seat == 0)
            moves = np.zeros(len(ours), np.int64)
            if opponent is not None and len(games := where_true(turns.running & ~ours)):
                moves[games] = _opponent_moves(opponent, env.engine, games)
            if len(games := where_true(ours)):
                moves[games] = self._decide(games)
            turns = env.step(moves)
        return sum(len(step.games) for step in self._steps)

    def _decide(self, games: Ints) -> Ints:
        policy, features, view = self._policy, self._features, self._env.view(games)
        history = policy.shape.history and self._has_history[games]
        options, states, moves = features.of_view(view, history)
        states, moves, rows = self._placed_states(view, states), policy.placed(moves), options.rows
        log_probs = policy.log_probs(Inputs(options, states, moves))
        still_to_explore = self._start_lengths[games] - len(self._steps)
        exploring = still_to_explore > 0
        is_random = exploring & (self._rng.random(len(games)) < _RANDOM_MOVES)
        is_random |= still_to_explore == 1
        noise = self._rng.gumbel(size=len(rows))  # the best noisy logit is a sample
        places = LegalMoves(np.arange(len(rows)), options.offsets)
        picks = places.best(log_probs * ~is_random[rows] + noise)
        is_played = places.moves == picks[rows]
        is_tried = self._rng.random(len(rows)) < self._batch.alternatives * np.exp(log_probs)
        is_tried &= ~is_played & ~exploring[rows]
        if len(tried := where_true(is_tried)):
            self._alternatives.append(copies := self._env.engine.copy(games[rows[tried]]))
            copies.advance(features.to_moves(view[rows[tried]], options.moves[tried]))
        secrets = features.secrets(self._env.engine, games)
        notes = games, options.counts, exploring, log_probs, is_played, is_tried
        self._steps.append(_Step(view, states, moves, secrets, *notes))
        return features.to_moves(view, options.moves[picks])

    def _placed_states(self, view: View, states: Floats) -> Any:
        """The exploiter is told the other seat's mix, so it punishes any bias at once.

        That seat's gradient is then that of its exploitability, and it is the one that gets saved.
        """
        policy, features = self._policy, self._features
        if features.mix_size and len(rows := where_true(view.seat == _EXPLOITER)):
            columns = slice(features.state_size - features.mix_size, features.state_size)
            states[rows, columns] = features.mixes(
                view[rows],
                lambda seen: policy.log_probs(Inputs(seen.options, *map(policy.placed, seen[1:]))),
            )
        return policy.placed(states)

    def experience(self) -> Experience | None:
        batch, policy, players = self._batch, self._policy, self._batch.rules.players
        views, states, moves, *notes = map(list, zip(*self._steps, strict=True))
        secrets, games, counts, exploring, log_probs, played, tried = map(np.concatenate, notes)
        view, states = join_rows(views), policy.joined(states)
        hidden = policy.placed(self._features.hidden(view, secrets))
        values = policy.values(states, hidden, batch.opponent_bias)
        decisions = Decisions(
            seats=view.seat,
            following=_following(games),
            values=rotated(values[:, :players], -view.seat),
            rewards=self._final_values(self._env.engine)[games],
            counts=counts,
            played=where_true(played),
            probabilities=np.exp(log_probs),
            alternatives=where_true(tried),
            alternative_values=self._alternative_values(),
        )
        returns, advantages, outcomes = targets(decisions, batch.gae_lambda, batch.alternatives)
        returns = np.pad(rotated(returns, view.seat), ((0, 0), (0, values.shape[1] - players)))

        probabilities = keep_probabilities(advantages, counts, batch.keep) * ~exploring
        is_kept = self._rng.random(len(probabilities)) < probabilities
        if not len(kept := where_true(is_kept)):
            return None
        learned, has_kept_option = where_true(~exploring), is_kept.repeat(counts)
        return Experience(
            states=policy.packed([states], learned),
            hidden=policy.packed([hidden], learned),
            opponents=np.full(len(learned), batch.opponent_index),
            returns=returns[learned],
            is_kept=is_kept[learned],
            weights=1 / probabilities[kept],
            decoys=self._decoys(view, hidden, kept),
            counts=counts[kept],
            moves=policy.packed(moves, where_true(has_kept_option)),
            log_probs=log_probs[has_kept_option],
            advantages=advantages[has_kept_option],
            outcomes=outcomes[has_kept_option],
            is_valued=(played | tried)[has_kept_option],
        )

    def _alternative_values(self) -> Floats:
        """All at once, as most steps have only a few."""
        policy, features, players = self._policy, self._features, self._batch.rules.players
        ends = np.cumsum([0, *map(len, self._alternatives)])
        engine = self._env.engine.copy(np.zeros(ends[-1], np.int64))
        for copies, start in zip(self._alternatives, ends, strict=False):
            engine.paste(copies, start + np.arange(len(copies)))
        play_forced(engine, where_true(~engine.done))
        values, running = self._final_values(engine), where_true(~engine.done)
        for start in range(0, len(running), _POSITIONS_AT_ONCE):
            games = running[start : start + _POSITIONS_AT_ONCE]
            view = engine.view(games, history=False)
            hidden = policy.placed(features.hidden(view, features.secrets(engine, games)))
            states = self._placed_states(view, policy.critic_states(view))
            from_mover = policy.values(states, hidden)
            values[games] = rotated(from_mover[:, :players], -view.seat)
        return values

    def _final_values(self, engine: Engine[Any, Any]) -> Floats:
        """(games, seats): the rewards in the critic's units, or 0 while a game runs."""
        values = np.zeros((len(engine), engine.rules.players), np.float32)
        outcome = engine.outcome()
        values[outcome.games] = self._env.encoding.rewards(outcome) / self._scale
        return values

    def _decoys(self, view: View, hidden: Any, kept: Ints) -> Any:
        """Only in self-play, since a baseline's moves tell other things of its cards."""
        policy = self._policy
        has_decoy = self._rng.random(len(kept)) < _SHARE_WITH_DECOYS
        if not (policy.shape.guess and self._batch.opponent is None and has_decoy.any()):
            return policy.packed([hidden], kept)
        part = view[kept[has_decoy]]
        imagined = self._env.engine.imagine(part, self._seed())  # type: ignore[attr-defined]
        secrets = self._features.secrets(imagined, np.arange(len(part)))
        decoys = policy.placed(self._features.hidden(part, secrets))
        rows = np.where(has_decoy, len(view) + has_decoy.cumsum() - 1, kept)
        return policy.packed([hidden, decoys], rows)

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))


def _following(games: Ints) -> Ints:
    """For each decision, the next one in its game."""
    order, following = games.argsort(kind="stable"), np.full(len(games), END)
    following[order[:-1]] = np.where(np.diff(games[order]) == 0, order[1:], END)
    return following


def _opponent_moves(opponent: Agent, engine: Engine[Any, Any], games: Ints) -> Ints:
    try:
        moves = opponent.choose(engine.view(games))
        engine.check(moves, games)
    except Exception:
        take_turns(engine, opponent, games)  # which names the agent
        raise
    return moves


@compiled
def _copy_top_halves(
    floats: NDArray[np.int32], start: int, rows: Ints, halves: NDArray[np.int16]
) -> None:
    """The top half of a float32 is its bfloat16. `floats` has the rows from `start` on."""
    for place in range(len(rows)):
        if start <= rows[place] < start + len(floats):
            source, target = floats[rows[place] - start], halves[place]
            for column in range(len(source)):
                target[column] = source[column] + 0x8000 >> 16
