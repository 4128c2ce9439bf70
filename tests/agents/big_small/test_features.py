import numpy as np
import pytest

from cardhall.agents.features import features_of, legal_actions
from cardhall.agents.network import NetworkPolicy, Shape
from cardhall.envs.big_small import BIG, GAME, Engine, side_of, stake_of
from cardhall.envs.big_small.actions import to_moves
from tests.games import play_randomly

FEATURES = features_of(GAME)


@pytest.fixture(scope="module")
def network():
    rng, weights = np.random.default_rng(0), {}
    for name, (inputs, outputs) in Shape(16).layers(FEATURES).items():
        weights[f"{name}.weight"] = rng.normal(0, 0.2, (outputs, inputs)).astype(np.float32)
        weights[f"{name}.bias"] = np.zeros(outputs, np.float32)
    return NetworkPolicy(weights, FEATURES)


def contests(turns):
    engine = play_randomly(Engine(30, seed=0), turns)
    return engine.copy(~engine.done)


def mean_by_game(network, view, values_of):
    options, log_probs = network.scored_options(view)
    values = values_of(options.moves, view[options.rows])
    return np.bincount(options.rows, np.exp(log_probs) * values)


@pytest.mark.parametrize("turns", [0, 6, 20])
def test_each_seats_mixes_tell_how_the_other_plays_whatever_the_card(network, turns):
    engine = contests(turns)
    contester = engine.view()
    edge = mean_by_game(network, contester, lambda cards, seen: np.sign(cards - seen.dealer_card))
    for places in contester.legal.offsets[:-1], contester.legal.offsets[1:] - 1:
        after = engine.copy()
        after.advance(contester.legal.moves[places])
        bettor = after.view()
        assert FEATURES.mixes(bettor, network.log_probs)[:, 4] == pytest.approx(4 * edge, abs=1e-4)

    def signed_share(actions, seen):
        stakes = stake_of(to_moves(seen.chips[:, 0], actions))
        return np.where(side_of(actions) == BIG, stakes, -stakes) / seen.chips[:, 0]

    lean = mean_by_game(network, bettor, signed_share)
    assert FEATURES.mixes(contester, network.log_probs)[:, 6] == pytest.approx(5 * lean, abs=1e-4)
    assert not network.read(bettor).states[:, -FEATURES.mix_size :].any()


def test_the_critic_is_told_the_outlook_that_the_played_card_left():
    engine = contests(4)
    options, states, moves = FEATURES.of_view(engine.view())
    places = options.offsets[:-1] + 2
    engine.advance(options.moves[places])
    hidden = FEATURES.hidden(engine.view(), FEATURES.secrets(engine, np.arange(len(engine))))
    assert hidden[:, -12:] == pytest.approx(states[:, -34:-22] + moves[places, -12:], abs=1e-5)
    assert hidden[:, -12:].any()


@pytest.mark.parametrize("options", [{}, {"rounds": 10}, {"dealer_cards": 3}, {"tracker": False}])
def test_the_features_stay_small_through_whole_games(options):
    encoding = GAME.configure(**options)
    engine, rng = Engine(40, encoding.rules, seed=1), np.random.default_rng(0)
    while len(games := np.flatnonzero(~engine.done)):
        view = engine.view(games)
        legal = legal_actions(encoding.mask(view))
        states, moves = FEATURES.of_observations(encoding.observe(view), *legal)
        assert (states.shape[1], moves.shape[1]) == (FEATURES.state_size, FEATURES.move_size)
        assert max(abs(states).max(), abs(moves).max()) < 10
        engine.advance(view.legal.sample(rng), games)
