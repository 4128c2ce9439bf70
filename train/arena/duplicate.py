"""Plays duplicate deals in legs, which are the unit of work that a worker is given."""

import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent
from cardhall.envs.core.engine import Engine, Outcome
from cardhall.envs.core.players import play_on
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.records import records_of
from cardhall.envs.records.writer import as_line
from cardhall.train.arena.tally import Tally

Pairing = tuple[int, ...]  # an agent for every seat; the first is the one being scored


@dataclass(frozen=True)
class Contest:
    game: Game
    rules: Any
    pairings: tuple[Pairing, ...]
    seed: int
    recorded: bool = False


class Leg(NamedTuple):
    """A batch of deals, with one pairing's scored agent in one seat."""

    deals: range
    pairing: Pairing
    seat: int


class Played(NamedTuple):
    statistics: dict[str, Any]  # of the scored agent, with a value for each deal
    lines: list[bytes]  # the games' records, if the contest keeps them


def legs_of(contest: Contest, deals: range) -> list[Leg]:
    """Every pairing plays each deal once from every seat, so that the luck of the cards cancels."""
    seats = range(contest.rules.players)
    return [Leg(deals, pairing, seat) for pairing in contest.pairings for seat in seats]


def play_leg(contest: Contest, entrants: Sequence[Callable[[], Agent]], leg: Leg) -> Played:
    """Agents are fetched anew, so that none is handed two hands of one deal or can remember one."""
    players, lines = contest.rules.players, []
    seated = {index: entrants[index]() for index in dict.fromkeys(leg.pairing)}
    lineup = [seated[leg.pairing[(other - leg.seat) % players]] for other in range(players)]
    engine = _play(contest, lineup, leg.deals, leg.seat)
    if contest.recorded:
        names = {"names": [agent.name for agent in lineup]}
        lines = [as_line(each | names) for each in records_of(contest.game, engine)]
    return Played(_statistics(engine.outcome(), leg.seat), lines)


def tally_of(contest: Contest, batch: Sequence[Played]) -> Tally:
    """From all the legs of one batch, in the order of `legs_of`."""
    shape = len(contest.pairings), contest.rules.players, -1
    totals = {
        name: np.reshape([leg.statistics[name] for leg in batch], shape).sum(axis=1)
        for name in batch[0].statistics
    }
    return Tally.of(totals, contest.rules.players)


def _play(contest: Contest, lineup: list[Agent], deals: range, seat: int) -> Engine[Any, Any]:
    first_seed = (derive_seed(contest.seed, "deals") + deals.start) % 2**64
    engine = contest.game.engine(len(deals), contest.rules, seed=first_seed)
    agents = list(dict.fromkeys(lineup))
    seating = np.tile([agents.index(agent) for agent in lineup], (len(deals), 1))
    # A one-way hash stands between an agent's seed and the deals' seeds.
    seed = partial(derive_seed, contest.seed, "agent", deals.start, seat)
    for role, agent in enumerate(agents):
        agent.reseed(seed(role))
    # What agents print must not mix with results on standard output.
    with _shared_generators(seed("shared")), redirect_stdout(sys.stderr):
        play_on(engine, agents, seating, np.arange(len(deals)))
    return engine


def _statistics(outcome: Outcome, seat: int) -> dict[str, Any]:
    payoffs = outcome.payoffs[:, seat]
    values: dict[str, Any] = {
        "payoff": payoffs,
        "square": payoffs**2,
        "win": outcome.winner == seat,
    }
    for name, detail in outcome.details.items():
        values[f"{name}_rate" if detail.dtype == np.bool_ else name] = detail[:, seat]
    return values


@contextmanager
def _shared_generators(seed: int) -> Iterator[None]:
    """Seeds `random` and `np.random`, which plain functions tend to use, and restores them."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed % 2**32)
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
