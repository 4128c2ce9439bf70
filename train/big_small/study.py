"""What the solution shows, measured on games in which both players follow the fitted values.

The cost of a way to play is how much of a round's value it gives up against an opponent who knows
of it and replies best, with best play by those values from the next round on.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from cardhall.agents import load
from cardhall.agents.big_small.cards import Split
from cardhall.agents.big_small.champion import EXACT_ROUNDS, Champion, runs_by_chips
from cardhall.agents.big_small.solver import solve
from cardhall.agents.big_small.solver.fitted import FittedValues, shipped_values
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix, Turns
from cardhall.agents.big_small.solver.replies import best_replies
from cardhall.agents.big_small.solver.rounds import round_games, solutions
from cardhall.envs.big_small import (
    BIG,
    SMALL,
    Encoding,
    Engine,
    Position,
    Rules,
    bet,
    ladder,
    stake_of,
)
from cardhall.envs.core.arrays import Bools, Floats, Ints, join_rows
from cardhall.support.errors import whole_number
from cardhall.train.big_small.opponent import Opponent

__all__ = ["Rounds", "self_play"]


@dataclass(frozen=True)
class Rounds:
    """One row for each round that was played."""

    game: Ints
    number: Ints  # from 1
    dealer: Ints
    chips: Ints  # (rounds, 2), the Contester's and the Bettor's
    cards: Floats  # (rounds, 11), the chance of each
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

    By default it is the full game, with `champion-v2`'s values. Game `i` is dealt from `seed + i`,
    so a second sample needs a seed that is far from the first.
    """
    games = whole_number("games", games, 2, 10**7)
    values = values or shipped_values(Rules(), refitted=True)
    assert values is not None
    engine = Engine(games, values.rules)
    champion = load("big-small", Champion(values=values), seed)
    engine.reset(seed, {"first": 0})
    parts: list[Rounds] = []
    while len(running := np.flatnonzero(~engine.done)):
        view = engine.view(running)
        if view.contesting[0]:
            turns = Turns.seen_in(view)
            parts += (_measured(turns[run], running[run], values) for run in runs_by_chips(turns))
        engine.step(champion.choose(view), running)
    return join_rows(parts), engine.outcome().payoffs[:, 0]


def _measured(turns: Turns, game: Ints, values: FittedValues) -> Rounds:
    games = round_games(turns, partial(values.sweep, exact_rounds=EXACT_ROUNDS))
    value, cards, bets = solutions(games)
    costs = [
        (value - best_replies(games, 1 - role, mix)[0]) * (1 if role == CONTESTER else -1)
        for role, mix in _ways(turns, bets, values)
    ]
    shares = stake_of(bets.moves) / games.stacks[:, None]
    hand = _split(turns)
    return Rounds(
        game=game,
        number=np.full(len(turns), values.rules.rounds - turns.positions.rounds_left + 1),
        dealer=turns.dealer,
        chips=turns.positions.chips,
        cards=cards.chances,
        sure=hand.sure,
        has_equal=hand.equal != 0,
        staked=(shares * bets.chances).sum(axis=1),
        costs=np.stack(costs, axis=1),
    )


def _ways(turns: Turns, bets: Mix, values: FittedValues) -> Iterator[tuple[int, Mix]]:
    """The role and the mix of each of `WAYS`."""
    rules, stacks = values.rules, turns.positions.chips[:, BETTOR]
    hand = _split(turns)
    counter = Opponent("counter", rules, 2, 0).mix(turns.view(rules, CONTESTER))
    yield CONTESTER, counter
    # Its coin picks between two cards, so these samples give both, and each has an even chance.
    tossed = Opponent("bluffer", rules, 32, 0).mix(turns.view(rules, CONTESTER)).moves
    yield CONTESTER, _evenly(tossed.min(axis=1), tossed.max(axis=1))
    yield CONTESTER, _evenly(np.where(hand.equal, turns.dealer, counter.moves[:, 0]))
    yield BETTOR, _evenly(bet(SMALL, 0 * stacks))
    yield BETTOR, _evenly(bet(np.where(hand.above, BIG, SMALL), stacks))
    yield BETTOR, Opponent("kelly", rules, 2, 0).mix(turns.view(rules, BETTOR))
    yield BETTOR, _evenly(bet(SMALL, stacks), bet(BIG, stacks))
    chips = np.broadcast_to(stacks[:, None], bets.moves.shape)
    yield BETTOR, Mix(ladder.to_moves(chips, ladder.to_actions(chips, bets.moves)), bets.chances)
    on_ladder = Champion(values=values).for_encoding(Encoding(rules, stakes="ladder"))
    yield BETTOR, on_ladder.mix(turns.view(rules, BETTOR))


def _split(turns: Turns) -> Split:
    return Split.of(turns.positions.hands[:, CONTESTER], turns.dealer)


def _evenly(*moves: Ints) -> Mix:
    return Mix(np.stack(moves, axis=1), np.full((len(moves[0]), len(moves)), 1 / len(moves)))
