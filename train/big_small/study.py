"""What the solution shows, measured on games in which both players follow the fitted values.

The cost of a way to play is how much of a round's value it gives up against an opponent who knows
of it and replies best, with best play by those values from the next round on.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cardhall.agents import load
from cardhall.agents.big_small import baselines
from cardhall.agents.big_small.cards import Split
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver import solve
from cardhall.agents.big_small.solver.fitted import FittedValues, shipped_values
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix, Stages
from cardhall.agents.big_small.solver.stage_games import StageGames, game_values
from cardhall.agents.big_small.solver.strategies import best_replies
from cardhall.envs.big_small import (
    BIG,
    SMALL,
    Encoding,
    Engine,
    Position,
    Rules,
    bet,
    stake_of,
)
from cardhall.envs.big_small import actions as ladder
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows
from cardhall.support.errors import whole_number

__all__ = ["Rounds", "self_play"]


@dataclass(frozen=True)
class Rounds:
    """One row for each round that was played."""

    game: Ints
    number: Ints  # from 1
    dealer: Ints
    chips: Ints  # (rounds, 2), the Contester's and the Bettor's
    cards: Floats  # (rounds, 11), the probability of each
    sure: Bools  # whether the Bettor has a side that cannot lose
    has_equal: Bools
    staked: Floats  # the mean share of the stack
    costs: Floats  # (rounds, WAYS)

    @property
    def games(self) -> int:
        return int(self.game.max()) + 1


WAYS = (
    "counter's card",
    "bluffer's card",
    "equal card",
    "no stake",
    "all in on the sure side",
    "kelly's stake",
    "all in on a coin flip",
    "nearest rung",
    "best mix of rungs",
)


def opening_values(rules: Rules) -> list[float]:
    """The first Contester's value after each dealer card: exact where the game is small."""
    hand, deck = list(range(rules.cards)), list(range(1, rules.dealer_cards + 1))
    start = Position([hand] * 2, [deck] * 2, [rules.chips] * 2, 0, rules.rounds)
    return [each.value for each in solve(start, estimate=True).rounds]


def self_play(games: int, seed: int = 0, values: FittedValues | None = None) -> tuple[Rounds, Ints]:
    """The rounds of some games, and each game's payoff to the first Contester.

    By default it is the full game, with `champion-v3`'s values. Game `i` is dealt from `seed + i`,
    so a second sample needs a seed that is far from the first.
    """
    games = whole_number("games", games, 2, 10**7)
    values = values or shipped_values(Rules(), version=3)
    assert values is not None
    engine = Engine(games, values.rules)
    champion = Champion(values=values)
    agent = load("big-small", champion, seed)
    engine.reset(seed, {"first": 0})
    parts: list[Rounds] = []
    while len(running := np.flatnonzero(~engine.done)):
        view = engine.view(running)
        if view.contesting[0]:
            stages = Stages.seen_in(view)
            for run, solved, exact in champion.stage_games(stages, values.rules):
                strategies = [
                    champion.strategy(solved, role, exact) for role in (CONTESTER, BETTOR)
                ]
                parts.append(_measured(stages[run], running[run], solved, strategies, values))
        engine.step(agent.choose(view), running)
    return join_rows(parts), engine.outcome().payoffs[:, 0]


def _measured(
    stages: Stages, game: Ints, games: StageGames, strategies: list[Mix], values: FittedValues
) -> Rounds:
    value, (cards, bets) = game_values(games), strategies
    costs = [
        (value - best_replies(games, 1 - role, mix)[0]) * (1 if role == CONTESTER else -1)
        for role, mix in _ways(stages, bets, values)
    ]
    shares = stake_of(bets.moves) / games.bettor_chips[:, None]
    hand = _split(stages)
    return Rounds(
        game=game,
        number=np.full(len(stages), values.rules.rounds - stages.positions.rounds_left + 1),
        dealer=stages.dealer,
        chips=stages.positions.chips,
        cards=cards.chances,
        sure=hand.sure,
        has_equal=hand.equal != 0,
        staked=(shares * bets.chances).sum(axis=1),
        costs=np.stack(costs, axis=1),
    )


def _ways(stages: Stages, bets: Mix, values: FittedValues) -> Iterator[tuple[int, Mix]]:
    """The role and the mix of each of `WAYS`."""
    rules, stacks = values.rules, stages.positions.chips[:, BETTOR]
    hand, rng = _split(stages), np.random.default_rng(0)
    contesting, betting = (stages.view(rules, role) for role in (CONTESTER, BETTOR))
    counter = baselines.counter(contesting, rng)
    yield CONTESTER, _evenly(counter)
    # Its coin picks between two cards, so these samples give both, and each has an even chance.
    tossed = np.array([baselines.bluffer(contesting, rng) for _ in range(32)])
    yield CONTESTER, _evenly(tossed.min(axis=0), tossed.max(axis=0))
    yield CONTESTER, _evenly(np.where(hand.equal, stages.dealer, counter))
    yield BETTOR, _evenly(bet(SMALL, 0 * stacks))
    yield BETTOR, _evenly(bet(np.where(hand.above, BIG, SMALL), stacks))
    yield BETTOR, _evenly(baselines.kelly(betting, rng))
    yield BETTOR, _evenly(bet(SMALL, stacks), bet(BIG, stacks))
    chips = np.broadcast_to(stacks[:, None], bets.moves.shape)
    yield BETTOR, Mix(ladder.to_moves(chips, ladder.to_actions(chips, bets.moves)), bets.chances)
    on_ladder = Champion(values=values).for_encoding(Encoding(rules, stakes="ladder"))
    yield BETTOR, on_ladder.mix(betting)


def _split(stages: Stages) -> Split:
    return Split.of(stages.positions.hands[:, CONTESTER], stages.dealer)


def _evenly(*moves: Ints) -> Mix:
    return Mix(np.stack(moves, axis=1), np.full((len(moves[0]), len(moves)), 1 / len(moves)))
