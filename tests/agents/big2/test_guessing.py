from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import agents
from cardhall.agents.big2.champion import champion_v1, champion_v2
from cardhall.agents.big2.guessing import _thinned, guess_deals
from cardhall.envs import big2
from cardhall.envs.big2.hidden import checked_hands, sample_hands
from cardhall.envs.core import bits
from cardhall.envs.core.seeds import game_seeds, next_seeds
from tests.agents.big2.test_features import any_rules
from tests.games import play_randomly, seeds


def midgame(games, turns, players=4):
    """Games among champions, and the indices of those that are still going."""
    engine, agent = big2.Engine(games, players=players, seed=3), agents.load("big2", "champion-v1")
    for _ in range(turns):
        engine.advance(agent.choose(engine.view(~engine.done)), ~engine.done)
    return engine, np.flatnonzero(~engine.done)


def repeated(view, times):
    return view[np.arange(len(view)).repeat(times)]


def hands_of(guessed):
    """(games, guesses, players), the observer's first."""
    hands = champion_v2().features.secrets(guessed.engine, np.arange(len(guessed.engine)))
    return hands.reshape(*guessed.weights.shape, -1)


@settings(max_examples=15)
@given(any_rules, seeds, st.integers(0, 25))
def test_guesses_fit_the_view(rules, seed, turns):
    engine, players = play_randomly(big2.Engine(6, rules, seed=seed), turns), rules.players
    view = engine.view(~engine.done)
    guessed = guess_deals(champion_v2(), view, 8, game_seeds(seed, len(view)))
    checked_hands(repeated(view, 8), hands_of(guessed).reshape(-1, players))
    assert guessed.weights.sum(axis=1) == pytest.approx(1)


def test_no_guess_holds_a_card_above_a_single_that_had_to_be_the_highest():
    engine = big2.Engine(seed=0, last_card=True)
    engine.reset(options={"position": {"hands": ["9S 4D 3C 5H", "KD", "2S 6C 7D", "AH QC 8D"]}})
    engine.step([big2.parse_move("9S")])
    hands = hands_of(guess_deals(champion_v2(), engine.view(), 200, game_seeds(0, 1)))
    assert big2.parse_cards("8D") < hands[0, :, 3].max() < big2.parse_cards("9S")


@pytest.mark.parametrize(("players", "turns"), [(2, 6), (3, 12), (4, 9)])
def test_guesses_agree_with_weighing_uniform_deals(players, turns):
    engine, games = midgame(1, turns, players)
    # Milder opinions leave enough weight on uniform deals for them to be the reference.
    milder = {name: array / 2 for name, array in champion_v1().weights.items() if "guess_2" in name}
    network = replace(champion_v1(), weights=champion_v1().weights | milder)
    view, count = engine.view(games), 50_000
    uniform = sample_hands(repeated(view, count), np.arange(count, dtype=np.uint64))
    opinions = network.guesses(network.read(view).states)[0]
    weights = np.exp(network.features.hidden(repeated(view, count), uniform) @ opinions)
    guessed = guess_deals(network, view, 8000, game_seeds(0, 1))

    def chances(hands, weights):
        return np.average(hands[:, 1:, None] >> np.arange(52) & 1, axis=0, weights=weights)

    wanted = chances(uniform, weights.astype(np.float64))
    assert np.abs(chances(uniform, None) - wanted).max() > 0.1
    assert np.abs(chances(hands_of(guessed)[0], guessed.weights[0]) - wanted).max() < 0.03


def test_no_few_guesses_carry_all_the_weight():
    engine, games = midgame(30, 20)
    weights = guess_deals(
        champion_v1(), engine.view(games), 64, next_seeds(engine.seeds[games])
    ).weights
    assert np.median(1 / (weights**2).sum(axis=1)) > 20


def test_guesses_lie_nearer_the_real_hands_than_chance():
    engine, games = midgame(150, 28)
    view = engine.view(games)
    guessed = guess_deals(champion_v1(), view, 16, next_seeds(engine.seeds[games]))
    real = champion_v1().features.secrets(engine, games)[:, None]
    right = np.vecdot(bits.count(hands_of(guessed) & real)[..., 1:].sum(axis=2), guessed.weights)
    by_chance = (view.cards_left[:, 1:] ** 2).sum(axis=1) / bits.count(view.unseen)
    gain = right - by_chance
    assert gain.mean() > 4 * gain.std() / len(gain) ** 0.5


def test_thinning_keeps_the_weighted_mean():
    weights = np.tile(np.linspace(0.01, 1, 40) ** 3, (4000, 1))
    kept, thinned = _thinned(np.log(weights), 20, np.random.default_rng(0).random(weights.shape))
    assert all(len(set(row)) == 20 for row in kept[:50])
    wanted = np.average(np.arange(40), weights=weights[0])
    assert np.vecdot(kept, thinned).mean() == pytest.approx(wanted, abs=0.1)
