"""Which of a round's best or nearly best mixes to play: the one that gains most from a mistake."""

from typing import NamedTuple

import numpy as np

from cardhall.agents.big_small.solver.matrix_game import new_simplex, solve
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix, Turns
from cardhall.agents.big_small.solver.rounds import RoundGames, list_cards
from cardhall.envs.big_small.moves import BIG, FIRST_BET, SMALL, bet, side_of, stake_of
from cardhall.envs.big_small.rules import MAX_CARDS, settle
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.envs.core.legal import NO_MOVE
from cardhall.support.compiled import compiled, elementwise, inlined

_GRID = 2.0**-36  # payoffs are rounded to this, or the order of earlier solving could break a tie
# Against a player who errs, chips count even in a decided game, and a gamble is worth less.
_WORTH_OF_THE_LEAD = 1.5
_CAUTION = 3
_GREED = 1.5  # how much likelier such a Contester is to play a card that gains chips
_MOST_WORTH = _GREED * (1 + _WORTH_OF_THE_LEAD)


class Preference(NamedTuple):
    mistakes: tuple[float, float]  # by role, the weight of a move's worth against a blind opponent
    # The Contester's weight when the chips are level. Equal cards would then draw with an opponent
    # who never stakes, and lets every high card gain for free.
    level_mistakes: float
    # The equal card pays the same against every bet, so many bets tie with it. A Bettor keeps the
    # other cards this much worse if it can, and then an error in their values costs nothing.
    margin: float


EXACT = Preference(mistakes=(1e-7, 1e-7), level_mistakes=1e-7, margin=0.0)  # only breaks ties
# By its own payoffs, this gives up about 0.005 a game against itself.
FITTED = Preference(mistakes=(0.04, 0.025), level_mistakes=0.4, margin=0.05)


def preferred_mix(
    turns: Turns, games: RoundGames, role: int, preference: Preference, rungs: Ints | None = None
) -> Mix:
    """The mix of the player in `role`. `rungs` (turns, any) limits the stakes."""
    rungs = np.zeros((len(turns), 0), np.int64) if rungs is None else rungs
    own_chips = turns.positions.chips[:, CONTESTER].copy()
    return Mix(*_mixes(games, own_chips, role, preference, rungs))


@compiled
def _mixes(
    games: RoundGames, chips: Ints, role: int, preference: Preference, rungs: Ints
) -> tuple[Ints, Floats]:
    shape = len(chips), MAX_CARDS
    moves, chances = np.full(shape, FIRST_BET * role), np.zeros(shape)
    bets = np.empty(2 * max(games.stacks.max() + 1, rungs.shape[1], MAX_CARDS), np.int64)
    simplex, blind = new_simplex(MAX_CARDS, len(bets)), np.empty(len(bets))
    cards = np.empty(MAX_CARDS, np.int64)
    first = 0
    for turn in range(len(chips)):
        hand, dealer, stack = games.hands[turn], games.dealer[turn], games.stacks[turn]
        rows = list_cards(hand, cards)
        columns = _list_bets(hand, dealer, stack, role, rungs[turn], bets)
        blind[:] = 0
        for row, card in enumerate(cards[:rows]):
            for column, call in enumerate(bets[:columns]):
                gain, won = settle(card, dealer, side_of(call) == BIG, stake_of(call))
                value = np.rint(-games.following[games.starts[first + row] + stack + won] / _GRID)
                value *= _GRID
                lead = (chips[turn] + gain - stack - won) / (chips[turn] + gain + stack + won)
                if role == CONTESTER:
                    blind[row] += _worth(value, lead) / columns
                else:
                    blind[column] -= _worth(-value, -lead) * (_GREED if gain else 1) / rows
                    value -= preference.margin * (card == dealer)
                simplex.payoffs[row, column] = value
        is_level = role == CONTESTER and chips[turn] == stack
        weight = preference.level_mistakes if is_level else preference.mistakes[role]
        reach = 1 + preference.margin + weight * _MOST_WORTH  # the simplex takes -1 to 1
        for row in range(rows):
            for column in range(columns):
                own = row if role == CONTESTER else column
                simplex.payoffs[row, column] += weight * blind[own]
                simplex.payoffs[row, column] /= reach
        solve(simplex, rows, columns)
        for row in range(rows):
            if role == CONTESTER:
                moves[turn, row], chances[turn, row] = cards[row], simplex.row_mix[row]
            elif simplex.basis_mix[row] > 0:
                moves[turn, row] = bets[simplex.basis[row]]
                chances[turn, row] = simplex.basis_mix[row]
        first += rows
    return moves, chances


@inlined
def _worth(value: float, lead: float) -> float:
    """A position against a player who errs, by its value and by the lead's share of all chips."""
    return 1 - 2 * ((1 - value) / 2) ** _CAUTION + _WORTH_OF_THE_LEAD * lead


@elementwise
def sure_bet(hand: int, dealer: int, stack: int) -> int:
    """Everything on a side that cannot lose against the Contester's `hand`, or else `NO_MOVE`."""
    has_low, has_high = hand & (1 << dealer) - 1 != 0, hand >> dealer + 1 != 0
    return int(bet(BIG if has_high else SMALL, stack)) if has_low != has_high else NO_MOVE


@inlined
def _list_bets(hand: int, dealer: int, stack: int, role: int, rungs: Ints, bets: Ints) -> int:
    """Write the bets to choose from, and count them."""
    bets[0] = sure_bet(hand, dealer, stack)
    if role == BETTOR and bets[0] != NO_MOVE:
        return 1
    bets[0] = bet(SMALL, 0)
    count = 1
    for rung in range(1, len(rungs) or stack + 1):
        for side in (SMALL, BIG):
            bets[count] = bet(side, rungs[rung] if len(rungs) else rung)
            count += 1
    return count
