"""The best reply in one round, to an opponent whose mix is known."""

import numpy as np

from cardhall.agents.big_small.solver.positions import CONTESTER, Mix
from cardhall.agents.big_small.solver.rounds import RoundGames, list_cards
from cardhall.envs.big_small import BIG, SMALL, bet, side_of, stake_of
from cardhall.envs.big_small.moves import FIRST_BET
from cardhall.envs.big_small.rules import MAX_CARDS, settle
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.compiled import compiled, inlined

_BETTER = 1e-14  # so that rounding does not turn a tie into a needless stake


def best_replies(games: RoundGames, role: int, mix: Mix) -> tuple[Floats, Ints]:
    """Each game's value to its Contester when `role` replies best to `mix`, and that reply."""
    best = _best_cards if role == CONTESTER else _best_bets
    return best(games, mix.moves, mix.chances)


@compiled
def reachable(games: RoundGames, moves: Ints, chances: Floats) -> Bools:
    """Which of the following positions some reply to a mix can lead to."""
    reached = np.zeros(len(games.following), np.bool_)
    cards, place = np.empty(MAX_CARDS, np.int64), 0
    for turn in range(len(moves)):
        stack, dealer = games.stacks[turn], games.dealer[turn]
        for card in cards[: list_cards(games.hands[turn], cards)]:
            middle = games.starts[place] + stack
            for index in range(moves.shape[1]):
                move = moves[turn, index]
                if chances[turn, index] > 0 and move >= FIRST_BET:
                    reached[middle + _winnings(card, dealer, move)] = True
                elif chances[turn, index] > 0 and move == card:
                    reach = stack * (card != dealer)
                    reached[middle - reach : middle + reach + 1] = True
            place += 1
    return reached


@inlined
def _winnings(card: int, dealer: int, call: int) -> int:
    won: int = settle(card, dealer, side_of(call) == BIG, stake_of(call))[1]
    return won


@compiled
def _best_cards(games: RoundGames, bets: Ints, chances: Floats) -> tuple[Floats, Ints]:
    values, replies = np.full(len(bets), -np.inf), np.empty(len(bets), np.int64)
    cards, place = np.empty(MAX_CARDS, np.int64), 0
    for turn in range(len(bets)):
        for card in cards[: list_cards(games.hands[turn], cards)]:
            value, middle = 0.0, games.starts[place] + games.stacks[turn]
            for index in range(bets.shape[1]):
                if chances[turn, index] > 0:
                    won = _winnings(card, games.dealer[turn], bets[turn, index])
                    value -= chances[turn, index] * games.following[middle + won]
            if value > values[turn] + _BETTER:
                values[turn], replies[turn] = value, card
            place += 1
    return values, replies


@compiled
def _best_bets(games: RoundGames, played: Ints, chances: Floats) -> tuple[Floats, Ints]:
    values, replies = np.full(len(played), np.inf), np.empty(len(played), np.int64)
    cards, by_card, first = np.empty(MAX_CARDS, np.int64), np.empty(MAX_CARDS), 0
    for turn in range(len(played)):
        rows, stack = list_cards(games.hands[turn], cards), games.stacks[turn]
        by_card[:] = 0
        for index in range(played.shape[1]):
            if chances[turn, index] > 0:
                by_card[played[turn, index]] += chances[turn, index]
        for stake in range(stack + 1):
            for side in (SMALL, BIG):
                value = 0.0
                for row in range(rows):
                    _, won = settle(cards[row], games.dealer[turn], side == BIG, stake)
                    place = games.starts[first + row] + stack + won
                    value -= by_card[cards[row]] * games.following[place]
                if value < values[turn] - _BETTER:
                    values[turn], replies[turn] = value, bet(side, stake)
        first += rows
    return values, replies
