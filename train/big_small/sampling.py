"""Which positions a value function is fitted on: those that play reaches, and their neighbours."""

import numpy as np

from cardhall.agents import Policy
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Positions, Stages
from cardhall.envs.big_small import SMALL, Engine, Rules, View, bet
from cardhall.envs.core.arrays import Floats, Ints

# Positions share most of their work if they have the same cards and the same Contester's stack.
_CONTESTER_STACKS, _BETTOR_STACKS = 3, 4
PAIRS = _CONTESTER_STACKS * _BETTOR_STACKS
_MOST_CHIPS = 1000


def visited(
    rules: Rules,
    policies: tuple[Policy, Policy],
    games: int,
    rng: np.random.Generator,
    most_noise: float = 0.6,
) -> dict[int, Positions]:
    """The positions of games with some careless moves in them, by rounds left.

    The first policy contests first. `most_noise` is the most careless player's share of such moves.
    """
    engine = Engine(games, rules)
    engine.reset(int(rng.integers(2**62)), {"first": 0})
    noise = most_noise * rng.random((2, games)) ** 2
    seen = {}
    while len(running := np.flatnonzero(~engine.done)):
        view = engine.view(running)
        seat = int(view.seat[0])
        if view.contesting[0]:
            seen[int(view.rounds_left[0])] = Stages.seen_in(view).positions
        moves = policies[seat](view, rng)
        # Nobody goes broke, so that the last rounds are seen as often as the first.
        all_in = moves >= bet(SMALL, view.chips[:, 0])
        moves = np.where(all_in, moves - 2, moves)
        slips = rng.random(len(view)) < noise[seat, running]
        engine.step(np.where(slips, careless(view, rng), moves), running)
    return seen


def careless(view: View, rng: np.random.Generator) -> Ints:
    """Any card, or a stake on any side that is mostly small and never the last chip."""
    legal = view.legal
    cards = legal.moves[legal.offsets[:-1] + rng.integers(legal.counts)]
    stakes = (view.chips[:, 0] * rng.random(len(view)) ** 2).astype(np.int64)
    return np.where(view.contesting, cards, bet(rng.integers(2, size=len(view)), stakes))


def neighbours(seen: Positions, rows: int, rng: np.random.Generator) -> Positions:
    """`rows` runs of `PAIRS` positions: two seen players' cards, at stacks near a seen pair."""
    players = rng.integers(len(seen), size=(rows, 2)), [CONTESTER, BETTOR]
    chips = seen.chips[rng.integers(len(seen), size=rows)].astype(np.float64)
    # A few large stacks keep the steps on their lines far out.
    chips *= np.where(rng.random((rows, 1)) < 0.06, np.exp(rng.uniform(0, 2.5, (rows, 1))), 1)
    contester = _scattered(chips[:, CONTESTER], (_CONTESTER_STACKS, 1), rng)
    bettor = _scattered(chips[:, BETTOR], (_CONTESTER_STACKS, _BETTOR_STACKS), rng)
    stacks = np.stack(np.broadcast_arrays(contester, bettor), axis=-1).reshape(-1, 2)
    hands, decks = (masks[players].repeat(PAIRS, axis=0) for masks in (seen.hands, seen.decks))
    return Positions(hands, decks, stacks, seen.rounds_left)


def _scattered(stacks: Floats, shape: tuple[int, int], rng: np.random.Generator) -> Ints:
    """Mostly near each stack, and sometimes anywhere that an all-in could have led."""
    size = len(stacks), *shape
    near = np.exp(rng.normal(0, 0.3, size))
    factors = np.where(rng.random(size) < 0.25, rng.uniform(0, 2.2, size), near)
    scattered = np.abs(stacks[:, None, None] * factors + rng.normal(0, 1, size))
    return scattered.round().clip(1, _MOST_CHIPS).astype(np.int64)
