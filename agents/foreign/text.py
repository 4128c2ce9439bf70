"""Agents that read a prompt and reply in words, such as language models."""

import asyncio
import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from cardhall.agents.agent import Agent
from cardhall.agents.foreign.asking import Answer, AskedPolicy, legal_move
from cardhall.agents.foreign.replies import final_answer, text_of
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import NoAnswerError, TurnError, name_of
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.core.view import View
from cardhall.support.errors import InputError, brief, whole_number

Ask: TypeAlias = Callable[[str], Any]  # gives what `text_of` takes, or an awaitable of that
Pending: TypeAlias = Future[Answer | BaseException]

_MOST_TRIES = 100
_MOST_AT_ONCE = 1024
_QUOTED = 300  # characters of a refused reply, from its end
_BUSY = (429, 502, 503, 504, 529)  # HTTP statuses
_PAUSES = (0.5, 1, 2, 4, 8, 16, 32)  # seconds, which outlast a limit for each minute
_LONGEST_PAUSE = 120
_SHORTEST_PATIENCE = 10  # seconds to wait for late calls that hold every place
_OTHER_LOOP = ("different event loop", "different loop", "Event loop is closed")
_NEW_CLIENT = (
    "an async client works only on the event loop that first used it, so give the agent a new "
    "client that nothing else uses, or make one inside the function"
)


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
    `at_once` games at a time. After that, `fallback(turn)` moves; by default, at random.
    """
    if not callable(ask):
        raise InputError(f"expected a function, not {brief(ask)}")
    policy = TextPolicy(
        ask,
        whole_number("tries", tries, 1, _MOST_TRIES),
        whole_number("at_once", at_once, 1, _MOST_AT_ONCE),
        version,
        name=name or getattr(ask, "__name__", None) or name_of(ask),
        given_name=name,
        timeout=timeout,
        fallback=fallback,
    )
    return Agent(policy, policy.name)


@dataclass(eq=False)
class TextPolicy(AskedPolicy):
    ask: Ask
    tries: int
    at_once: int
    version: int

    def start(self, view: View, seed: int) -> Pending:
        """Starts to ask about a view of one game. `seed` is for what the function draws."""
        if len(view.legal.moves) == 1:
            forced: Pending = Future()
            forced.set_result(Answer(int(view.legal.moves[0])))
            return forced
        turn = view.readable()
        if not hasattr(turn, "prompt"):
            raise InputError("this game's turns have no prompt")
        prompt = turn.prompt(self.version)
        loop, by_policy = _event_loop(os.getpid())
        calls = by_policy.setdefault(self, _Calls(self.ask, self.at_once, self.timeout))
        asking = self._in_turn(calls, view, turn, prompt, seed)
        return asyncio.run_coroutine_threadsafe(asking, loop)

    def _answers(self, view: View, rng: np.random.Generator) -> list[Answer]:
        seeds = rng.integers(2**63, size=len(view)).tolist()
        futures = [self.start(view[row], seed) for row, seed in enumerate(seeds)]
        try:
            return [answer_from(future, row) for row, future in enumerate(futures)]
        finally:
            for future in futures:
                future.cancel()

    async def _in_turn(
        self, calls: "_Calls", view: View, turn: Any, prompt: str, seed: int
    ) -> Answer | BaseException:
        async with calls.turns:
            try:
                return await self._converse(calls, view, turn, prompt, seed)
            except (Exception, SystemExit, KeyboardInterrupt) as error:
                return error  # raised, the last two would end the loop that all agents share

    async def _converse(
        self, calls: "_Calls", view: View, turn: Any, prompt: str, seed: int
    ) -> Answer:
        replies: list[str] = []
        replies_before = calls.replies
        for retries in range(self.tries):
            if (reply := await calls.reply_to(prompt, derive_seed(seed, "torch", retries))) is None:
                continue
            self._silent_turns = 0
            replies.append(reply)
            try:
                move = find_move(reply, view, turn)
                return Answer(move, 1, retries, retries + 1 - len(replies), 0, replies)
            except InputError as error:
                quoted = " ".join(reply[-_QUOTED:].split())
                prompt += f'\n\nYour reply ended: "{quoted}"\nIt was refused: {error}. Try again.'
        # Turns that hang beside others that are answered end together, but are no outage.
        if calls.replies == replies_before:
            hint = f"; if the server is up: {_NEW_CLIENT}" * inspect.iscoroutinefunction(self.ask)
            self._count_silent_turn(f"every try timed out{hint}")
        return Answer(NO_MOVE, 1, self.tries - 1, self.tries - len(replies), 1, replies)


def answer_from(future: Pending, row: int) -> Answer:
    """Waits for an answer about that row of a view."""
    answer = future.result()
    if isinstance(answer, KeyboardInterrupt):
        raise answer
    if isinstance(answer, BaseException):
        raise TurnError(row) from answer
    return answer


def find_move(reply: str, view: View, turn: Any) -> int:
    """The legal move that a reply ends on, or an `InputError` with the reason to tell it."""
    text = final_answer(turn, reply, lambda text: view.move_text(view.parse_move(text)))
    return legal_move(text, view)


class _Calls:
    """One agent's calls of its function, with their clocks. It lives on the event loop."""

    def __init__(self, ask: Ask, at_once: int, timeout: float | None) -> None:
        self.turns = asyncio.Semaphore(at_once)
        self.replies = 0
        self._ask = ask
        self._timeout = timeout
        self._places = asyncio.Semaphore(at_once)  # a late call keeps its own until it returns
        self._clocks: dict[asyncio.Timeout, float] = {}  # with the time at which each call began
        self._last_call = 0.0

    async def reply_to(self, prompt: str, seed: int) -> str | None:
        """None if it is late. A busy server is asked again, which uses up no try."""
        pauses, replies = iter(_PAUSES), self.replies
        while True:
            try:
                return await self._timed_call(prompt, seed)
            except Exception as error:
                if any(words in str(each) for each in _causes(error) for words in _OTHER_LOOP):
                    raise NoAnswerError(f"cannot use its client: {_NEW_CLIENT}") from error
                if _status(error) not in _BUSY:
                    if any(map(_is_timeout, _causes(error))):
                        return None
                    raise
                if replies != self.replies:
                    pauses, replies = iter(_PAUSES), self.replies
                if (pause := next(pauses, None)) is None:
                    raise
                await asyncio.sleep(_retry_after(error, pause))

    async def _timed_call(self, prompt: str, seed: int) -> str:
        await self._take_place()
        loop = asyncio.get_running_loop()
        began = self._last_call = loop.time()
        async with asyncio.timeout(self._timeout) as clock:
            self._clocks[clock] = began
            try:
                reply = await self._call(prompt, seed)
            finally:
                del self._clocks[clock]
        self.replies += 1
        # A server may take one call at a time, so a call's clock starts anew when one that was
        # ahead of it is answered. Calls that began nearly together may arrive in any order.
        for other, other_began in self._clocks.items():
            if self._timeout and began < other_began + self._timeout / 4 and not other.expired():
                other.reschedule(loop.time() + self._timeout)
        return text_of(reply)

    async def _take_place(self) -> None:
        patience = self._timeout and max(5 * self._timeout, _SHORTEST_PATIENCE)
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._places.acquire()
                return
            idle = asyncio.get_running_loop().time() - self._last_call
            if not self._clocks and patience and idle >= patience:
                break
        raise NoAnswerError("has as many calls as at_once allows that never returned")

    async def _call(self, prompt: str, seed: int) -> Any:
        """Gives its place back once the function has returned."""
        thread = None
        try:
            _seed_torch(seed)
            if inspect.iscoroutinefunction(self._ask):
                return await self._ask(prompt)
            thread = asyncio.wrap_future(_in_own_thread(self._ask, prompt, seed))
            reply, error = await asyncio.shield(thread)
            if error is not None:
                raise error
            return await reply if inspect.isawaitable(reply) else reply
        finally:
            if thread is None or thread.done():
                self._places.release()
            else:
                thread.add_done_callback(lambda _: self._places.release())


def _causes(error: BaseException) -> Iterator[BaseException]:
    """Clients wrap the errors of the libraries under them."""
    for _ in range(10):
        yield error
        cause = error.__cause__ or getattr(error, "reason", None) or next(iter(error.args), None)
        if not isinstance(cause, BaseException):
            return
        error = cause


def _is_timeout(error: BaseException) -> bool:
    """Few clients derive theirs from `TimeoutError`."""
    return any("Timeout" in each.__name__ for each in type(error).__mro__)


def _status(error: Exception) -> object:
    holders = error, getattr(error, "response", None)
    found = (getattr(each, n, None) for each in holders for n in ("status_code", "status", "code"))
    by_name = 429 if "RateLimit" in type(error).__name__ else None
    return next((each for each in found if isinstance(each, int)), by_name)


def _retry_after(error: Exception, otherwise: float) -> float:
    for holder in (error, getattr(error, "response", None)):
        with suppress(AttributeError, TypeError, ValueError):
            return min(_LONGEST_PAUSE, float(holder.headers.get("Retry-After")))  # type: ignore[union-attr]
    return otherwise


@cache
def _event_loop(
    process: int,
) -> tuple[asyncio.AbstractEventLoop, WeakKeyDictionary[TextPolicy, _Calls]]:
    """One for the life of a process, as an async client stays bound to the loop that it first met.

    Its own thread keeps it apart from any loop that the caller runs in, such as a notebook's.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="text agents", daemon=True).start()
    return loop, WeakKeyDictionary()


def _seed_torch(seed: int) -> None:
    if sys.modules.get("torch") is not None:
        from cardhall.agents.foreign.torch_draws import seed_draws

        seed_draws(seed)


def _in_own_thread(ask: Ask, prompt: str, seed: int) -> Future[tuple[Any, BaseException | None]]:
    """Not in a pool, where a call that never returns would hold up the exit."""
    future: Future[tuple[Any, BaseException | None]] = Future()
    future.set_running_or_notify_cancel()

    def call() -> None:
        try:
            _seed_torch(seed)
            future.set_result((ask(prompt), None))
        except BaseException as error:
            future.set_result((None, error))

    threading.Thread(target=call, daemon=True).start()
    return future
