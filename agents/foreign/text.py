"""Agents that read a prompt and reply in words, such as language models."""

import asyncio
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from numbers import Real
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.agents.foreign.functions import move_of
from cardhall.agents.foreign.replies import final_answer
from cardhall.envs.core.arrays import Ints
from cardhall.envs.core.players import TurnError, name_of
from cardhall.envs.core.registry import all_games
from cardhall.envs.core.view import View
from cardhall.support.errors import IllegalMoveError, InputError, brief, whole_number

Ask: TypeAlias = Callable[[str], str | Awaitable[str | None] | None]

_MOST_TRIES = 100
_MOST_AT_ONCE = 1024
_QUOTED = 300  # characters of a refused reply, from its end


def from_text(
    ask: Ask,
    tries: int = 3,
    at_once: int = 32,
    *,
    timeout: float | None = 120,
    fallback: Callable[[Any], Any] | None = None,
    version: int = 1,
    name: str | None = None,
) -> Agent:
    """An agent from `ask(prompt)`, plain or async, which replies to `turn.prompt(version)`.

    It is asked up to `tries` times for a move, with `timeout` seconds for each reply, and for up to
    `at_once` games at a time. After that, `fallback(turn)` moves; by default, the first legal move.
    """
    if not callable(ask) or not (fallback is None or callable(fallback)):
        raise InputError(f"expected a function, not {brief(fallback if callable(ask) else ask)}")
    if timeout is not None and not (isinstance(timeout, Real) and timeout > 0):
        raise InputError(f"timeout must be a number of seconds above 0, not {brief(timeout)}")
    policy = TextPolicy(
        ask,
        whole_number("tries", tries, 1, _MOST_TRIES),
        whole_number("at_once", at_once, 1, _MOST_AT_ONCE),
        timeout,
        fallback,
        version,
    )
    return Agent(policy, name or getattr(ask, "__name__", None) or name_of(ask))


class Answer(NamedTuple):
    """A move, and what it took to get it."""

    move: int
    asked: int = 0  # 1, unless the turn was forced
    retries: int = 0
    timeouts: int = 0
    fallbacks: int = 0


@dataclass(frozen=True, eq=False)
class TextPolicy:
    ask: Ask
    tries: int
    at_once: int
    timeout: float | None
    fallback: Callable[[Any], Any] | None
    version: int

    def __call__(self, view: View, rng: np.random.Generator) -> Ints:
        futures = [self.answer(view[row]) for row in range(len(view))]
        try:
            return np.array([move_from(future, row) for row, future in enumerate(futures)])
        finally:
            for future in futures:
                future.cancel()

    def answer(self, view: View) -> Future[Answer | BaseException]:
        """Starts to ask about a view of one game."""
        if len(view.legal.moves) == 1:
            forced: Future[Answer | BaseException] = Future()
            forced.set_result(Answer(int(view.legal.moves[0])))
            return forced
        turn = view.readable()
        if not hasattr(turn, "prompt"):
            raise InputError("this game's turns have no prompt")
        prompt = turn.prompt(self.version)
        loop, semaphores = _event_loop(os.getpid())
        semaphore = semaphores.setdefault(self, asyncio.Semaphore(self.at_once))
        return asyncio.run_coroutine_threadsafe(self._in_turn(semaphore, view, turn, prompt), loop)

    async def _in_turn(
        self, semaphore: asyncio.Semaphore, view: View, turn: Any, prompt: str
    ) -> Answer | BaseException:
        async with semaphore:
            try:
                return await self._converse(view, turn, prompt)
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                return error  # raised, the last two would end the loop that all agents share

    async def _converse(self, view: View, turn: Any, prompt: str) -> Answer:
        timeouts = 0
        for retries in range(self.tries):
            try:
                async with asyncio.timeout(self.timeout):
                    reply = await self._reply(prompt)
            except TimeoutError:
                timeouts += 1
                continue
            try:
                return Answer(find_move(reply, view, turn), 1, retries, timeouts)
            except InputError as error:
                quoted = " ".join(reply[-_QUOTED:].split())
                prompt += f'\n\nYour reply ended: "{quoted}"\nIt was refused: {error}. Try again.'
        move = move_of(self.fallback(turn), view, 0) if self.fallback else view.legal.moves[0]
        return Answer(int(move), 1, self.tries - 1, timeouts, 1)

    async def _reply(self, prompt: str) -> str:
        reply: Any
        if inspect.iscoroutinefunction(self.ask):
            reply = self.ask(prompt)
        else:
            reply, error = await asyncio.wrap_future(_in_own_thread(self.ask, prompt))
            if error is not None:
                raise error
        if inspect.isawaitable(reply):
            reply = await reply
        if not isinstance(reply, str | int | None):  # a server that declines to reply gives None
            raise TypeError(f"a reply must be text, not {brief(reply)}")
        return "" if reply is None else str(reply)


def move_from(future: Future[Answer | BaseException], row: int) -> int:
    """Waits for an answer about that row of a view."""
    answer = future.result()
    if isinstance(answer, KeyboardInterrupt):
        raise answer
    if isinstance(answer, BaseException):
        raise TurnError(row) from answer
    return answer.move


def find_move(reply: str, view: View, turn: Any) -> int:
    """The legal move that a reply settles on, or an `InputError` with the reason to tell it."""
    move = view.parse_move(
        final_answer(turn, reply, lambda text: view.move_text(view.parse_move(text)))
    )
    if move in view.legal.moves:
        return move
    reason = f"{view.move_text(move)} is not a legal move"
    for engine in (game.engine for game in all_games()):
        if isinstance(view.rules, engine.rules_type) and hasattr(engine, "imagine"):
            try:
                engine.imagine(view, seed=0).check([move])
            except IllegalMoveError as error:
                reason += f": {error.reason}"
    raise InputError(reason)


@cache
def _event_loop(
    process: int,
) -> tuple[asyncio.AbstractEventLoop, WeakKeyDictionary[TextPolicy, asyncio.Semaphore]]:
    """One for the life of a process, as an async client stays bound to the loop that it first met.

    Its own thread keeps it apart from any loop that the caller runs in, such as a notebook's.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="text agents", daemon=True).start()
    return loop, WeakKeyDictionary()


def _in_own_thread(ask: Ask, prompt: str) -> Future[tuple[Any, BaseException | None]]:
    """Not in a pool, where a call that never returns would hold its place, and the exit."""
    future: Future[tuple[Any, BaseException | None]] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            future.set_result((ask(prompt), None))
        except BaseException as error:
            future.set_result((None, error))

    threading.Thread(target=call, daemon=True).start()
    return future
