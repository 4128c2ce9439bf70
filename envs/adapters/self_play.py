"""A batch of games in which the caller plays every seat."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from cardhall.envs.adapters.actions import action_array, moves_of
from cardhall.envs.adapters.learner_seat import dealt_copy
from cardhall.envs.core.arrays import Bools, Floats, Ints, OwnsArrays, where_true
from cardhall.envs.core.encoding import action_space, observation_box
from cardhall.envs.core.engine import Games, ResetOptions, open_tables
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import SeedLike
from cardhall.envs.core.stepper import (
    ACTIONS,
    BLOCK,
    LEGAL_MOVES,
    MOVES,
    REFUSED,
    Turns,
    deal,
    play_forced,
)
from cardhall.envs.core.view import View
from cardhall.envs.records import Writer, records_of
from cardhall.support.errors import InputError, one_of, whole_number
from cardhall.support.memory import require_memory

_MOST_THREADS = 256
_LISTED_BESIDE_MASKS = 8 * BLOCK


class SelfPlayEnv(OwnsArrays):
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
        self.skip_forced = bool(skip_forced)
        self.auto_reset = bool(auto_reset)
        self.copy = copy
        self.game = game
        self.encoding = encoding = game.configure(**options)
        self.num_envs = games = whole_number("num_envs", num_envs, 1, 2**62)
        self._threads = min(whole_number("threads", threads, 1, _MOST_THREADS), games)
        self._observation_size = 0 if legal == "view" else encoding.layout.size
        self._mask_size = encoding.action_count if legal == "mask" else 0
        listed = encoding.most_legal_actions if legal == "padded" else 0
        # The caller still holds the last observations and actions while the next are written.
        require_memory(games, 3 * (4 * self._observation_size + self._mask_size + 4 * listed))
        self.engine = game.engine(games, encoding.rules)
        self.single_observation_space = observation_box(encoding)
        self.single_action_space = action_space(encoding)
        self._stepper = encoding.stepper(self.engine)
        self._all = np.arange(games)
        self._head_start = 0  # how many games the calling thread takes beyond its even share
        self._lists = np.full((games, 0), NO_MOVE, np.int32)  # they widen as needed
        self._shared_columns = 0  # of those, how many the caller was last given without a copy
        self._buffers: tuple[Floats | None, Bools | None] = None, None
        self.turns: Turns | None = None  # what `reset` or `step` last returned
        self._writer = None if record is None else Writer(record)

    def reset(self, seed: SeedLike | None = None, options: ResetOptions = None) -> Turns:
        """Deal every game. Game `i` is seeded with `seed + i`, or `seed[i]`."""
        if self.turns is None:
            open_tables(self.engine)
        fresh = dealt_copy(self.engine, self._all, seed, options)
        if self.skip_forced and len(ended := play_forced(fresh, self._all)):
            if options:
                raise InputError("the game ends before any seat has a choice")
            deal(fresh, ended, self.skip_forced)
        self.engine.paste(fresh)
        turns = self._blank_turns()
        return self._completed(turns, self._show(turns))

    def step(self, actions: Any) -> Turns:
        """Play one action in every running game. If any is refused, none is played."""
        if self.turns is None:
            raise InputError("no game is running; call reset()")
        choices, turns = action_array(actions, self.num_envs), self._blank_turns()
        deal_again = self.auto_reset and self._writer is None
        most = REFUSED
        if self._threads == 1:
            given = MOVES if self.legal == "view" else ACTIONS
            most = self._step(choices, given, deal_again, turns, range(self.num_envs))
        if most == REFUSED:  # no thread may start before all the actions are known to be legal
            moves, substituted = self._moves_of(choices)
            turns.illegal[substituted] = True
            most = self._in_parts(partial(self._step, moves, LEGAL_MOVES, deal_again, turns))
        if self._writer is None or not turns.done.any():
            return self._completed(turns, most)
        records = records_of(self.game, self.engine, turns.done)
        if self.auto_reset:
            deal(self.engine, where_true(turns.done), self.skip_forced)
        self._completed(turns, self._show(turns))
        self._writer.write(*records)
        return turns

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

    def _moves_of(self, actions: Ints) -> tuple[Ints, Ints]:
        """Each game's legal move, or `NO_MOVE` if it is over; and which games got a substitute."""
        if self.auto_reset:
            return self._checked(self._all, actions)
        moves, running = np.full(self.num_envs, NO_MOVE), where_true(~self.engine.done)
        moves[running], substituted = self._checked(running, actions[running])
        return moves, substituted

    def _checked(self, games: Ints, actions: Ints) -> tuple[Ints, Ints]:
        if self.legal != "view":
            return moves_of(self._stepper, games, actions, self.illegal)
        self.engine.check(actions, games)
        return actions, games[:0]

    def _blank_turns(self) -> Turns:
        games = self.num_envs
        observations = _reused(self._buffers[0], (games, self._observation_size), "f")
        masks = _reused(self._buffers[1], (games, self._mask_size), "?")
        self._buffers = (None, None) if self.copy else (observations, masks)
        lists = self._lists
        if self.legal == "mask":
            lists = np.empty((games, _LISTED_BESIDE_MASKS), np.int32)
        return Turns(
            observation=observations,
            action_mask=masks,
            legal_actions=self._lists[:, : self._shared_columns],
            seat=np.empty(games, np.int64),
            running=np.empty(games, np.bool_),
            rewards=np.zeros((games, self.encoding.rules.players), np.float32),
            done=np.zeros(games, np.bool_),
            illegal=np.zeros(games, np.bool_),
            _lists=lists,
            _counts=np.empty(games, np.int32),
        )

    def _step(self, choices: Ints, given: int, deal_again: bool, turns: Turns, part: range) -> int:
        return self._stepper.step(choices, given, part, self.skip_forced, deal_again, turns)

    def _show(self, turns: Turns) -> int:
        """Fills `turns` without a move, and returns the most legal actions that a game has."""
        no_moves = np.full(self.num_envs, NO_MOVE)
        return self._in_parts(partial(self._step, no_moves, LEGAL_MOVES, False, turns))

    def _completed(self, turns: Turns, most: int) -> Turns:
        if self.legal == "padded":
            if most > self._lists.shape[1]:
                width = BLOCK * (most // BLOCK + 2)
                turns._lists = self._lists = np.full((self.num_envs, width), NO_MOVE, np.int32)
                self._show(turns)
            turns.legal_actions = self._lists[:, :most]
            self._shared_columns = 0 if self.copy else most
            if self.copy:
                turns.legal_actions = turns._lists = turns.legal_actions.copy()
        turns.running[:] = self.auto_reset or ~self.engine.done
        self.turns = turns
        return turns

    def _in_parts(self, work: Callable[[range], int]) -> int:
        """Shares the games among the threads, and returns the highest of their answers."""
        if self._threads == 1:
            return work(range(self.num_envs))
        games, others = self.num_envs, self._threads - 1
        own = games // self._threads + self._head_start
        edges = [own + (games - own) * part // others for part in range(self._threads)]
        pool = _thread_pool(others, os.getpid())
        pending = [pool.submit(work, range(start, stop)) for start, stop in pairwise(edges)]
        try:
            most = work(range(own))
            # A thread is slow to wake, so the caller takes more games until it seldom has to wait.
            shift = games // 256 * (-1 if all(each.done() for each in pending) else 3)
            self._head_start = min(max(self._head_start + shift, 0), (games - others) // 4)
            return max(most, *(each.result() for each in pending))
        except BaseException:
            wait(pending)
            raise


def _reused(array: Any, shape: tuple[int, int], kind: str) -> Any:
    """`array`, unless its holder has reshaped it or made it read-only; or else a new one."""
    intact = array is not None and array.flags.carray and array.dtype.char == kind
    return array if intact and array.shape == shape else np.empty(shape, kind)


@cache
def _thread_pool(threads: int, process: int) -> ThreadPoolExecutor:
    """Kept outside the envs, so that they can be copied. A forked process needs its own."""
    return ThreadPoolExecutor(threads, "cardhall")
