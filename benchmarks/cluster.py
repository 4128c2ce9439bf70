"""What a task weighs and takes on a cluster of two nodes, and how many workers that can feed."""

import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks import nodes
from benchmarks.timing import Tables
from cardhall.train import arena, self_play
from cardhall.train.self_play.devices import Rollouts
from cardhall.train.self_play.learner import Learner
from cardhall.train.workers import Workers

LINK = 10e9 / 8  # bytes a second
SELF_PLAY_STEPS = 150_000
MATCHES = [
    ("big2", "lowest", "lowest", 150_000),
    ("big2", "champion-v2", "expert", 24_000),
    ("big-small", "kelly", "random", 100_000),
]


@dataclass
class Meter:
    """Totals over all the tasks of a job. Times are CPU seconds, which other load leaves alone."""

    tasks: int = 0
    sent: int = 0  # bytes
    returned: int = 0
    in_workers: float = 0
    in_driver: float = 0


def measure() -> Tables:
    with nodes.cluster() as cluster:
        cluster.add_node()
        with Workers(ray=cluster.address) as workers:
            matches = [_match(workers, *match) for match in MATCHES]
            return {"arena": matches, "self-play": [_self_play(cluster.address)]}


def _match(workers: Workers, game: str, agent: str, against: str, games: int) -> dict[str, str]:
    play = partial(arena.evaluate, game, agent, against, workers=workers)
    play(40)  # starts the workers and builds their tables
    with _metered() as meter:
        play(games)
    return {"match": f"{game}, {agent} against {against}, {games:,} games", **_for_a_task(meter)}


def _self_play(address: str) -> dict[str, str]:
    def train(**length: int) -> Meter:
        settings = self_play.Settings(
            "big2", ray=address, threads=1, checks=1, check_games=8, **length
        )
        with TemporaryDirectory() as folder, _metered() as meter:
            self_play.train(settings, folder)
        return meter

    def timed(*arguments: object, **options: object) -> object:
        started = time.process_time()
        update = learn(*arguments, **options)
        seconds.append(time.process_time() - started)
        return update

    def awaited(rollouts: Rollouts, batches: list) -> Callable:
        """With no overlap, the driver's time on the games can be told from its learning."""
        played = start_games(rollouts, batches)()
        return lambda: played

    train(steps=1, games=16)
    learn, start_games, seconds = Learner.learn, Rollouts.start, []
    with patch.object(Learner, "learn", timed), patch.object(Rollouts, "start", awaited):
        meter = train(steps=SELF_PLAY_STEPS)
    return {
        "run": "big2, default settings",
        **_for_a_task(meter),
        "learning ms": f"{(sum(seconds) - meter.in_driver) / meter.tasks * 1e3:,.0f}",
        "speed-up at most": f"{1 + meter.in_workers / sum(seconds):.1f}",
    }


def _for_a_task(meter: Meter) -> dict[str, str]:
    busiest = max(meter.in_driver, (meter.sent + meter.returned) / LINK)
    return {
        "worker ms": f"{meter.in_workers / meter.tasks * 1e3:,.0f}",
        "driver ms": f"{meter.in_driver / meter.tasks * 1e3:,.1f}",
        "most workers": f"{float(f'{meter.in_workers / busiest:.2g}'):,.0f}",
    }


@contextmanager
def _metered() -> Iterator[Meter]:
    """The driver's time is all that its process spends from a map's start to its end."""
    meter, plain_map = Meter(), Workers.map

    def metered_map(workers: Workers, function: Callable, tasks: Iterator, **how: bool) -> Iterator:
        if workers.in_this_process:
            yield from plain_map(workers, function, tasks, **how)
            return
        started = time.process_time()
        try:
            for result, seconds, sent, returned in plain_map(
                workers, partial(_weighed, function), tasks, **how
            ):
                meter.tasks += 1
                meter.in_workers += seconds
                meter.sent += sent
                meter.returned += returned
                yield result
        finally:
            meter.in_driver += time.process_time() - started

    with patch.object(Workers, "map", metered_map):
        yield meter


def _weighed(function: Callable, task: object) -> tuple[object, float, int, int]:
    started = time.thread_time()
    result = function(task)
    return result, time.thread_time() - started, len(pickle.dumps(task)), len(pickle.dumps(result))
