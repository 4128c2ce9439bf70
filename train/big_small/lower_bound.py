"""A lower bound on an agent's exploitability, under any rules, by the response that suits it."""

from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents import Agent, load
from cardhall.agents.agent import agents_contained, seed_shared_generators
from cardhall.agents.big_small.solver import search
from cardhall.agents.big_small.solver.fitted import shipped_values
from cardhall.agents.big_small.solver.positions import Positions
from cardhall.agents.foreign.asking import AskedPolicy
from cardhall.agents.foreign.functions import TurnPolicy, is_slow
from cardhall.envs.big_small import GAME, Rules
from cardhall.envs.core.seeds import derive_seed
from cardhall.support.errors import InputError, brief, one_of, whole_number
from cardhall.support.progress import progress_bar
from cardhall.train.arena import LowerBound, evaluate
from cardhall.train.arena.runner import MAX_GAMES
from cardhall.train.big_small.opponent import Opponent, Response
from cardhall.train.big_small.response import TrainedResponse
from cardhall.train.big_small.search_response import SearchResponse
from cardhall.train.workers import Workers

__all__ = ["lower_bound"]


class _Sizes(NamedTuple):
    rows: int  # sets of cards that training sees in each round and role
    games: int
    samples: int


_BATCHED = _Sizes(rows=130, games=4000, samples=100)
_ONE_AT_A_TIME = _Sizes(rows=20, games=400, samples=32)
_SEARCHING_GAMES = 200
_SAMPLES_IN_TRAINING = 16
_NEAR_EQUILIBRIUM = 0.1  # below this, the errors of its values hide what training could find
_MOST_MINUTES = 7 * 24 * 60


def lower_bound(
    agent: Any,
    rules: Rules | None = None,
    games: int | None = None,
    seed: int = 0,
    *,
    method: str | None = None,
    minutes: float | None = None,
    samples: int | None = None,
    reduce_variance: bool = True,
    workers: int | Workers | None = None,
    progress: bool = False,
) -> LowerBound:
    """What a response that knows `agent` wins from it. `agent` is anything that `load` takes.

    `method` is "trained" or "searching". By default a response trains for a few seconds. If that
    wins little, or the agent is slow, one searches too, and the higher score counts. `minutes`
    trains for that much CPU time. An agent with no `mix` is asked `samples` times per position.
    """
    rules, loaded = GAME.rules(rules=rules), load(GAME, agent, seed)
    _check(games, method, minutes)
    slow = is_slow(loaded)
    by_turn = slow or isinstance(loaded.policy, TurnPolicy | AskedPolicy)
    sizes = _ONE_AT_A_TIME if by_turn else _BATCHED
    opponent = Opponent(loaded, rules, sizes.samples if samples is None else samples, seed)
    if slow and not opponent.states_mix and games is None:
        raise InputError(
            f"{loaded.name} is slow, and a response asks it {opponent.samples * rules.rounds:,} "
            "times a game; give --games, and perhaps fewer --samples"
        )
    has_values = shipped_values(rules) is not None
    too_large = not has_values and search.size(Positions.opening(rules))[0] > search.MAX_SIZE
    if method == "searching" and too_large:
        raise InputError(
            "the searching response needs the full game, quick mode or a variant that is small "
            "enough to solve; the trained one takes any rules"
        )
    may_search = method is None and minutes is None and has_values

    def scored(response: Response, name: str, default_games: int, prices: object) -> LowerBound:
        match = GAME, Agent(response, "response"), agent, games or default_games, seed
        luck = reduce_variance and prices
        score = evaluate(
            *match, workers=workers, progress=progress, reduce_variance=luck, rules=rules
        )
        return LowerBound(**vars(score), method=name)

    found = []
    if method != "searching" and not (may_search and slow):
        trained = _trained(opponent, sizes.rows, minutes, seed, progress)
        found.append(scored(trained, "trained", sizes.games, opponent.states_mix and trained))
    if not found or (may_search and found[0].mean < _NEAR_EQUILIBRIUM):
        searching = SearchResponse(loaded, rules, opponent.samples, seed)
        found.append(scored(searching, "searching", _SEARCHING_GAMES, searching.champion))
    return max(found, key=attrgetter("mean"))


def _check(games: int | None, method: str | None, minutes: float | None) -> None:
    if games is not None:
        whole_number("games", games, 1, MAX_GAMES)
    if method is not None:
        one_of("method", method, ["trained", "searching"])
    if minutes is not None and method == "searching":
        raise InputError("the searching response does not train, so leave minutes out")
    if minutes is not None and not 0 <= minutes <= _MOST_MINUTES:
        raise InputError(f"minutes must be from 0 to {_MOST_MINUTES:,}, not {brief(minutes)}")


def _trained(
    opponent: Opponent, rows: int, minutes: float | None, seed: int, progress: bool
) -> TrainedResponse:
    samples = min(opponent.samples, _SAMPLES_IN_TRAINING)
    response = TrainedResponse(Opponent(opponent.agent, opponent.rules, samples, seed))
    with agents_contained(), progress_bar("training a response", progress) as report:
        seed_shared_generators(derive_seed(seed, "shared"))
        response.train(rows, minutes, np.random.default_rng(derive_seed(seed, "training")), report)
    response.opponent = opponent
    return response
