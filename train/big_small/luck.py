"""How much of a Big Small game's payoff was luck, in the manner of AIVAT (Burch et al., 2018).

A draw's luck is the price of what was drawn, less the mean price of what might have been. The draws
are the dealer's cards and the moves of agents that state their mix. Luck has a mean of zero at any
prices, so taking it from a payoff adds no bias; the better the prices, the less variance is left.
"""

from dataclasses import dataclass

import numpy as np

from cardhall.agents import Agent
from cardhall.agents.big_small.champion import Champion
from cardhall.agents.big_small.solver.positions import CONTESTER, Stages
from cardhall.agents.big_small.solver.stage_games import game_values, index_after
from cardhall.agents.mixes import Draws
from cardhall.envs.big_small import BIG, Engine, Rules, View, side_of
from cardhall.envs.big_small.rules import MAX_CARDS
from cardhall.envs.big_small.view import BET, CARD
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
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
            champion.stage_values(Stages.seen_in(Engine(1, rules, seed=0).view()), rules)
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
        stages = Stages.seen_in(view)
        values, prices = self._prices(stages, view.rules, bets)
        card_chances = np.zeros((len(view), MAX_CARDS))
        card_chances[cards.rows, cards.moves] = cards.chances
        # The Bettor cannot see the card, so the bet counts as drawn first, against the card's mix.
        bet_prices = np.vecdot(prices, card_chances[bets.rows])
        card_prices = prices[bets.played[cards.rows], cards.moves]
        luck = self._dealer_luck(stages, view.rules, values)
        luck += bets.surprise(bet_prices) + cards.surprise(card_prices)
        return luck, [
            cards.evidence(_as_trait(card_prices), 1.0 * (cards.moves > stages.dealer[cards.rows])),
            bets.evidence(_as_trait(bet_prices), 1.0 * (side_of(bets.moves) == BIG)),
        ]

    def _prices(self, stages: Stages, rules: Rules, bets: Draws) -> tuple[Floats, Floats]:
        """To the Contester: each stage's value, and that of (candidate bets, cards)."""
        values = np.zeros(len(stages))
        prices = np.zeros((len(bets.moves), MAX_CARDS))
        for run, games, _ in self.champion.stage_games(stages, rules):
            values[run] = game_values(games)
            own = np.isin(bets.rows, run)
            rows, moves = run.searchsorted(bets.rows[own]), bets.moves[own]
            # A card that is not held gets a meaningless price, but is never played.
            indices = index_after(games, rows[:, None], np.arange(MAX_CARDS), moves[:, None])
            prices[own] = -games.following[indices]
        return values, prices

    def _dealer_luck(self, stages: Stages, rules: Rules, values: Floats) -> Floats:
        """`values` are those of the stages that came, so only the others are worked out."""
        possible, origins = stages.positions.stages()
        missed = possible.dealer != stages.dealer[origins]
        totals = values.copy()
        np.add.at(totals, origins[missed], self.champion.stage_values(possible[missed], rules))
        luck: Floats = values - totals / bits.count(stages.positions.decks[:, CONTESTER])
        return luck


def _as_trait(prices: Floats) -> Floats:
    traits: Floats = (prices.clip(-1, 1) + 1) / 2
    return traits
