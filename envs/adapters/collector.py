"""Turns the steps of a self-play env into each seat's own trajectories."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cardhall.envs.adapters.actions import action_array
from cardhall.envs.adapters.self_play import SelfPlayEnv
from cardhall.envs.core.arrays import Bools, Floats, Ints, OwnsArrays, as_array, where_true
from cardhall.envs.core.engine import ResetOptions
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.seeds import SeedLike
from cardhall.envs.core.stepper import Turns
from cardhall.support.compiled import bounds_checked
from cardhall.support.errors import InputError, brief

_Columns: TypeAlias = dict[str, NDArray[Any]]
_SHOWN = ("observation", "action_mask", "legal_actions", "seat")


@dataclass(eq=False)
class Trajectories:
    """The decisions of finished games, a row each: by game, then by seat, then in order of play.

    A trajectory is all that one seat decided in one game.
    """

    observation: Floats  # (decisions, size)
    action_mask: Bools  # (decisions, actions)
    legal_actions: Ints  # (decisions, most)
    seat: Ints  # (decisions,)
    action: Ints  # (decisions,) as given, even where a substitute was played
    game: Ints  # (decisions,) counts the games in the order in which they were dealt
    index: Ints  # (decisions,) counts the decisions in the order in which they were collected
    final_rewards: Floats  # (decisions, seats) of the decision's game, by seat
    extras: dict[str, NDArray[Any]]  # each (decisions, ...) as given to `Collector.step`
    gamma: float

    def __len__(self) -> int:
        return len(self.seat)

    @cached_property
    def done(self) -> Bools:
        """Whether a decision is its seat's last of the game."""
        done = np.ones(len(self), np.bool_)
        done[:-1] = (self.game[1:] != self.game[:-1]) | (self.seat[1:] != self.seat[:-1])
        return done

    @cached_property
    def offsets(self) -> Ints:
        """Trajectory `i` is the rows `offsets[i]:offsets[i + 1]`."""
        return np.append(0, where_true(self.done) + 1)

    @cached_property
    def reward(self) -> Floats:
        """The seat's reward for the game at its last decision, whoever ended it; 0 before."""
        return np.where(self.done, self._own_rewards, np.float32(0))

    @cached_property
    def returns(self) -> Floats:
        """The seat's reward, times `gamma` for each of its own decisions still to come."""
        to_come = self.offsets[1:].repeat(np.diff(self.offsets)) - 1 - np.arange(len(self))
        returns: Floats = (self._own_rewards * self.gamma**to_come).astype(np.float32)
        return returns

    @cached_property
    def next_observation(self) -> Floats:
        return self.following(self.observation)

    @cached_property
    def next_action_mask(self) -> Bools:
        return self.following(self.action_mask)

    @cached_property
    def next_legal_actions(self) -> Ints:
        return self.following(self.legal_actions, NO_MOVE)

    def following(self, values: ArrayLike, fill: float = 0) -> NDArray[Any]:
        """For each decision, the row of `values` at its seat's next one; `fill` after the last."""
        following = np.roll(_rows("values", values, len(self)), -1, axis=0)
        following[self.done] = fill
        return following

    def padded(self, values: ArrayLike, fill: float = 0) -> NDArray[Any]:
        """`values` as (trajectories, longest, ...), for a recurrent network."""
        return padded_runs(values, self.offsets, fill)

    def lambda_returns(self, values: ArrayLike, gae_lambda: float) -> Floats:
        """A critic's targets, in the shape of its `values`. Less the values, they are GAE.

        Values (decisions,) are the mover's, and the targets follow its own trajectory. Values
        (decisions, seats) start with the mover's, and the targets follow all of a game's decisions.
        """
        given = _rows("values", values, len(self)).astype(np.float32)
        rates = self.gamma, _share("gae_lambda", gae_lambda)
        if given.ndim == 1:
            chains, rewards = self.done.cumsum() - self.done, self._own_rewards[:, None]
            rows = np.arange(len(self))
            return _backwards(rows, chains, 0 * rows, rewards, given[:, None], *rates)[:, 0]
        if given.ndim != 2 or given.shape[1] < self.final_rewards.shape[1]:
            raise InputError(f"values need a column for each seat, not the shape {given.shape}")
        rows = np.lexsort((self.index, self.game))
        return _backwards(rows, self.game, self.seat, self.final_rewards, given, *rates)

    @property
    def _own_rewards(self) -> Floats:
        return self.final_rewards[np.arange(len(self)), self.seat]


class Collector(OwnsArrays):
    """Steps a self-play env for you, and keeps each decision until its game is taken."""

    def __init__(self, games: SelfPlayEnv, gamma: float = 1.0) -> None:
        if not isinstance(games, SelfPlayEnv):
            raise InputError(f"expected what cardhall.self_play_env makes, not {brief(games)}")
        self.games = games
        self.gamma = _share("gamma", gamma)
        self._turns: Turns | None = None
        self._numbers = np.arange(games.num_envs)  # of the game now at each table
        self._dealt = self._collected = 0
        self._held: list[_Columns] = []
        self._extras: list[_Columns] = []
        self._ended: list[tuple[Ints, Floats]] = []  # games by number, and their rewards

    def reset(self, seed: SeedLike | None = None, options: ResetOptions = None) -> Turns:
        """The env's `reset`. Finished games stay to be taken, and the others are dropped."""
        self._turns = self.games.reset(seed, options)
        self._number(np.arange(self.games.num_envs))
        return self._turns

    def step(self, actions: Any, keep: ArrayLike | None = None, **extras: ArrayLike) -> Turns:
        """The env's `step`. Flags in `keep` leave out decisions, such as an opponent's.

        Each of `extras` has a row for every game, or else for every decision that is kept. Rows
        that differ in width are padded with 0, or with -1 under the name `legal_actions`.
        """
        turns, games = self._turns, self.games.num_envs
        if turns is None or turns is not self.games.turns:
            raise InputError("reset and step the env through its collector; call reset() on that")
        actions = action_array(actions, games)
        flags = turns.running if keep is None else _rows("keep", keep, games)
        if flags.dtype != np.bool_ or flags.ndim != 1:
            raise InputError(f"keep must be {games} booleans, not {brief(keep)}")
        kept = where_true(flags & turns.running)
        own = {name: getattr(turns, name)[kept] for name in _SHOWN}
        own["action"] = actions[kept]
        own["game"] = self._numbers[kept]
        own["index"] = self._collected + np.arange(len(kept))
        given = self._checked(extras, kept) if len(kept) else {}
        self._turns = turns = self.games.step(actions)
        if len(kept):
            self._held.append(own)
            self._extras.append(given)
            self._collected += len(kept)
        if len(ended := where_true(turns.done)):
            self._ended.append((self._numbers[ended], turns.rewards[ended]))
            self._number(ended)
        return turns

    def take(self) -> Trajectories:
        """All the games that have ended since the last `take`. Those still running stay."""
        if self._turns is None:
            raise InputError("no game is running; call the collector's reset()")
        nothing: _Columns = {name: getattr(self._turns, name)[:0] for name in _SHOWN}
        nothing |= dict.fromkeys(("action", "game", "index"), self._numbers[:0])
        ended = [(self._numbers[:0], self._turns.rewards[:0]), *self._ended]
        numbers, rewards = map(np.concatenate, zip(*ended, strict=True))
        held = self._held or [nothing]
        games, seats = (np.concatenate([each[name] for each in held]) for name in ("game", "seat"))
        # Finished games come first, then running ones, and last those that a reset cut short.
        stage = np.where(np.isin(games, numbers), 0, 2 - np.isin(games, self._numbers))
        places = np.empty(len(games), np.int64)
        places[np.lexsort((seats, games, stage))] = np.arange(len(games))
        finished, waiting = np.bincount(stage, minlength=2).cumsum()[:2]
        own = _joined(held, places)
        extras = _joined(self._extras, places)
        self._held, self._extras, self._ended = [], [], []
        if waiting > finished:
            self._held.append({name: each[finished:waiting].copy() for name, each in own.items()})
            self._extras.append(
                {name: each[finished:waiting].copy() for name, each in extras.items()}
            )
        own = {name: each[:finished] for name, each in own.items()}
        by_number = numbers.argsort()
        return Trajectories(
            **own,
            final_rewards=rewards[by_number[numbers[by_number].searchsorted(own["game"])]],
            extras={name: each[:finished] for name, each in extras.items()},
            gamma=self.gamma,
        )

    def _number(self, tables: Ints) -> None:
        self._numbers[tables] = self._dealt + np.arange(len(tables))
        self._dealt += len(tables)

    def _checked(self, extras: dict[str, ArrayLike], kept: Ints) -> _Columns:
        checked = {}
        for name, values in extras.items():
            rows = _rows(name, values, self.games.num_envs, len(kept))
            checked[name] = rows.copy() if len(rows) == len(kept) else rows[kept]
        if self._extras and _dimensions(checked) != (before := _dimensions(self._extras[0])):
            raise InputError(
                f"every step needs the same extras; by their dimensions, these are "
                f"{_dimensions(checked)} and the earlier ones {before}"
            )
        return checked


def padded_runs(values: ArrayLike, offsets: Ints, fill: float) -> NDArray[Any]:
    """The runs `values[offsets[i]:offsets[i + 1]]` as (runs, longest, ...)."""
    given, lengths = _rows("values", values, offsets[-1]), np.diff(offsets)
    held = np.arange(lengths.max(initial=0)) < lengths[:, None]
    padded = np.full(held.shape + given.shape[1:], fill, given.dtype)
    padded[held] = given
    return padded


def _dimensions(columns: _Columns) -> dict[str, int]:
    return {name: rows.ndim for name, rows in columns.items()}


def _joined(steps: list[_Columns], places: Ints) -> _Columns:
    """The rows of all steps, each at its place. Narrower ones are padded."""
    joined = {}
    for name in steps[0] if steps else ():
        parts, start = [step[name] for step in steps], 0
        shapes = {part.shape[1:] for part in parts}
        shape = len(places), *map(max, zip(*shapes, strict=True))
        joined[name] = whole = np.empty(shape, np.result_type(*{part.dtype for part in parts}))
        if len(shapes) > 1:
            whole.fill(NO_MOVE if name == "legal_actions" else 0)
        for part in parts:
            as_wide = whole[:, *map(slice, part.shape[1:])]
            as_wide[places[start : start + len(part)]] = part
            start += len(part)
    return joined


def _rows(name: str, values: Any, *counts: int) -> NDArray[Any]:
    rows = as_array(values)
    if not rows.ndim or len(rows) not in counts:
        wanted = " or ".join(f"{count:,}" for count in dict.fromkeys(counts))
        raise InputError(f"{name} must have {wanted} rows, not the shape {rows.shape}")
    return rows


def _share(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {brief(value)}")
    return float(value)


@bounds_checked
def _backwards(
    rows: Ints,
    chains: Ints,
    seats: Ints,
    rewards: Floats,
    values: Floats,
    gamma: float,
    gae_lambda: float,
) -> Floats:
    """`rows` lists each chain's decisions together and in order; `rewards` is by seat."""
    players = rewards.shape[1]
    returns, later = np.zeros(values.shape, np.float32), np.zeros(players)
    for place in range(len(rows) - 1, -1, -1):
        row = rows[place]
        is_last = place == len(rows) - 1 or chains[rows[place + 1]] != chains[row]
        for column in range(players):
            seat = (seats[row] + column) % players
            target = rewards[row, seat] if is_last else gamma * later[seat]
            returns[row, column] = target
            later[seat] = gae_lambda * target + (1 - gae_lambda) * values[row, column]
    return returns
