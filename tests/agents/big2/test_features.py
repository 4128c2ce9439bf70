import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall.agents.big2 import tells
from cardhall.agents.features import features_of
from cardhall.envs import big2
from tests.games import play_randomly, seeds

FEATURES = features_of(big2.GAME)
HANDS = ["3D 4D 5D 5C 9D 2S", "6D 7D JD QD", "8D 8C KD KC", "3C 4C AD AC"]


def running(players, seed, turns, **rules):
    engine = play_randomly(big2.Engine(20, players=players, seed=seed, **rules), turns)
    return engine, np.flatnonzero(~engine.done)


def after(*moves):
    engine = big2.Engine()
    engine.reset(options={"position": {"hands": HANDS}, "moves": list(moves)})
    return engine


@given(st.integers(2, 4), seeds, st.integers(0, 20), st.booleans())
def test_a_view_and_its_observation_give_the_same_features(players, seed, turns, pass_locks):
    engine, games = running(players, seed, turns, pass_locks=pass_locks)
    view, encoding = engine.view(games), big2.Encoding(engine.rules)
    options, states, moves = FEATURES.of_view(view)
    actions = encoding.to_actions(view[options.rows], options.moves)
    again = FEATURES.of_observations(encoding.observe(view), options.rows, actions)
    np.testing.assert_array_equal(again[0], states)
    np.testing.assert_array_equal(again[1], moves)
    hidden = FEATURES.hidden(view, FEATURES.secrets(engine, games))
    found = [states, moves, FEATURES.history(view), hidden]
    sizes = [FEATURES.state_size, FEATURES.move_size, FEATURES.history_size, FEATURES.hidden_size]
    assert [each.shape[1] for each in found] == sizes
    assert all(np.abs(each).max() <= 8 for each in found)


def test_a_pass_or_a_jump_tells_which_singles_were_not_played():
    seen = FEATURES.history(after("5D", "JD", "pass", "pass").view()).reshape(3, tells.TELLS)
    skipped = ["".join(np.array(list("3456789TJQKA2"))[seat[:13] > 0]) for seat in seen]
    assert skipped == ["6789T", "QKA2", "QKA2"]


def test_a_fresh_lead_skips_nothing():
    view = after("3D", "6D", "pass", "pass", "pass", "QD").view()
    leader = FEATURES.history(view).reshape(3, tells.TELLS)[2]
    assert np.flatnonzero(leader[:13]).tolist() == [1, 2]  # from its answer to the 3
    assert leader[tells._LAST_LEAD : tells._LAST_RANK] == pytest.approx([1, 9 / 12, 0, 0])


def test_the_critic_is_told_how_many_plays_can_really_be_beaten():
    engine = after()
    hidden = FEATURES.hidden(engine.view(), FEATURES.secrets(engine, np.array([0])))[0]
    risks = 4 * np.append(hidden[0], hidden[3:].reshape(3, -1)[:, 0])
    assert risks.tolist() == [4, 4, 2, 2]
