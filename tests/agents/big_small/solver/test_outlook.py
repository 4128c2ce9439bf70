from functools import cache
from itertools import combinations, product

import numpy as np
import pytest

from cardhall.agents.big_small.solver import outlook
from cardhall.agents.big_small.solver.outlook import OUTLOOKS, outlooks
from cardhall.envs.core.bits import mask_of

EDGES = np.linspace(0, 1, 401)[:, None]
COSTS = outlook._EVEN_COST + EDGES * outlook._LINEAR_COST + EDGES**2 * outlook._SQUARE_COST


@cache
def by_trying_every_mix(hand, deck):
    if not deck:
        return np.zeros(OUTLOOKS)
    by_dealer = []
    for dealer in deck:
        worth = {
            card: outlook._CHIP_WORTH * max(card - dealer, 0)
            + outlook._DISCOUNT * by_trying_every_mix(hand - {card}, deck - {dealer})
            for card in hand
        }
        ways = [worth[card] - (card != dealer) for card in hand]
        for low, high in product(hand, hand):
            if low < dealer < high:
                middle, half = (worth[high] + worth[low]) / 2, abs(worth[high] - worth[low]) / 2
                ways.append((middle + EDGES * half - COSTS).max(axis=0))
        by_dealer.append(np.max(ways, axis=0))
    spread = np.sqrt(np.var(by_dealer, axis=0) + outlook._LEAST_VARIANCE)
    return np.mean(by_dealer, axis=0) + outlook._RISK_SEEKING * spread


def outlooks_of(players, contests):
    hands, decks = (np.array([mask_of(each) for each in own]) for own in zip(*players, strict=True))
    return outlooks(hands, decks, contests)


def standardised(values):
    return (values - np.mean(values, axis=0)) / np.std(values, axis=0)


def test_they_are_the_values_of_the_simpler_games():
    players = list(product(combinations(range(11), 5), combinations(range(1, 10), 3)))[::997]
    expected = [by_trying_every_mix(frozenset(hand), frozenset(deck)) for hand, deck in players]
    assert standardised(outlooks_of(players, 3)) == pytest.approx(standardised(expected), abs=1e-3)


def test_a_player_gets_the_same_alone_and_beside_hands_of_other_sizes():
    players = [([0, 3, 8, 9], [2, 7]), ([4, 10], [2, 7]), ([0, 1, 5, 6, 10], [1, 5, 9])]
    alone = np.vstack([outlooks_of([each], 2) for each in players])
    assert alone.std(axis=0).min() > 0
    np.testing.assert_array_equal(outlooks_of(players, 2), alone)


def test_cards_that_will_not_be_played_are_worth_nothing():
    assert not outlooks_of([([0, 10], []), (range(11), range(1, 10))], 0).any()
