"""A round as a matrix game, its stage game: the Contester's cards against the Bettor's bets.

Its payoffs are the values of the positions that follow, to the Contester of this round.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cardhall.agents.big_small.solver.matrix_game import Simplex, new_simplex, solve
from cardhall.agents.big_small.solver.positions import (
    BETTOR,
    CONTESTER,
    Positions,
    Stages,
    ValueFunction,
    starts,
)
from cardhall.envs.big_small.rules import BIG, MAX_CARDS, SMALL, bet, settle, side_of, stake_of
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.compiled import compiled, elementwise, inlined

_MASK_BITS, _CHIP_BITS = MAX_CARDS - 1, 21  # a deck has 10 bits and a hand 11, so a key has 63
ANY_STAKE = np.zeros(0, np.int64)  # in place of a stage's rungs


class StageGames(NamedTuple):
    """A batch of matrix games, kept as the sweeps that their payoffs come from."""

    hands: Ints  # (stages,), the Contester's
    dealer: Ints  # (stages,)
    contester_chips: Ints  # (stages,)
    bettor_chips: Ints  # (stages,)
    starts: Ints  # (stages, MAX_CARDS), of each card's sweep in `following`; 0 if it is not held
    following: Floats  # values to the next Contester, who is the Bettor now


@elementwise
def index_after(games: StageGames, stage: Any, card: Any, call: Any) -> Any:
    """Where in `following` a card and a bet lead. Arrays work too."""
    _, won = settle(card, games.dealer[stage], side_of(call) == BIG, stake_of(call))
    return games.starts[stage, card] + games.bettor_chips[stage] + won


def stage_games(stages: Stages, values: ValueFunction) -> StageGames:
    """The games whose payoffs are what `values` makes of the next positions."""
    after, games = successors(stages)
    return games._replace(following=values(after))


def successors(stages: Stages) -> tuple[Positions, StageGames]:
    """The distinct positions to sweep, and the games with their `following` still to be filled.

    Positions that share their cards come out next to each other.
    """
    now, held = stages.positions, bits.unpack(stages.positions.hands[:, CONTESTER], MAX_CARDS)
    rows, cards = held.nonzero()
    keys = _keys(now.hands, now.decks, now.chips, stages.dealer, rows, cards, now.rounds_left)
    distinct, which = np.unique(keys, return_inverse=True)
    samples, most_chips = np.zeros((2, len(distinct)), np.int64)
    samples[which] = np.arange(len(which))
    np.maximum.at(most_chips, which, 2 * now.chips[rows, BETTOR])
    after = stages[rows[samples]].played(cards[samples], bet(SMALL, 0 * samples))
    after.chips[:, CONTESTER] = most_chips
    card_starts = np.zeros(held.shape, np.int64)
    card_starts[held] = starts(most_chips + 1)[which]
    hands, chips = now.hands[:, CONTESTER].copy(), now.chips.T.copy()
    return after, StageGames(hands, stages.dealer, chips[0], chips[1], card_starts, np.zeros(0))


@compiled
def _keys(
    hands: Ints, decks: Ints, chips: Ints, dealer: Ints, rows: Ints, cards: Ints, rounds_left: int
) -> Ints:
    """A number for the sweep that each card leads to. After the last round only chips count."""
    keys = np.empty(len(rows), np.int64)
    for index, (row, card) in enumerate(zip(rows, cards)):  # noqa: B905 (numba has no `strict`)
        contester = (hands[row, 0] ^ 1 << card) << _MASK_BITS | decks[row, 0] ^ 1 << dealer[row]
        bettor = hands[row, 1] << _MASK_BITS | decks[row, 1]
        both = bettor << _MASK_BITS + MAX_CARDS | contester if rounds_left > 1 else 0
        keys[index] = both << _CHIP_BITS | chips[row, 0] + settle(card, dealer[row], True, 0)[0]
    return keys


def before_turning(positions: Positions, stage_values: Callable[[Stages], Floats]) -> Floats:
    """The mean of a stage's value over the dealer cards that may come."""
    stages, origins = positions.stages()
    return np.bincount(origins, stage_values(stages)) / np.bincount(origins)


def backed_up(positions: Positions, values: ValueFunction) -> Floats:
    """The values that one round of best play gives, if `values` is right about the rest."""
    return before_turning(positions, lambda stages: game_values(stage_games(stages, values)))


@compiled
def game_values(games: StageGames) -> Floats:
    simplex, cards, bets = new_workspace(games.bettor_chips.max())
    values = np.empty(len(games.hands))
    for stage in range(len(values)):
        rows = list_cards(games.hands[stage], cards)
        columns = write_payoffs(games, stage, cards[:rows], ANY_STAKE, True, simplex.payoffs, bets)
        values[stage] = solve(simplex, rows, columns)
    return values


@compiled
def new_workspace(most_stakes: int) -> tuple[Simplex, Ints, Ints]:
    """A simplex for one stage game after another, and buffers for its cards and its bets."""
    bets = np.empty(2 * most_stakes + 2, np.int64)
    return new_simplex(MAX_CARDS, len(bets)), np.empty(MAX_CARDS, np.int64), bets


@inlined
def list_cards(hand: int, cards: Ints) -> int:
    """Write a hand's cards into `cards`, and count them."""
    count = 0
    for card in range(MAX_CARDS):
        if hand >> card & 1:
            cards[count] = card
            count += 1
    return count


@compiled
def write_payoffs(
    games: StageGames,
    stage: int,
    cards: Ints,
    rungs: Ints,
    prune: bool,
    payoffs: Floats,
    bets: Ints,
) -> int:
    """Write each bet into `bets` and its column into `payoffs`, and count them.

    More chips never hurt. So `prune` leaves out a stake unless, against some card, it does better
    than the next smaller one. Late in the game that leaves a handful of columns.
    """
    dealer, stack, following = games.dealer[stage], games.bettor_chips[stage], games.following
    columns = 0
    for side in (SMALL, BIG):
        smaller = 0
        for rung in range(side, len(rungs) or stack + 1):
            stake = rungs[rung] if len(rungs) else rung
            useful = rung == 0 or not prune
            for row, card in enumerate(cards):
                _, won = settle(card, dealer, side == BIG, stake)
                unstaked = games.starts[stage, card] + stack
                value = following[unstaked + won]
                payoffs[row, columns] = -value
                useful |= won > 0 and value > following[unstaked + smaller]
            if useful:
                bets[columns] = bet(side, stake)
                columns += 1
                smaller = stake
    return columns
