"""How much of a Big Small game's payoff was luck, in the manner of AIVAT (Burch et al., 2018).

A draw's luck is the price of what was drawn, less the mean price of what might have been. The draws
are the dealer's cards and the moves of agents that state their mix. Luck has a mean of zero at any
prices, so taking it from a payoff adds no bias; the better the prices, the less variance is left.
"""

from dataclasses import dataclass

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.positions import CONTESTER, Turns
from cardhall.agents.big_small.solver.rounds import game_values, round_games
from cardhall.agents.stated_mixes import Draws
from cardhall.envs.big_small import BIG, Engine, Rules, View, side_of, stake_of
from cardhall.envs.big_small.rules import MAX_CARDS, settle
from cardhall.envs.big_small.view import BET, CARD
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats, Ints
from cardhall.support.errors import InputError, brief


@dataclass(frozen=True)
class Luck:
    """Prices are the values that `champion` plays by."""

    champion: Champion

    @classmethod
    def under(cls, rules: Rules, champion: object) -> "Luck":
        """`champion` is a `Champion` with values of its own, or True for the shipped ones."""
        champion = Champion() if champion is True else champion
        if not isinstance(champion, Champion):
            raise InputError(f"reduce_variance must be True or a Champion, not {brief(champion)}")
        try:
            next(champion.sweeps(Turns.seen_in(Engine(1, rules, seed=0).view()), rules))
        except InputError as error:
            raise InputError(f"variance cannot be reduced under these rules: {error}") from None
        return cls(champion)

    def __call__(self, finished: Engine, lineup: list[Agent]) -> tuple[Floats, Floats]:
        """Each seat's luck (games, seats), and by seat the evidence for `require_followed`."""
        history = finished.view(seats=0).history
        engine = Engine(len(finished), finished.rules, seed=finished.seeds)
        luck = np.zeros((len(engine), 2))
        evidence = np.zeros((2, 2, 4, 2))  # by seat, role and trait
        for moves in history.swapaxes(0, 1):
            if not len(games := np.flatnonzero(~engine.done)):
                break
            contester = engine.view(games)
            engine.advance(moves[games, CARD], games)
            bettor = engine.view(games)
            engine.advance(moves[games, BET], games)
            cards = Draws.of(contester, moves[games, CARD], lineup)
            bets = Draws.of(bettor, moves[games, BET], lineup)
            gained, by_role = self._round(contester, cards, bets)
            luck[games, contester.seat] += gained
            luck[games, bettor.seat] -= gained
            for role, view in enumerate((contester, bettor)):
                np.add.at(evidence[:, role], view.seat, by_role[role])
        return luck, evidence

    def _round(self, view: View, cards: Draws, bets: Draws) -> tuple[Floats, list[Floats]]:
        """The Contester's luck in one round of each game, and each role's evidence."""
        turns = Turns.seen_in(view)
        values, prices = self._prices(turns, view.rules, bets)
        card_chances = np.zeros((len(view), MAX_CARDS))
        card_chances[cards.rows, cards.moves] = cards.chances
        # The Bettor cannot see the card, so the bet counts as drawn first, against the card's mix.
        bet_prices = np.vecdot(prices, card_chances[bets.rows])
        card_prices = prices[bets.played[cards.rows], cards.moves]
        luck = self._dealer_luck(turns, view.rules, values)
        luck += bets.surprise(bet_prices) + cards.surprise(card_prices)
        return luck, [
            cards.evidence(_as_trait(card_prices), 1.0 * (cards.moves > turns.dealer[cards.rows])),
            bets.evidence(_as_trait(bet_prices), 1.0 * (side_of(bets.moves) == BIG)),
        ]

    def _prices(self, turns: Turns, rules: Rules, bets: Draws) -> tuple[Floats, Floats]:
        """To the Contester: each turn's value, and that of (candidate bets, cards)."""
        values = np.zeros(len(turns))
        prices = np.zeros((len(bets.moves), MAX_CARDS))
        for run, sweep in self.champion.sweeps(turns, rules):
            games = round_games(turns[run], sweep)
            values[run] = game_values(games)
            starts = np.zeros((len(run), MAX_CARDS), np.int64)  # a card not held has no chance
            starts[bits.unpack(games.hands, MAX_CARDS)] = games.starts
            own = np.isin(bets.rows, run)
            rows, moves = run.searchsorted(bets.rows[own]), bets.moves[own, None]
            dealer, stacks = games.dealer[rows, None], games.stacks[rows, None]
            _, won = settle(np.arange(MAX_CARDS), dealer, side_of(moves) == BIG, stake_of(moves))
            prices[own] = -games.following[starts[rows] + stacks + won]
        return values, prices

    def _dealer_luck(self, turns: Turns, rules: Rules, values: Floats) -> Floats:
        """`values` are those of the turns that came, so only the others are worked out."""
        possible, origins = turns.positions.turn_each()
        missed = possible.dealer != turns.dealer[origins]
        totals = values.copy()
        if missed.any():
            others: Ints = origins[missed]
            possible = possible[missed]
            for run, sweep in self.champion.sweeps(possible, rules):
                np.add.at(totals, others[run], game_values(round_games(possible[run], sweep)))
        luck: Floats = values - totals / bits.count(turns.positions.decks[:, CONTESTER])
        return luck


def _as_trait(prices: Floats) -> Floats:
    traits: Floats = (prices.clip(-1, 1) + 1) / 2
    return traits
