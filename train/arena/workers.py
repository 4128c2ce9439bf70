"""Spreads batches of deals over the cores, and yields their results in order."""

import os
import pickle
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle

from cardhall.agents import Agent, load
from cardhall.envs.players import name_of
from cardhall.train.arena.duplicate import Contest, Played, play_deals

# The batches never depend on the workers, and neither do the numbers. The first ones are small so
# that slow agents show progress and still use every core.
_FIRST_BATCH, _LARGEST_BATCH = 128, 1024
_WORTH_STARTING_WORKERS = 3.0  # seconds of work


def batches(deals: int) -> Iterator[range]:
    start = 0
    while start < deals:
        stop = min(start + min(max(start, _FIRST_BATCH), _LARGEST_BATCH), deals)
        yield range(start, stop)
        start = stop


def play_batches(
    contest: Contest, entrants: Sequence[Any], deals: int, workers: int | None
) -> Generator[Played, None, None]:
    """`entrants` are anything that `load` takes. `workers=None` uses all cores if that pays."""
    from threadpoolctl import threadpool_limits

    agents = [_Entrant.of(contest, entrant) for entrant in entrants]
    remaining = batches(deals)
    for batch in remaining:
        started = time.monotonic()
        with threadpool_limits(1):  # as in a worker, so that sums round the same way
            played = play_deals(contest, [each.for_a_batch() for each in agents], batch)
        seconds_left = (time.monotonic() - started) * (deals - batch.stop) / len(batch)
        yield played
        if workers is None:
            # A small batch is mostly overhead, so it overstates the work that is left.
            worth_it = seconds_left * len(batch) / _LARGEST_BATCH > _WORTH_STARTING_WORKERS / 2
            worth_it |= seconds_left > 4 * _WORTH_STARTING_WORKERS
        else:
            worth_it = workers > 1 and batch.stop < deals
        if worth_it:
            if (packed := _packed(agents)) is not None:
                yield from _in_parallel(contest, packed, remaining, workers or -1)
            workers = 1


@dataclass(frozen=True)
class _Entrant:
    agent: Agent
    fresh_copy: bytes | None  # of an agent given by name or path, which is ours to copy

    @classmethod
    def of(cls, contest: Contest, entrant: Any) -> "_Entrant":
        agent = load(contest.game, entrant, seed=0)
        return cls(agent, _dumps(agent) if isinstance(entrant, str | os.PathLike) else None)

    def for_a_batch(self) -> Agent:
        return self.agent if self.fresh_copy is None else _loads(self.fresh_copy)


def _packed(agents: list[_Entrant]) -> list[bytes] | None:
    packed = []
    for each in agents:
        if (data := each.fresh_copy or _dumps(each.agent)) is None:
            message = f"{name_of(each.agent)} cannot be copied to a worker, so one core plays"
            warnings.warn(message, stacklevel=2)
            return None
        packed.append(data)
    return packed


def _in_parallel(
    contest: Contest, packed: list[bytes], remaining: Iterator[range], workers: int
) -> Iterator[Played]:
    from joblib import Parallel, delayed, parallel_config

    with parallel_config("loky", inner_max_num_threads=1):
        parallel = Parallel(workers, return_as="generator", batch_size=1)
    results = parallel(delayed(_work)(contest, packed, batch) for batch in remaining)
    try:
        for played in results:  # noqa: UP028 (`yield from` would close it before the block below)
            yield played
    finally:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # joblib warns of the batches that a stop cancels
            results.close()


def _work(contest: Contest, packed: list[bytes], batch: range) -> Played:
    return play_deals(contest, [_loads(data) for data in packed], batch)


def _dumps(agent: Agent) -> bytes | None:
    try:
        data: bytes = cloudpickle.dumps(agent)
    except Exception:  # whatever the user's object holds may raise anything
        return None
    return data


def _loads(data: bytes) -> Agent:
    agent: Agent = pickle.loads(data)  # our own bytes from a moment ago, never a file
    return agent
