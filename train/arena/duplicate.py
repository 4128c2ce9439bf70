"""Cuts a match of duplicate deals into tasks, and plays them here or in workers."""

import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.agent import agents_contained, refusals_named, seed_shared_generators
from cardhall.agents.foreign.asking import AskedPolicy
from cardhall.agents.foreign.programs import ProgramPolicy
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.players import play_on, take_turns
from cardhall.envs.core.registry import Game, add_game
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.records import records_of
from cardhall.support.errors import InputError, is_interrupt
from cardhall.train.arena.agents import ArenaAgent, fetch, packed
from cardhall.train.arena.answers import AnswerLog
from cardhall.train.arena.results import deal_id
from cardhall.train.arena.watch import Watch
from cardhall.train.workers import Workers
from cardhall.train.workers.tasks import loads

Pairing = tuple[int, ...]  # an agent for every seat; the first is the one being scored

# The batches never depend on the workers, and neither do the numbers. They start small, so that a
# precision is not overshot by much, and grow to where the engine is quick.
_FIRST_BATCH, _LARGEST_BATCH = 512, 4096
_WARM_UP, _WORTH_STARTING_WORKERS = 1.0, 4.0  # seconds of work done, and left


@dataclass(frozen=True)
class Match:
    game: Game
    rules: Any
    pairings: tuple[Pairing, ...]
    seed: int
    names: tuple[str, ...]  # of the agents; different agents have different ones
    recorded: bool = False
    has_fallbacks: bool = False  # whether a text agent or a program takes part
    # Of finished games: each seat's luck, and the evidence on whether it followed its stated mix.
    luck: Callable[[Any, list[Agent]], tuple[Floats, Floats]] | None = None

    def seated(self, pairing: int, seat: int) -> list[int]:
        """The agent in each seat, when that pairing's scored one has `seat`."""
        players = self.rules.players
        return [self.pairings[pairing][(other - seat) % players] for other in range(players)]

    @contextmanager
    def lineup(
        self, fetchers: Sequence[Callable[[], Agent]], pairing: int, seat: int
    ) -> Iterator[list[Agent]]:
        """`seated`, with a fresh copy of each agent, which has met none of the deals."""
        seated = self.seated(pairing, seat)
        fetched = {index: fetchers[index]() for index in dict.fromkeys(seated)}
        with ExitStack() as stack:
            for index, agent in fetched.items():
                agent.name = self.names[index]  # so that an error tells two of one name apart
                if isinstance(agent.policy, ProgramPolicy):
                    stack.callback(agent.policy.close)
            yield [fetched[index] for index in seated]

    def dealt(self, deals: range) -> Engine[Any, Any]:
        first_seed = (derive_seed(self.seed, "deals") + deals.start) % 2**64
        return self.game.engine(len(deals), self.rules, seed=first_seed)


class MatchTask(NamedTuple):
    """A batch of deals, with one pairing's scored agent in one seat."""

    deals: range
    pairing: int
    seat: int


class TaskResult(NamedTuple):
    """The finished games of a task."""

    deals: Ints
    pairing: int
    seat: int
    statistics: dict[str, Any]  # of the scored agent, with a value for each deal
    evidence: Floats | None  # see `Match.luck`
    lines: list[bytes]  # the games' records, if the match keeps them


class TaskStoppedError(Exception):
    """Carries the games that were finished out of a task that failed, even from a worker."""

    def __init__(self, error: BaseException, finished: TaskResult) -> None:
        super().__init__(error, finished)
        self.error = error
        self.finished = finished

    def __str__(self) -> str:
        return repr(self.error)


def tasks_of(match: Match, deals: range) -> list[MatchTask]:
    """Every pairing plays each deal once from every seat, so that the luck of the cards cancels."""
    pairings, seats = range(len(match.pairings)), range(match.rules.players)
    return [MatchTask(deals, pairing, seat) for pairing in pairings for seat in seats]


def play_task(match: Match, fetchers: Sequence[Callable[[], Agent]], task: MatchTask) -> TaskResult:
    with agents_contained(), match.lineup(fetchers, task.pairing, task.seat) as lineup:
        players = list(dict.fromkeys(lineup))
        seating = np.tile([players.index(agent) for agent in lineup], (len(task.deals), 1))
        engine, log = match.dealt(task.deals), AnswerLog(len(task.deals), task.seat)
        try:
            reseed(players, match.seed, "agent", task.deals.start, task.seat)
            with refusals_named(players):
                if any(isinstance(each.policy, AskedPolicy) for each in players):
                    _play_with_log(engine, players, seating, log)
                else:
                    play_on(engine, players, seating, np.arange(len(task.deals)))
            return result_of(match, task, engine, lineup, log)
        except (InputError, KeyboardInterrupt, SystemError) as error:
            if not (isinstance(error, InputError) or is_interrupt(error)):
                raise
            raise TaskStoppedError(error, _finished(match, task, engine, log)) from error


def _play_with_log(
    engine: Engine[Any, Any], players: list[Agent], seating: Ints, log: AnswerLog
) -> None:
    """As `play_on`, in which each pass makes one move in every game that is not over."""
    games: Ints = np.arange(len(engine))
    for number in count():
        games, movers = engine.players_to_move(seating, games)
        if not len(games):
            return
        for index, player in enumerate(players):
            if len(own := games[movers == index]):
                seats = engine.seat[own]
                take_turns(engine, player, own)
                if isinstance(player.policy, AskedPolicy):
                    log.add(own, seats, number, player.policy.latest)


def result_of(
    match: Match, task: MatchTask, engine: Engine[Any, Any], lineup: list[Agent], log: AnswerLog
) -> TaskResult:
    """Of a task whose games are all over."""
    result = _finished(match, task, engine, log)
    if match.luck is None:
        return result
    luck, evidence = match.luck(engine, lineup)
    result.statistics["payoff_less_luck"] = result.statistics["payoff"] - luck[:, task.seat]
    return result._replace(evidence=evidence)


def reseed(agents: Sequence[Agent], seed: int, *purpose: str | int) -> None:
    """A one-way hash stands between an agent's seed and the deals' seeds."""
    for role, agent in enumerate(agents):
        agent.reseed(derive_seed(seed, *purpose, role))
    seed_shared_generators(derive_seed(seed, *purpose, "shared"))


def _finished(
    match: Match, task: MatchTask, engine: Engine[Any, Any], log: AnswerLog
) -> TaskResult:
    outcome, seat = engine.outcome(), task.seat
    deals = task.deals.start + outcome.games
    statistics: dict[str, Any] = {"payoff": outcome.payoffs[:, seat], "win": outcome.winner == seat}
    for name, detail in outcome.details.items():
        statistics[f"{name}_rate" if detail.dtype == np.bool_ else name] = detail[:, seat]
    if match.has_fallbacks:
        statistics |= log.statistics(outcome.games)
    lines = []
    if match.recorded and len(deals):
        names = [match.names[index] for index in match.seated(task.pairing, seat)]
        records = records_of(match.game, engine, outcome.games)
        for record, game in zip(records, outcome.games.tolist(), strict=True):
            deal = deal_id(match.seed, task.deals.start + game)
            lines.append(log.line(game, record | {"names": names, "deal": deal, "scored": seat}))
    return TaskResult(deals, task.pairing, seat, statistics, None, lines)


def largest_batch(agents: Sequence[ArenaAgent]) -> int:
    if any(each.reads_text for each in agents):
        return _FIRST_BATCH  # its games are played one by one, whatever the others ask for
    return min(_LARGEST_BATCH, *(each.games_at_once or _LARGEST_BATCH for each in agents))


def batches(deals: int, largest: int) -> Iterator[range]:
    start = 0
    while start < deals:
        stop = min(start + min(max(start, _FIRST_BATCH), largest), deals)
        yield range(start, stop)
        start = stop


def play_tasks(
    match: Match,
    agents: Sequence[ArenaAgent],
    tasks: Iterator[MatchTask],
    games: int,
    workers: Workers,
    watch: Watch | None = None,
) -> Generator[TaskResult, None, None]:
    """`games` is how many the tasks hold in all. With a `watch`, none is played in this process."""
    play_here = partial(Workers(1).map, partial(play_task, match, [e.fetch for e in agents]))
    if workers.optional and not watch:
        yield from play_here(_while_quick(tasks, games))
    if (watch or not workers.in_this_process) and (first := next(tasks, None)):
        tasks = chain([first], tasks)
        if (pickled := packed(agents, workers)) is not None:
            play = partial(_play_elsewhere, match, pickled, watch)
            yield from workers.map(play, tasks, apart=watch is not None)
            return
        warnings.warn("an agent cannot be copied to a worker, so one core plays", stacklevel=2)
    yield from play_here(tasks)


def _while_quick(tasks: Iterator[MatchTask], games: int) -> Iterator[MatchTask]:
    """Stops once playing them has shown that the rest of `games` will take long."""
    started = time.monotonic()
    played = 0
    for task in tasks:
        yield task
        spent = time.monotonic() - started
        played += len(task.deals)
        if spent > _WARM_UP and spent * (games - played) / played > _WORTH_STARTING_WORKERS:
            return


def _play_elsewhere(
    match: Match, pickled: bytes, watch: Watch | None, task: MatchTask
) -> TaskResult:
    with suppress(InputError):  # the worker has another copy of it
        add_game(match.game)  # for an agent that looks up a user's game by its name
    fetchers = [partial(fetch, each) for each in loads(pickled)]
    if watch is None:
        return play_task(match, fetchers, task)
    with watch.over(f"{task.deals.start}-{task.pairing}-{task.seat}", fetchers) as watched:
        return play_task(match, watched, task)
