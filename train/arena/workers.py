"""Spreads batches of deals over the cores, and yields their results in order."""

import os
import pickle
import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import cloudpickle

from cardhall.agents import Agent, load
from cardhall.train.arena.duplicate import Contest, Played, play_deals

# The batches never depend on the workers, and neither do the numbers. They start small, so that a
# precision is not overshot by much, and grow to where the engine is quick.
_FIRST_BATCH, _LARGEST_BATCH = 512, 4096
_WORTH_STARTING_WORKERS = 4.0  # seconds of work left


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
    remaining, cores = batches(deals), workers or 1
    for batch in remaining:
        if cores != 1 and batch.stop < deals:
            if (packed := _dumps([each.fresh_copy or each.agent for each in agents])) is not None:
                yield from _in_parallel(contest, packed, chain([batch], remaining), cores)
                return
            warnings.warn("an agent cannot be copied to a worker, so one core plays", stacklevel=2)
            workers = cores = 1
        started = time.monotonic()
        with threadpool_limits(1):  # as in a worker, so that sums round the same way
            played = play_deals(contest, [each.fetch for each in agents], batch)
        seconds_left = (time.monotonic() - started) * (deals - batch.stop) / len(batch)
        if workers is None and seconds_left > _WORTH_STARTING_WORKERS:
            cores = -1  # all of them
        yield played


@dataclass(frozen=True)
class _Entrant:
    agent: Agent
    fresh_copy: bytes | None  # of an agent given by name or path, which is ours to copy

    @classmethod
    def of(cls, contest: Contest, entrant: Any) -> "_Entrant":
        agent = load(contest.game, entrant, seed=0)
        return cls(agent, _dumps(agent) if isinstance(entrant, str | os.PathLike) else None)

    def fetch(self) -> Agent:
        return _fetch(self.fresh_copy or self.agent)


def _in_parallel(
    contest: Contest, packed: bytes, remaining: Iterator[range], workers: int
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


def _work(contest: Contest, packed: bytes, batch: range) -> Played:
    # The agents travel together, so that an object in two roles is still one object.
    return play_deals(contest, [partial(_fetch, each) for each in pickle.loads(packed)], batch)


def _dumps(agents: object) -> bytes | None:
    try:
        data: bytes = cloudpickle.dumps(agents)
    except Exception:  # whatever the user's object holds may raise anything
        return None
    return data


def _fetch(source: Agent | bytes) -> Agent:
    # These are our own bytes from a moment ago, never a file.
    agent: Agent = pickle.loads(source) if isinstance(source, bytes) else source
    return agent
