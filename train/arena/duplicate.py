"""Plays duplicate deals in legs, which are the unit of work that a worker is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.agent import agents_contained, refusals_named, seed_shared_generators
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.engine import Engine
from cardhall.envs.core.players import play_on
from cardhall.envs.core.registry import Game
from cardhall.envs.core.seeds import derive_seed
from cardhall.envs.records import records_of
from cardhall.envs.records.writer import as_line
from cardhall.support.errors import InputError, is_interrupt
from cardhall.train.arena.results import deal_id

Pairing = tuple[int, ...]  # an entrant for every seat; the first is the one being scored


@dataclass(frozen=True)
class Contest:
    game: Game
    rules: Any
    pairings: tuple[Pairing, ...]
    seed: int
    names: tuple[str, ...]  # of the entrants; different agents have different ones
    recorded: bool = False
    # Of finished games: each seat's luck, and the evidence on whether it followed its stated mix.
    luck: Callable[[Any, list[Agent]], tuple[Floats, Floats]] | None = None

    def seated(self, pairing: int, seat: int) -> list[int]:
        """The entrant in each seat, when that pairing's scored one has `seat`."""
        players = self.rules.players
        return [self.pairings[pairing][(other - seat) % players] for other in range(players)]

    def dealt(self, deals: range) -> Engine[Any, Any]:
        first_seed = (derive_seed(self.seed, "deals") + deals.start) % 2**64
        return self.game.engine(len(deals), self.rules, seed=first_seed)


class Leg(NamedTuple):
    """A batch of deals, with one pairing's scored agent in one seat."""

    deals: range
    pairing: int
    seat: int


class Played(NamedTuple):
    """The finished games of a leg."""

    deals: Ints
    pairing: int
    seat: int
    statistics: dict[str, Any]  # of the scored agent, with a value for each deal
    evidence: Floats | None  # see `Contest.luck`
    lines: list[bytes]  # the games' records, if the contest keeps them


class LegStoppedError(Exception):
    """Carries the games that were finished out of a leg that failed, even from a worker."""

    def __init__(self, error: BaseException, finished: Played) -> None:
        super().__init__(error, finished)
        self.error = error
        self.finished = finished

    def __str__(self) -> str:
        return repr(self.error)


def legs_of(contest: Contest, deals: range) -> list[Leg]:
    """Every pairing plays each deal once from every seat, so that the luck of the cards cancels."""
    pairings, seats = range(len(contest.pairings)), range(contest.rules.players)
    return [Leg(deals, pairing, seat) for pairing in pairings for seat in seats]


def play_leg(contest: Contest, entrants: Sequence[Callable[[], Agent]], leg: Leg) -> Played:
    """Agents are fetched anew, so that none is handed two hands of one deal or can remember one."""
    with agents_contained():
        seated = contest.seated(leg.pairing, leg.seat)
        fetched = {index: entrants[index]() for index in dict.fromkeys(seated)}
        lineup = [fetched[index] for index in seated]
        agents = list(dict.fromkeys(lineup))
        seating = np.tile([agents.index(agent) for agent in lineup], (len(leg.deals), 1))
        engine = contest.dealt(leg.deals)
        reseed(agents, contest.seed, "agent", leg.deals.start, leg.seat)
        try:
            with refusals_named(agents):
                play_on(engine, agents, seating, np.arange(len(leg.deals)))
            return played_of(contest, leg, engine, lineup)
        except (InputError, KeyboardInterrupt, SystemError) as error:
            if not (isinstance(error, InputError) or is_interrupt(error)):
                raise
            raise LegStoppedError(error, _finished(contest, leg, engine)) from error


def played_of(contest: Contest, leg: Leg, engine: Engine[Any, Any], lineup: list[Agent]) -> Played:
    """Of a leg whose games are all over."""
    played = _finished(contest, leg, engine)
    if contest.luck is None:
        return played
    luck, evidence = contest.luck(engine, lineup)
    played.statistics["payoff_less_luck"] = played.statistics["payoff"] - luck[:, leg.seat]
    return played._replace(evidence=evidence)


def reseed(agents: Sequence[Agent], seed: int, *purpose: str | int) -> None:
    """A one-way hash stands between an agent's seed and the deals' seeds."""
    for role, agent in enumerate(agents):
        agent.reseed(derive_seed(seed, *purpose, role))
    seed_shared_generators(derive_seed(seed, *purpose, "shared"))


def _finished(contest: Contest, leg: Leg, engine: Engine[Any, Any]) -> Played:
    outcome, seat = engine.outcome(), leg.seat
    deals = leg.deals.start + outcome.games
    statistics: dict[str, Any] = {"payoff": outcome.payoffs[:, seat], "win": outcome.winner == seat}
    for name, detail in outcome.details.items():
        statistics[f"{name}_rate" if detail.dtype == np.bool_ else name] = detail[:, seat]
    lines = []
    if contest.recorded and len(deals):
        names = [contest.names[index] for index in contest.seated(leg.pairing, seat)]
        records = records_of(contest.game, engine, outcome.games)
        lines = [
            as_line(record | {"names": names, "deal": deal_id(contest.seed, deal), "scored": seat})
            for record, deal in zip(records, deals.tolist(), strict=True)
        ]
    return Played(deals, leg.pairing, seat, statistics, None, lines)
