"""A batch of games in which the caller plays every seat."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise
from typing import Any, TypeVar

import numpy as np

from cardhall.envs.adapters.actions import action_array, moves_of, refuse, substitute
from cardhall.envs.adapters.learner_seat import dealt_copy
from cardhall.envs.core import spaces
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.envs.core.engine import Engine, Games, ResetOptions
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.registry import Fields, Game
from cardhall.envs.core.seeds import SeedLike
from cardhall.envs.core.stepper import MOVER, NO_MASKS
from cardhall.envs.core.view import View
from cardhall.envs.records import Writer, records_of
from cardhall.support.compiled import bounds_checked, compiled
from cardhall.support.errors import IllegalMoveError, InputError, one_of, whole_number
from cardhall.support.memory import require_memory

_Result = TypeVar("_Result")
_MOST_THREADS = 256
_MOST_DEALS_WITHOUT_A_CHOICE = 100


@dataclass(eq=False)
class Turns:
    """The turn that waits in each game, and the rewards of the games that the last step ended.

    An array that the env's `legal` option does not ask for has no columns.
    """

    observation: Floats  # (games, size) of the seat to move
    action_mask: Bools  # (games, actions)
    legal_actions: Ints  # (games, most) in ascending order, and then -1
    seat: Ints  # (games,) who is to move
    running: Bools  # (games,) False only for a finished game that is not dealt again
    rewards: Floats  # (games, seats) zero unless `done`
    done: Bools  # (games,) whether the last step ended the game that was here
    illegal: Bools  # (games,) whether the last step played a substitute

    def sample(self, rng: np.random.Generator) -> Ints:
        """A legal action for each game, uniformly; -1 where none is running."""
        luck = rng.random(len(self.seat))
        if self.action_mask.shape[1]:
            return _draw_from_masks(self.action_mask.view(np.uint8), luck)
        if not self.observation.shape[1]:
            raise InputError("with legal='view', draw from view().legal.sample(rng)")
        return _draw_from_lists(self.legal_actions, luck)


class SelfPlayEnv:
    """Steps all its games in one engine. `cardhall.self_play_env` makes one."""

    def __init__(
        self,
        game: Game,
        num_envs: int = 1,
        *,
        legal: str = "mask",
        skip_forced: bool = False,
        auto_reset: bool = True,
        illegal: str = "raise",
        copy: bool = True,
        threads: int = 1,
        record: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        one_of("legal", legal, ["mask", "padded", "view"])
        one_of("illegal", illegal, ["raise"] if legal == "view" else ["raise", "substitute"])
        one_of("skip_forced", skip_forced, [False, True])
        one_of("auto_reset", auto_reset, [False, True])
        one_of("copy", copy, [False, True])
        self.legal, self.illegal = legal, illegal
        self.skip_forced = skip_forced
        self.auto_reset = auto_reset
        self.copy = copy
        self.game = game
        self.encoding = encoding = game.configure(**options)
        self.num_envs = games = whole_number("num_envs", num_envs, 1, 2**62)
        threads = min(whole_number("threads", threads, 1, _MOST_THREADS), games)
        self._observation_size = 0 if legal == "view" else encoding.layout.size
        self._mask_size = encoding.action_count if legal == "mask" else 0
        # The caller still holds the last observations and masks while the next are written.
        require_memory(games, 3 * (4 * self._observation_size + self._mask_size))
        self.engine = game.engine(games, encoding.rules)
        self.single_observation_space = spaces.observation_box(encoding)
        self.single_action_space = spaces.action_space(encoding)
        self._stepper = encoding.stepper(self.engine)
        self._all = np.arange(games)
        edges = np.linspace(0, games, threads + 1).astype(int).tolist()
        self._parts = [slice(start, stop) for start, stop in pairwise(edges)]
        self._lists = np.full((games, int(legal == "padded")), NO_MOVE, np.int32)
        self._buffers: tuple[Floats, Bools] | None = None
        self.turns: Turns | None = None  # what `reset` or `step` last returned
        self._writer = None if record is None else Writer(record)

    def reset(self, seed: SeedLike | None = None, options: ResetOptions = None) -> Turns:
        """Deal every game. Game `i` is seeded with `seed + i`, or `seed[i]`."""
        fresh = dealt_copy(self.engine, self._all, seed, options)
        if self.skip_forced and len(ended := _play_forced(fresh, self._all)):
            if options:
                raise InputError("the game ends before any seat has a choice")
            self._deal(fresh, ended)
        self.engine.paste(fresh)
        turns = self._blank_turns()
        return self._completed(turns, self._in_parts(lambda part: self._show(part, turns)))

    def step(self, actions: Any) -> Turns:
        """Play one action in every running game. If any is refused, none is played."""
        if self.turns is None:
            raise InputError("no game is running; call reset()")
        actions = action_array(actions, self.num_envs)
        turns = self._blank_turns()
        records: dict[int, list[Fields]] = {}

        def play(part: slice) -> int:
            games, moves = plays[self._parts.index(part)]
            records[part.start] = self._play(games, moves, turns)
            return self._show(part, turns)

        try:
            plays = self._in_parts(lambda part: self._checked(part, actions, turns))
            widths = self._in_parts(play)
        except IllegalMoveError as error:
            if self.legal != "view":
                refuse(self._stepper, error.game, int(actions[error.game]))
            raise
        if self._writer and turns.done.any():
            self._writer.write(*chain.from_iterable(records[start] for start in sorted(records)))
        return self._completed(turns, widths)

    def view(self, games: Games = None, history: bool = True) -> View:
        """What the seats to move may know, as agents and move features take it."""
        if self.turns is None:
            raise InputError("no game is running; call reset()")
        view: View = self.engine.view(games, None, history)
        return view

    def state(self) -> Floats:
        """Every whole game, hidden cards included, for centralised critics."""
        return self.encoding.state(self.engine)

    def close(self) -> None:
        """There is nothing to release."""

    def _checked(self, part: slice, actions: Ints, turns: Turns) -> tuple[Ints, Ints]:
        """The running games of one thread's part, and their moves."""
        games, actions = self._all[part], actions[part]
        if not self.auto_reset:
            running = ~self.engine.done[part]
            games, actions = games[running], actions[running]
        moves = actions if self.legal == "view" else moves_of(self._stepper, games, actions)
        if self.illegal == "substitute":
            turns.illegal[substitute(self._stepper, games, actions, moves)] = True
        elif len(self._parts) > 1:  # no thread may play before all have checked
            self.engine.check(moves, games)
        return games, moves

    def _play(self, games: Ints, moves: Ints, turns: Turns) -> list[Fields]:
        """Plays, settles and deals again. Returns the records that are to be written."""
        ended = self.engine.advance(moves, games)
        if self.skip_forced:
            ended = np.union1d(ended, _play_forced(self.engine, games))
        if not len(ended):
            return []
        turns.rewards[ended] = self.encoding.rewards(self.engine.outcome(ended))
        turns.done[ended] = True
        records = records_of(self.game, self.engine, ended) if self._writer else []
        if self.auto_reset:
            self._deal(self.engine, ended)
        return records

    def _deal(self, engine: Engine[Any, Any], games: Ints) -> None:
        for _ in range(_MOST_DEALS_WITHOUT_A_CHOICE):
            engine.reset(games=games)
            if not self.skip_forced or not len(games := _play_forced(engine, games)):
                return
        raise InputError("under these rules no seat ever has a choice, so use skip_forced=False")

    def _blank_turns(self) -> Turns:
        games = self.num_envs
        observations, masks = self._buffers or (
            np.empty((games, self._observation_size), np.float32),
            np.empty((games, self._mask_size), np.bool_),
        )
        self._buffers = None if self.copy else (observations, masks)
        rewards = np.zeros((games, self.encoding.rules.players), np.float32)
        running, done, illegal = np.zeros((3, games), np.bool_)
        return Turns(observations, masks, self._lists, self._all, running, rewards, done, illegal)

    def _show(self, part: slice, turns: Turns) -> int:
        """Writes one thread's rows, and returns how wide their lists of legal actions must be."""
        games, observations = self._all[part], turns.observation[part]
        if self.legal == "mask":
            self._stepper.show(games, MOVER, observations, turns.action_mask[part].view(np.int8))
        elif self.legal == "padded":
            return self._stepper.show(games, MOVER, observations, NO_MASKS, self._lists[part])
        return 0

    def _completed(self, turns: Turns, widths: list[int]) -> Turns:
        most = max(widths)
        if most > self._lists.shape[1]:
            self._lists = np.full((self.num_envs, most + most // 2), NO_MOVE, np.int32)
            self._in_parts(lambda part: self._show(part, turns))
        turns.legal_actions = self._lists[:, :most].copy() if self.copy else self._lists[:, :most]
        turns.seat = self.engine.seat
        turns.running = np.ones(self.num_envs, np.bool_) if self.auto_reset else ~self.engine.done
        self.turns = turns
        return turns

    def _in_parts(self, work: Callable[[slice], _Result]) -> list[_Result]:
        first, *others = self._parts
        if not others:
            return [work(first)]
        pool = _thread_pool(len(others), os.getpid())
        pending = [pool.submit(work, part) for part in others]
        try:
            return [work(first), *(each.result() for each in pending)]
        except BaseException:
            wait(pending)
            raise


@cache
def _thread_pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept outside the envs, so that they can be copied. A forked process needs its own."""
    return ThreadPoolExecutor(threads, "cardhall")


def _play_forced(engine: Engine[Any, Any], games: Ints) -> Ints:
    """Plays on in `games` until a seat has a choice, and returns those that this ends."""
    ended = [games[:0]]
    while len(games):
        legal = engine.view(games, None, False).legal
        forced = legal.counts == 1
        if len(games := games[forced]):
            ended.append(engine.advance(legal.moves[legal.offsets[:-1][forced]], games))
    return np.sort(np.concatenate(ended))


@compiled
def _draw_from_masks(masks: Ints, luck: Floats) -> Ints:
    drawn = np.full(len(luck), NO_MOVE)
    for row in range(min(len(luck), len(masks))):
        mask, count = masks[row], np.uint16(0)
        for action in range(len(mask)):
            count = np.uint16(count + mask[action])  # a narrow sum fills wider vectors
        skipped = int(luck[row] * count)
        for action in range(len(mask) if count else 0):
            skipped -= mask[action]
            if skipped < 0:
                drawn[row] = action
                break
    return drawn


@bounds_checked
def _draw_from_lists(lists: Ints, luck: Floats) -> Ints:
    drawn = np.full(len(luck), NO_MOVE)
    for row in range(len(luck)):
        count = 0
        while count < lists.shape[1] and lists[row, count] != NO_MOVE:
            count += 1
        if count:
            drawn[row] = lists[row, int(luck[row] * count)]
    return drawn
