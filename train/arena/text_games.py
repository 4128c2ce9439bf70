"""Plays a match that has a text agent: each game moves on as soon as its own reply is in.

In a batch, every game would wait for the slowest reply. Here a game is a task of its own, and the
other agents are reseeded for each move, so the order in which replies come changes no number.
"""

from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from functools import cache, partial
from itertools import count
from typing import Any

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.agent import agents_contained, refusals_named
from cardhall.agents.foreign.text import Answer, TextPolicy, move_from
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.players import take_turns
from cardhall.envs.core.view import View
from cardhall.train.arena.agents import ArenaAgent
from cardhall.train.arena.duplicate import Match, MatchTask, TaskResult, reseed, result_of
from cardhall.train.arena.journal import Journal

_Reply = Future[Answer | BaseException]
_GameInPlay = Generator[_Reply, None, TaskResult]  # yields what it waits for
_ONLY_GAME = np.arange(1)
_COUNTS = Answer._fields[1:]
# More games than replies are under way, so that the last long ones do not run on alone.
_GAMES_FOR_A_REPLY = 3


def play_text_games(
    match: Match, agents: Sequence[ArenaAgent], tasks: Iterator[MatchTask], journal: Journal
) -> Generator[TaskResult, None, None]:
    """For tasks of one deal each, in the order in which they end."""
    lineup = cache(partial(match.lineup, [each.fetch for each in agents]))
    policies = {each.agent.policy for each in agents if each.reads_text}
    most_waiting = _GAMES_FOR_A_REPLY * sum(
        p.at_once for p in policies if isinstance(p, TextPolicy)
    )
    waiting: dict[_Reply, _GameInPlay] = {}
    ready: Iterable[_GameInPlay]
    with agents_contained():
        try:
            while True:
                if len(waiting) < most_waiting and (task := next(tasks, None)):
                    ready = [_game(match, task, lineup(task.pairing, task.seat), journal)]
                elif waiting:
                    ready = map(waiting.pop, wait(waiting, return_when=FIRST_COMPLETED).done)
                else:
                    return
                for game in ready:
                    try:
                        waiting[next(game)] = game
                    except StopIteration as end:
                        yield end.value
        finally:
            for reply in waiting:
                reply.cancel()
            for game in waiting.values():
                game.close()


def _game(match: Match, task: MatchTask, lineup: list[Agent], journal: Journal) -> _GameInPlay:
    engine = match.dealt(task.deals)
    counts = Counter[str]()
    for turn in count():
        if engine.done[0]:
            break
        seat = int(engine.seat[0])
        agent = lineup[seat]
        if not isinstance(agent.policy, TextPolicy):
            reseed([agent], match.seed, "move", task.deals.start, task.seat, turn)
            with refusals_named([agent]):
                take_turns(engine, agent, _ONLY_GAME)
            continue
        place = (task.deals.start, task.pairing, task.seat, turn)
        answer = journal.answers.pop(place, None)
        if answer is not None and engine.allows([answer.move])[0]:
            engine.advance([answer.move])
        else:
            keep = partial(journal.add_answer, place)
            answer = yield from _asked(engine, agent.name, agent.policy, keep)
        whose = "" if seat == task.seat else "opponent_"
        counts.update({whose + name: getattr(answer, name) for name in _COUNTS})
    result = result_of(match, task, engine, lineup)
    for name in (whose + name for whose in ("", "opponent_") for name in _COUNTS):
        result.statistics[name] = np.array([counts[name]])
    return result


def _asked(
    engine: Engine[Any, Any], name: str, policy: TextPolicy, keep: Callable[[Answer], None]
) -> Generator[_Reply, None, Answer]:
    reply = policy.answer(engine.view())
    try:
        if not reply.done():
            yield reply
    finally:  # a reply that is in is kept even if the match stops before it is played
        came = reply.result() if reply.done() and not reply.cancelled() else None
        if isinstance(came, Answer) and came.asked:
            keep(came)
    take_turns(engine, _Replied(name, reply), _ONLY_GAME)
    answer = reply.result()
    assert isinstance(answer, Answer)
    return answer


@dataclass(frozen=True)
class _Replied:
    """Plays a reply that is in, so that a failure is reported like any agent's."""

    name: str
    reply: _Reply

    def choose(self, view: View) -> Any:
        return np.array([move_from(self.reply, 0)])
