import numpy as np
import pytest

from cardhall import sb3_env
from cardhall.agents.features import features_of, legal_actions
from cardhall.agents.network import NetworkPolicy, Shape
from cardhall.envs.big_small import GAME, Engine
from cardhall.train.ppo.policy import MoveScoringPolicy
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


@pytest.mark.parametrize("turns", [0, 6, 20])
def test_a_bettor_reads_the_mix_that_it_would_have_played_and_not_the_card(network, turns):
    engine = contests(turns)
    view = engine.view()
    options, log_probs = network.scored_options(view)
    sides = np.zeros((len(view), 3))
    above = np.sign(options.moves - view.dealer_card[options.rows])
    np.add.at(sides, (options.rows, above + 1), np.exp(log_probs))
    assert not network.read(view).states[:, FEATURES.anticipated].any()

    read = []
    for places in options.offsets[:-1], options.offsets[1:] - 1:
        after = engine.copy()
        after.advance(options.moves[places])
        read.append(network.read(after.view()))
        assert network.states(after.view(history=False)) == pytest.approx(read[-1].states)
    assert read[0].states[:, FEATURES.anticipated][:, :3] == pytest.approx(2 * sides, abs=1e-5)
    assert np.array_equal(read[0].states, read[1].states)
    assert np.array_equal(read[0].moves, read[1].moves)


def test_the_critic_is_told_the_outlook_that_the_played_card_left():
    engine = contests(4)
    options, states, moves = FEATURES.of_view(engine.view())
    places = options.offsets[:-1] + 2
    engine.advance(options.moves[places])
    hidden = FEATURES.hidden(engine.view(), FEATURES.secrets(engine, np.arange(len(engine))))
    assert hidden[:, -12:] == pytest.approx(states[:, -28:-16] + moves[places, -12:], abs=1e-5)
    assert hidden[:, -12:].any()


def test_a_network_from_sb3_does_not_anticipate_as_it_never_learned_to():
    env = sb3_env("big-small", 2)
    spaces = env.observation_space, env.action_space
    assert not MoveScoringPolicy(*spaces, lambda _: 0, game="big-small").export().anticipates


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
