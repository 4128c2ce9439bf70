import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall.agents.big2 import replaying
from cardhall.agents.big2.champion import champion_v1, champion_v2
from cardhall.agents.big2.guessing import draw_deals
from cardhall.agents.big2.replaying import _culled, replayed
from cardhall.envs import big2
from cardhall.envs.core import bits
from cardhall.envs.core.seeds import game_seeds
from tests.agents.big2.test_features import any_rules
from tests.agents.big2.test_guessing import hands_of, midgame
from tests.games import play_randomly, seeds


class Lucky:
    """Random numbers with which every deal survives."""

    def random(self, shape):
        return np.zeros(shape)


def log_likelihood(network, view, hands):
    """Of the others' moves in one deal, by playing the game again turn by turn."""
    game, total = big2.Engine.imagine(view, hands=hands[None]).rewound(), 0
    for move in view.history[0, : view.turns[0]]:
        if game.seat[0] != view.seat[0]:
            options, log_probs = network.scored_options(game.view())
            probability = np.exp(log_probs)[options.moves == move].item()
            total += np.log(probability + replaying._LEAST_LIKELIHOOD)
        game.step([move])
    return total


@settings(max_examples=12)
@given(any_rules, seeds, st.integers(0, 25))
def test_a_deal_is_weighed_by_the_probability_of_the_others_moves_in_it(rules, seed, turns):
    engine, network = big2.Engine(3, rules, seed=seed), champion_v2()
    play_randomly(engine, turns).reset(games=[0])  # so that the histories differ in length
    view = engine.view(~engine.done)
    draws = draw_deals(network, view, 4, game_seeds(seed, len(view)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(replaying, "_CULLED_BELOW", 0)
        found = replayed(network, draws, Lucky()).log_weights
    for row, deals in enumerate(draws.deals):
        each = np.array([log_likelihood(network, view[row], hands) for hands in deals])
        wanted = draws.log_weights[row] + replaying._LIKELIHOOD_EXPONENT * each
        if (view.history_seats[row] > 0).any():
            wanted -= replaying._GUESS_TAKEN_BACK * draws.log_likelihoods[row]
        assert found[row] - found[row, 0] == pytest.approx(wanted - wanted[0], abs=0.01)


def test_replayed_guesses_lie_nearer_the_real_hands_than_plain_ones():
    engine, games = midgame(80, 28)
    view, real = engine.view(games), champion_v1().features.secrets(engine, games)[:, None]
    draws = draw_deals(champion_v1(), view, 128, game_seeds(0, len(view)))

    def cards_right(draws):
        guessed = draws.thinned(16)
        return np.vecdot(bits.count(hands_of(guessed) & real).sum(axis=2), guessed.weights)

    sharper = replayed(champion_v1(), draws, np.random.default_rng(0))
    gain = cards_right(sharper) - cards_right(draws)
    assert gain.mean() > 3 * gain.std() / len(gain) ** 0.5


def test_culling_drops_most_light_deals_and_keeps_each_mean_weight():
    weights = np.array([1, 0.5, 0.03, 0.01])
    culled = np.exp(_culled(np.tile(np.log(weights), (40_000, 1)), np.random.default_rng(0)))
    assert culled.mean(axis=0) == pytest.approx(weights, rel=0.05)
    assert culled[:, :2].all()
    assert (culled[:, 2:] == 0).mean() > 0.7
