"""Plays one batch of duplicate deals. This is the unit of work that a worker is given."""

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent
from cardhall.envs.arrays import Floats
from cardhall.envs.players import play_on
from cardhall.envs.records import records_of
from cardhall.envs.records.writer import as_line
from cardhall.envs.registry import Game
from cardhall.envs.seeds import derive_seed, game_seeds
from cardhall.train.arena.tally import Tally

Pairing = tuple[int, ...]  # an agent for every seat; the first is the one being scored


@dataclass(frozen=True)
class Contest:
    game: Game
    rules: Any
    pairings: tuple[Pairing, ...]
    seed: int
    recorded: bool = False


class Played(NamedTuple):
    tally: Tally
    lines: list[bytes]  # the games' records, if the contest keeps them


def play_deals(contest: Contest, agents: list[Agent], deals: range) -> Played:
    """Every pairing plays each deal once from every seat, so that the luck of the cards cancels."""
    # What agents print must not mix with results on standard output.
    with redirect_stdout(sys.stderr):
        results, lines = zip(
            *(_play(contest, agents, each, deals) for each in contest.pairings), strict=True
        )
    totals = {name: np.stack([result[name] for result in results]) for name in results[0]}
    return Played(Tally.of(totals, contest.rules.players), list(chain(*lines)))


def _play(
    contest: Contest, agents: list[Agent], pairing: Pairing, deals: range
) -> tuple[dict[str, Floats], list[bytes]]:
    players = contest.rules.players
    first_seed = (derive_seed(contest.seed, "deals") + deals.start) % 2**64
    seeds = game_seeds(first_seed, len(deals)).repeat(players)
    engine = contest.game.engine(len(seeds), contest.rules, seed=seeds)
    games = np.arange(len(seeds))
    own_seats = games % players
    seated = list(dict.fromkeys(pairing))
    roles = np.array([seated.index(agent) for agent in pairing])
    seating = roles[(np.arange(players) - own_seats[:, None]) % players]

    # A one-way hash stands between an agent's seed and the deals' seeds.
    for role, agent in enumerate(seated):
        agents[agent].reseed(derive_seed(contest.seed, "agent", deals.start, role))
    with _shared_generators(derive_seed(contest.seed, "shared", deals.start)):
        play_on(engine, [agents[agent] for agent in seated], seating, games)

    outcome = engine.outcome()
    payoffs = outcome.payoffs[games, own_seats]
    values = {"payoff": payoffs, "square": payoffs**2, "win": outcome.winner == own_seats}
    for name, detail in outcome.details.items():
        values[f"{name}_rate" if detail.dtype == np.bool_ else name] = detail[games, own_seats]
    totals = {name: each.reshape(-1, players).sum(axis=1) for name, each in values.items()}
    if not contest.recorded:
        return totals, []
    names = np.array([agents[agent].name for agent in seated])[seating].tolist()
    records = zip(records_of(contest.game, engine), names, strict=True)
    return totals, [as_line(record | {"names": seats}) for record, seats in records]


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
