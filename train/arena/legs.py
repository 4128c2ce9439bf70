"""Cuts a contest into legs, has them played, and yields what came of them in order."""

import time
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

from cardhall.envs.core.registry import add_game
from cardhall.support.errors import InputError
from cardhall.train.arena.duplicate import Contest, Leg, Played, play_leg
from cardhall.train.arena.entrants import Entrant, fetch, packed
from cardhall.train.workers import Workers
from cardhall.train.workers.tasks import opened

# The batches never depend on the workers, and neither do the numbers. They start small, so that a
# precision is not overshot by much, and grow to where the engine is quick.
_FIRST_BATCH, _LARGEST_BATCH = 512, 4096
_WARM_UP, _WORTH_STARTING_WORKERS = 1.0, 4.0  # seconds of work done, and left


def largest_batch(entrants: Sequence[Entrant]) -> int:
    if any(each.reads_text for each in entrants):
        return _FIRST_BATCH  # its games are played one by one, whatever the others ask for
    return min(_LARGEST_BATCH, *(each.games_at_once or _LARGEST_BATCH for each in entrants))


def batches(deals: int, largest: int) -> Iterator[range]:
    start = 0
    while start < deals:
        stop = min(start + min(max(start, _FIRST_BATCH), largest), deals)
        yield range(start, stop)
        start = stop


def play_legs(
    contest: Contest, entrants: Sequence[Entrant], legs: Iterator[Leg], games: int, workers: Workers
) -> Generator[Played, None, None]:
    """`games` is how many the legs hold in all."""
    play_here = partial(Workers(1).map, partial(play_leg, contest, [e.fetch for e in entrants]))
    if workers.optional:
        yield from play_here(_while_quick(legs, games))
    if not workers.in_this_process and (first := next(legs, None)):
        legs = chain([first], legs)
        if (agents := packed(entrants, workers)) is not None:
            yield from workers.map(partial(_play_elsewhere, contest, agents), legs)
            return
        warnings.warn("an agent cannot be copied to a worker, so one core plays", stacklevel=2)
    yield from play_here(legs)


def _while_quick(legs: Iterator[Leg], games: int) -> Iterator[Leg]:
    """Stops once playing them has shown that the rest of `games` will take long."""
    started = time.monotonic()
    played = 0
    for leg in legs:
        yield leg
        spent = time.monotonic() - started
        played += len(leg.deals)
        if spent > _WARM_UP and spent * (games - played) / played > _WORTH_STARTING_WORKERS:
            return


def _play_elsewhere(contest: Contest, agents: bytes, leg: Leg) -> Played:
    with suppress(InputError):  # the worker has it already
        add_game(contest.game)  # for an agent that looks up a game from outside by its name
    return play_leg(contest, [partial(fetch, each) for each in opened(agents)], leg)
