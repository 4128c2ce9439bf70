"""What the deal is worth: a card, and the lead."""

import numpy as np

from cardhall.envs.big2 import cards_text, parse_cards
from cardhall.envs.big2.cards import DECK_SIZE, HAND_SIZE, RANKS
from cardhall.envs.core import bits
from cardhall.envs.core.arrays import Floats
from cardhall.envs.core.seeds import derive_seed, game_seeds, shuffled
from cardhall.support.errors import InputError, brief
from cardhall.train.big2.study.games import Games
from cardhall.train.report.estimate import Estimate
from cardhall.train.report.findings import Findings

_PLACES = ("leads", "second", "third", "fourth")


def rank_worth(games: Games) -> Findings:
    """What a card of each rank is worth, in place of a random card."""
    by_rank = _card_worth(games).reshape(len(games), len(RANKS), -1).mean(axis=2)
    worth = dict(zip(RANKS, map(games.estimate, by_rank.T), strict=True))
    note = "The payoff of a hand with one such card, less that of a hand without that card."
    return games.findings("What a card is worth", "rank", {"worth": worth}, note)


def swap_worth(games: Games, *cards: str) -> Findings:
    """What each card is worth, by playing every deal again with a random card in its place."""
    masks = {cards_text(mask): mask for mask in map(parse_cards, cards)}
    if not masks or any(mask.bit_count() != 1 for mask in masks.values()):
        raise InputError(f"name single cards, such as '2S' and '3D', not {brief(cards)}")
    dealt = _card_worth(games).T
    series = {
        "by a swap": {name: _swapped(games, mask) for name, mask in masks.items()},
        "by the deal": {n: games.estimate(dealt[m.bit_length() - 1]) for n, m in masks.items()},
    }
    note = (
        "The holder's payoff, less its payoff with a random other card instead. "
        f"The swap is made once in each of {games.deals:,} deals that has the card."
    )
    return games.findings("What one card is worth", "card", series, note)


def lead_worth(games: Games) -> Findings:
    """The payoff of the same hands at each place in the first round."""
    places = dict(zip(_PLACES, map(games.estimate, games.outcome.payoffs.T), strict=False))
    note = "Every hand plays from every place, so the cards cancel."
    return games.findings("What leading is worth", "place", {"payoff": places}, note)


def _card_worth(games: Games) -> Floats:
    """(games, cards), whose means are a holder's payoff less a non-holder's.

    The shuffle is a randomised trial, so that is just what swapping the card would cost. Payoffs
    sum to zero, which leaves only the holder's to count.
    """
    holders = np.einsum("gs,gsc->gc", games.outcome.payoffs, bits.unpack(games.hands, DECK_SIZE))
    chance = HAND_SIZE / DECK_SIZE
    worth: Floats = holders / (games.rules.players * chance * (1 - chance))
    return worth


def _swapped(games: Games, card: int) -> Estimate | None:
    first_of_deal = np.arange(games.deals) * games.rules.players
    deals, holder = np.nonzero(games.hands[first_of_deal] & card)  # it may lie undealt
    if not len(chosen := first_of_deal[deals]):
        return None
    seeds = game_seeds(derive_seed(games.seed, "swap", card), len(deals))
    hands = games.hands[chosen]
    other = shuffled(seeds, (DECK_SIZE,), keep=~games.hands[chosen, holder])[:, :1]
    both = card | 1 << other
    after = games.payoffs_with(np.where(hands & both, hands ^ both, hands))
    lost = games.outcome.payoffs[chosen] - after
    return games.estimate(lost[np.arange(len(chosen)), holder], chosen)
