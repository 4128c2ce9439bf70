"""Plays the games that have a text agent: each moves on as soon as its own reply is in.

In a batch, every game would wait for the slowest reply. Here a game is a task of its own, and the
other agents are reseeded for each move, so the order in which replies come changes no number.
"""

import zlib
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, wait
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import Any, Protocol

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.agent import agents_contained, refusals_named, seed_shared_generators
from cardhall.agents.foreign.asking import Answer, AskedPolicy
from cardhall.agents.foreign.text import Pending, TextPolicy, answer_from
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.core.view import View
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.answers import AnswerLog
from cardhall.train.arena.duplicate import Match, MatchTask, TaskResult, reseed, result_of

_GameInPlay = Generator[tuple[TextPolicy, Pending], None, TaskResult]  # yields what it waits for
_ONLY_GAME = np.arange(1)
# More games than replies are under way, so that the last long ones do not run on alone.
_GAMES_FOR_A_REPLY = 3


class KeptAnswers(Protocol):
    """By deal, pairing, seat, the move's number, and a checksum of the position."""

    answers: dict[tuple[int, ...], Answer]

    def add_answer(self, place: tuple[int, ...], answer: Answer) -> None: ...


def play_text_games(
    match: Match, agents: Sequence[ArenaAgent], tasks: Iterator[MatchTask], journal: KeptAnswers
) -> Generator[TaskResult, None, None]:
    """For tasks of one deal each, in the order in which they end.

    A game whose turn got no reply at all is held until that agent replies in another, or nothing
    else is left to play. So an outage stops the match before the fallback has played it.
    """
    policies = {p for each in agents if isinstance(p := each.agent.policy, TextPolicy)}
    most_waiting = _GAMES_FOR_A_REPLY * sum(each.at_once for each in policies)
    waiting: dict[Pending, tuple[TextPolicy, _GameInPlay]] = {}
    held: list[tuple[TextPolicy, _GameInPlay]] = []
    ready: list[_GameInPlay] = []

    @cache
    def lineup(pairing: int, seat: int) -> list[Agent]:
        return stack.enter_context(match.lineup([each.fetch for each in agents], pairing, seat))

    with agents_contained(), ExitStack() as stack:
        try:
            while True:
                if ready:
                    game = ready.pop()
                    try:
                        policy, pending = next(game)
                        waiting[pending] = policy, game
                    except StopIteration as end:
                        yield end.value
                elif len(waiting) < most_waiting and (task := next(tasks, None)):
                    ready.append(_game(match, task, lineup(task.pairing, task.seat), journal))
                elif waiting:
                    for pending in sorted(wait(waiting, None, FIRST_COMPLETED).done, key=_silent):
                        policy, game = waiting.pop(pending)
                        if _silent(pending):
                            held.append((policy, game))
                            continue
                        if isinstance(pending.result(), Answer):
                            ready += [each for whose, each in held if whose is policy]
                            held = [each for each in held if each[0] is not policy]
                        ready.append(game)
                elif held:
                    ready.append(held.pop(0)[1])
                else:
                    return
        finally:
            for pending in waiting:
                pending.cancel()
            for game in (*ready, *(game for _, game in waiting.values())):
                game.close()


def _silent(pending: Pending) -> bool:
    return isinstance(answer := pending.result(), Answer) and answer.is_silent


def _game(match: Match, task: MatchTask, lineup: list[Agent], journal: KeptAnswers) -> _GameInPlay:
    engine, log = match.dealt(task.deals), AnswerLog(1, task.seat)
    for number in count():
        if engine.done[0]:
            break
        seats = engine.seat.copy()
        agent = player = lineup[seats[0]]
        purpose = "move", task.deals.start, task.seat, number
        if not isinstance(policy := agent.policy, AskedPolicy):
            reseed([agent], match.seed, *purpose)
        else:
            pending, seed = None, derive_seed(match.seed, *purpose)
            if isinstance(policy, TextPolicy):
                place = task.deals.start, task.pairing, task.seat, number
                pending = yield from _asked(engine, policy, place, seed, journal)
            player = _Answering(agent.name, policy, pending, seed)
        with refusals_named([agent]):
            take_turns(engine, player, _ONLY_GAME)
        if isinstance(policy, AskedPolicy):
            log.add(_ONLY_GAME, seats, number, policy.latest)
    return result_of(match, task, engine, lineup, log)


def _asked(
    engine: Engine[Any, Any],
    policy: TextPolicy,
    place: tuple[int, ...],
    seed: int,
    journal: KeptAnswers,
) -> Generator[tuple[TextPolicy, Pending], None, Pending]:
    """An answer from before a stop counts only if the game has come to the same position."""
    view = engine.view()
    exact_place = *place, zlib.crc32(repr(view.readable()).encode())
    kept = journal.answers.get(exact_place) or journal.answers.get(place)
    if kept is not None and (kept.move == NO_MOVE or engine.allows([kept.move])[0]):
        pending = Pending()
        pending.set_result(kept)
        return pending
    pending = policy.start(view, seed)
    if len(view.legal.moves) > 1:
        try:
            yield policy, pending
        finally:  # a reply that is in is kept even if the match stops before it is played
            came = pending.result() if pending.done() and not pending.cancelled() else None
            if isinstance(came, Answer) and not came.is_silent:
                journal.add_answer(exact_place, came)
    return pending


@dataclass(frozen=True)
class _Answering:
    """Plays a program's move or a reply that is in, so that a failure is reported like any other.

    Only the fallback is seeded for the move, as reseeding a program would start it anew.
    """

    name: str
    policy: AskedPolicy
    pending: Pending | None
    seed: int

    def choose(self, view: View) -> Any:
        rng = np.random.default_rng(self.seed)
        if self.policy.fallback is not None:
            seed_shared_generators(self.seed)
        if self.pending is None:
            return self.policy(view, rng)
        answer = self.policy.settled(answer_from(self.pending, 0), view, 0, rng)
        self.policy.latest = [answer]
        return np.array([answer.move])
