"""What to play in a stage game: an equilibrium strategy, or the best reply to a known one."""

from typing import NamedTuple

import numpy as np

from cardhall.agents.big_small.solver.hedging import MOST_CUTS, hedged
from cardhall.agents.big_small.solver.matrix_game import solve
from cardhall.agents.big_small.solver.positions import BETTOR, CONTESTER, Mix
from cardhall.agents.big_small.solver.stage_games import (
    StageGames,
    index_after,
    list_cards,
    new_workspace,
    write_payoffs,
)
from cardhall.envs.big_small.rules import (
    BIG,
    FIRST_BET,
    MAX_CARDS,
    SMALL,
    bet,
    settle,
    side_of,
    stake_of,
)
from cardhall.envs.core.arrays import Bools, Floats, Ints
from cardhall.support.compiled import compiled, inlined

_GRID = 2.0**-36  # payoffs are rounded to this, or the order of earlier solving could break a tie
_BETTER = 1e-14  # so that rounding does not turn a tie into a needless stake


class Preference(NamedTuple):
    """Which of the best or nearly best strategies to play.

    Each move's payoffs get a bonus: a weight times its mean utility against a random opponent. The
    defaults only break ties.
    """

    card_weight: float = 1e-8
    bet_weight: float = 1e-8
    # Takes the place of `card_weight` when the chips are level. Equal cards would then draw with an
    # opponent who never stakes, and who lets every high card gain for free.
    level_card_weight: float = 1e-8
    # The weight of the opponent's own preference for moves that do well against random play.
    opponent_weight: float = 1e-8
    # The equal card pays the same against every bet, so many bets tie with it. A Bettor keeps the
    # other cards this much worse if it can, and then an error in their values costs nothing.
    margin: float = 0.0
    doubt: float = 0.0  # above 0, it hedges against errors of about this size in the payoffs
    risk_aversion: int = 1  # above 1, a gamble has less utility than its mean value
    lead_weight: float = 0.0  # the utility of a lead in chips, even in a decided game
    greed: float = 1.0  # how much likelier the random Contester is to play a card that gains chips
    all_in_when_sure: bool = False  # otherwise, any stake that seems as good


def equilibrium(
    games: StageGames, role: int, preference: Preference, rungs: Ints | None = None
) -> Mix:
    """The strategy of the player in `role`. `rungs` (stages, any) limits the stakes.

    The Contester's has a column for each card, held or not.
    """
    rungs = np.zeros((len(games.hands), 0), np.int64) if rungs is None else rungs
    return Mix(*_equilibrium(games, role, preference, rungs))


@compiled
def _equilibrium(
    games: StageGames, role: int, preference: Preference, rungs: Ints
) -> tuple[Ints, Floats]:
    shape = len(games.hands), MAX_CARDS
    moves, probabilities = np.full(shape, FIRST_BET), np.zeros(shape)
    simplex, cards, bets = new_workspace(max(games.bettor_chips.max(), rungs.shape[1], MOST_CUTS))
    prune = preference.lead_weight == 0  # a stake that adds no value may still add to the lead
    for stage in range(len(moves)):
        rows, dealer = list_cards(games.hands[stage], cards), games.dealer[stage]
        has_low, has_high = cards[0] < dealer, cards[rows - 1] > dealer
        if role == BETTOR and preference.all_in_when_sure and has_low != has_high:
            moves[stage, 0] = bet(BIG if has_high else SMALL, games.bettor_chips[stage])
            probabilities[stage, 0] = 1
            continue
        hand, payoffs = cards[:rows], simplex.payoffs
        columns = write_payoffs(games, stage, hand, rungs[stage], prune, payoffs, bets)
        _add_bonuses(games, stage, role, preference, hand, bets[:columns], payoffs)
        if role == CONTESTER:
            moves[stage] = np.arange(MAX_CARDS)
        if preference.doubt:
            mix = hedged(games, stage, role, hand, bets[:columns], simplex, preference.doubt)
            for used, move in enumerate(np.flatnonzero(mix)):
                place = hand[move] if role == CONTESTER else used
                moves[stage, place] = hand[move] if role == CONTESTER else bets[move]
                probabilities[stage, place] = mix[move]
            continue
        solve(simplex, rows, columns)
        for row, card in enumerate(hand):
            if role == CONTESTER:
                probabilities[stage, card] = simplex.row_strategy[row]
            elif simplex.basis_strategy[row] > 0:
                moves[stage, row] = bets[simplex.basis[row]]
                probabilities[stage, row] = simplex.basis_strategy[row]
    return moves, probabilities


@compiled
def _add_bonuses(
    games: StageGames,
    stage: int,
    role: int,
    preference: Preference,
    cards: Ints,
    bets: Ints,
    payoffs: Floats,
) -> None:
    chips, stack = games.contester_chips[stage], games.bettor_chips[stage]
    weight = preference.level_card_weight if chips == stack else preference.card_weight
    weight = weight if role == CONTESTER else preference.bet_weight
    card_bonuses, bet_bonuses = np.zeros(len(cards)), np.zeros(len(bets))  # to the Contester
    for row, card in enumerate(cards):
        for column, call in enumerate(bets):
            gain, won = settle(card, games.dealer[stage], side_of(call) == BIG, stake_of(call))
            value = np.rint(payoffs[row, column] / _GRID) * _GRID
            lead = (chips + gain - stack - won) / (chips + gain + stack + won)
            if role == CONTESTER:
                card_bonuses[row] += weight * _utility(preference, value, lead)
                bet_bonuses[column] += preference.opponent_weight * value
            else:
                odds = preference.greed if gain else 1
                bet_bonuses[column] -= weight * _utility(preference, -value, -lead) * odds
                card_bonuses[row] += preference.opponent_weight * value
                value -= preference.margin * (card == games.dealer[stage])
            payoffs[row, column] = value
    # The simplex takes payoffs from -1 to 1.
    scale = 1 + preference.margin + weight * preference.greed * (1 + preference.lead_weight)
    for row in range(len(cards)):
        for column in range(len(bets)):
            bonus = card_bonuses[row] / len(bets) + bet_bonuses[column] / len(cards)
            payoffs[row, column] = (payoffs[row, column] + bonus) / scale


@inlined
def _utility(preference: Preference, value: float, lead: float) -> float:
    """Of a position, by its value and by the lead's share of all chips."""
    return 1 - 2 * ((1 - value) / 2) ** preference.risk_aversion + preference.lead_weight * lead


def best_replies(games: StageGames, role: int, mix: Mix) -> tuple[Floats, Ints]:
    """Each game's value to its Contester when `role` replies best to `mix`, and that reply."""
    return _best_replies(games, role, mix.moves, mix.chances)


@compiled
def _best_replies(
    games: StageGames, role: int, moves: Ints, probabilities: Floats
) -> tuple[Floats, Ints]:
    sign = 1 if role == CONTESTER else -1
    best, replies = np.full(len(moves), -np.inf), np.empty(len(moves), np.int64)
    for stage in range(len(moves)):
        for reply in legal_moves(games, stage, role):
            value = 0.0
            for column, probability in enumerate(probabilities[stage]):
                if probability > 0:
                    index = _index_after_reply(games, stage, reply, moves[stage, column])
                    value -= sign * probability * games.following[index]
            if value > best[stage] + _BETTER:
                best[stage], replies[stage] = value, reply
    return sign * best, replies


@compiled
def reachable(games: StageGames, role: int, moves: Ints, probabilities: Floats) -> Bools:
    """Which of the following positions some reply to a strategy can lead to."""
    reached = np.zeros(len(games.following), np.bool_)
    for stage in range(len(moves)):
        for reply in legal_moves(games, stage, role):
            for column, probability in enumerate(probabilities[stage]):
                if probability > 0:
                    reached[_index_after_reply(games, stage, reply, moves[stage, column])] = True
    return reached


@compiled
def legal_moves(games: StageGames, stage: int, role: int) -> Ints:
    if role == BETTOR:
        return np.arange(FIRST_BET, bet(BIG, games.bettor_chips[stage]) + 1)
    cards = np.empty(MAX_CARDS, np.int64)
    return cards[: list_cards(games.hands[stage], cards)]


@inlined
def _index_after_reply(games: StageGames, stage: int, reply: int, move: int) -> int:
    """Every card is numbered below every bet."""
    return int(index_after(games, stage, min(reply, move), max(reply, move)))
