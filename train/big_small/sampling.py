"""Which positions a value function is fitted on: those that play reaches, and their neighbours."""

import numpy as np

from cardhall.agents import Policy
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Mix,
    Positions,
    Stages,
    ValueFunction,
    batches,
    stages_by_role,
    values_of,
)
from cardhall.agents.big_small.solver.stage_games import stage_games
from cardhall.agents.big_small.solver.strategies import Preference, equilibrium
from cardhall.envs.big_small import SMALL, Engine, Rules, View, bet
from cardhall.envs.core.arrays import Floats, Ints

# Positions share most of their work if they have the same cards and the same Contester's stack.
_CONTESTER_STACKS, _BETTOR_STACKS = 3, 6
PAIRS = _CONTESTER_STACKS * _BETTOR_STACKS
_MOST_CHIPS = 1000
_CHIPS_AT_ONCE = 100_000
_DOUBT = 0.025  # the standard deviation of the noise in a level position's value
_DECIDED_WEIGHT = 0.06
_SIMILAR_GAMES = 100


def visited(
    rules: Rules,
    policies: tuple[Policy, Policy],
    games: int,
    rng: np.random.Generator,
    most_noise: float = 0.6,
    rarity: int = 2,
) -> dict[int, Positions]:
    """The positions of games with some careless moves in them, by rounds left.

    The first policy contests first. `most_noise` is the most careless player's share of such moves,
    and the higher `rarity` is, the fewer players come near that.
    """
    engine = Engine(games, rules)
    engine.reset(int(rng.integers(2**62)), {"first": 0})
    noise = most_noise * rng.random((2, games)) ** rarity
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


def doubting(values: ValueFunction, view: View, rng: np.random.Generator) -> Ints:
    """The moves that would be best if `values` were a little off, which a response looks for.

    It plays an equilibrium of the game with noisy payoffs, and its rare moves more often.
    """
    moves = np.zeros(len(view), np.int64)
    for rows, stages, role in stages_by_role(view):
        for run in stages.runs():
            games = stage_games(stages[run], values)
            noise = _DOUBT * rng.standard_normal(len(games.following))
            noisy = games.following + noise * (1 - games.following**2)
            mix = equilibrium(games._replace(following=noisy.clip(-1, 1)), role, Preference())
            moves[rows[run]] = Mix(mix.moves, np.sqrt(mix.chances)).sample(rng)
    return moves


def mostly_undecided(seen: Positions, values: ValueFunction, rng: np.random.Generator) -> Positions:
    """Draws again from `seen`. An error costs least where the game is all but decided."""
    runs = batches(seen.chips[:, CONTESTER], _CHIPS_AT_ONCE)
    worth = np.concatenate([values_of(seen[run], values) for run in runs])
    weights = _DECIDED_WEIGHT + np.sqrt(1 - worth**2)
    return seen[rng.choice(len(seen), 4 * len(seen), p=weights / weights.sum())]


def neighbours(seen: Positions, rows: int, rng: np.random.Generator) -> Positions:
    """`rows` runs of `PAIRS` positions: two seen players' cards, at stacks near the seen ones."""
    # Cards and stacks go together, so the Bettor comes from a game with much the same stacks.
    seen = seen[np.lexsort((rng.random(len(seen)), *seen.chips.T))]
    own = rng.integers(len(seen), size=rows)
    other = (own + rng.integers(-_SIMILAR_GAMES, _SIMILAR_GAMES + 1, rows)).clip(0, len(seen) - 1)
    players = np.stack([own, other], axis=1), [CONTESTER, BETTOR]
    hands, decks, chips = seen.hands[players], seen.decks[players], seen.chips[own, :, None, None]
    # A few small and large stacks keep the steps on their lines far out.
    far = np.where(rng.random(rows) < 0.08, np.exp(rng.uniform(-1.5, 2.3, rows)), 1)
    scale: Floats = far[:, None, None] * np.exp(rng.normal(0, 0.2, (rows, _CONTESTER_STACKS, 1)))
    contester = _scattered(scale * chips[:, CONTESTER], 0.1, rng)
    bettor = _scattered((scale * chips[:, BETTOR]).repeat(_BETTOR_STACKS, axis=2), 0.2, rng)
    stacks = np.stack(np.broadcast_arrays(contester, bettor), axis=-1)
    # Rows with the same cards share most of their work, if they come together.
    order = np.lexsort((hands[:, 0], decks[:, 0], hands[:, 1], decks[:, 1]))
    hands, decks = (masks[order].repeat(PAIRS, axis=0) for masks in (hands, decks))
    return Positions(hands, decks, stacks[order].reshape(-1, 2), seen.rounds_left)


def _scattered(stacks: Floats, spread: float, rng: np.random.Generator) -> Ints:
    """Mostly near each stack, and sometimes anywhere that an all-in could have led."""
    size = stacks.shape
    near = np.exp(rng.normal(0, spread, size))
    factors = np.where(rng.random(size) < spread, rng.uniform(0, 2.2, size), near)
    scattered = np.abs(stacks * factors + rng.normal(0, 0.7, size))
    return scattered.round().clip(1, _MOST_CHIPS).astype(np.int64)
