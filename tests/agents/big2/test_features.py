from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError
from cardhall.agents import MoveFeatures
from cardhall.agents.big2.features.columns import HIDDEN, HISTORY, MOVE
from cardhall.agents.features import features_of
from cardhall.envs import big2
from cardhall.envs.big2.switches import PRESETS
from tests.games import play_randomly, seeds

FEATURES = features_of(big2.GAME)
HANDS = ["3D 4D 5D 5C 9D 2S", "6D 7D JD QD", "8D 8C KD KC", "3C 4C AD AC"]
any_rules = st.builds(
    big2.Rules,
    players=st.integers(2, 4),
    pass_locks=st.booleans(),
    preset=st.sampled_from([None, *PRESETS]),
)


def running(rules, seed, turns):
    engine = play_randomly(big2.Engine(20, rules, seed=seed), turns)
    return engine, np.flatnonzero(~engine.done)


def after(*moves, hands=HANDS, **rules):
    engine = big2.Engine(**rules)
    engine.reset(options={"position": {"hands": hands}, "moves": list(moves)})
    return engine


def all_inputs(engine, games):
    view = engine.view(games)
    _, states, moves = FEATURES.of_view(view, history=True)
    hidden = FEATURES.hidden(view, FEATURES.secrets(engine, games))
    return *np.split(states, [FEATURES.state_size], axis=1), moves, hidden


def history_of(engine):
    history = all_inputs(engine, np.array([0]))[1].copy().view(HISTORY)
    return history["skips"][0, 0].view(np.recarray)


@settings(max_examples=40)
@given(any_rules, seeds, st.integers(0, 20))
def test_a_view_and_its_observation_give_the_same_features(rules, seed, turns):
    engine, games = running(rules, seed, turns)
    view, encoding = engine.view(games), big2.Encoding(engine.rules)
    options, states, moves = FEATURES.of_view(view)
    actions = encoding.to_actions(view[options.rows], options.moves)
    # The observation tells the size of the table, so the features need not be told.
    told = FEATURES.under(replace(rules, players=4))
    again = told.of_observations(encoding.observe(view), options.rows, actions)
    np.testing.assert_array_equal(again[0], states)
    np.testing.assert_array_equal(again[1], moves)


@settings(max_examples=40)
@given(any_rules, seeds, st.integers(0, 30))
def test_all_columns_are_of_a_modest_size(rules, seed, turns):
    found = all_inputs(*running(rules, seed, turns))
    names = "state_size", "history_size", "move_size", "hidden_size"
    assert [each.shape[1] for each in found] == [getattr(FEATURES, name) for name in names]
    assert all((np.abs(each) <= 8).all() for each in found)


def test_the_first_version_is_the_first_columns_of_each_kind():
    view = after("5D", "JD", "pass", "pass").view()
    old, new = (MoveFeatures("big2", version, history=True)(view) for version in (1, 2))
    position, history = MoveFeatures("big2", 1).state_size, 3 * 30
    assert old.states.shape[1] == position + history
    np.testing.assert_array_equal(old.states[:, :position], new.states[:, :position])
    recalled = new.states[:, FEATURES.state_size :]
    np.testing.assert_array_equal(old.states[:, position:], recalled[:, :history])
    np.testing.assert_array_equal(old.moves, new.moves[:, : old.moves.shape[1]])


def test_renaming_the_suits_in_the_rules_and_the_cards_changes_nothing():
    swap = str.maketrans("DS", "SD")
    renamed = after("5S", hands=[hand.translate(swap) for hand in HANDS], suits="SCHD")
    both = (all_inputs(engine, np.array([0])) for engine in (after("5D"), renamed))
    for plain, other in zip(*both, strict=True):
        np.testing.assert_array_equal(plain, other)


def test_a_pass_or_a_jump_tells_which_singles_were_not_played():
    seen = history_of(after("5D", "JD", "pass", "pass"))["singles_skipped"]
    skipped = ["".join(np.array(list("3456789TJQKA2"))[seat > 0]) for seat in seen]
    assert skipped == ["6789T", "QKA2", "QKA2"]


def test_a_fresh_lead_skips_nothing():
    leader = history_of(after("3D", "6D", "pass", "pass", "pass", "QD"))[2]
    assert np.flatnonzero(leader.singles_skipped).tolist() == [1, 2]  # from its answer to the 3
    assert leader.last_lead.ravel() == pytest.approx([1, 9 / 12, 0, 0])


def test_a_single_is_told_who_has_passed_on_a_lower_one():
    view = after("9D", "pass", "pass", "pass").view()
    moves = FEATURES.of_view(view, history=True).moves.view(MOVE)
    passed = dict(zip(view.legal_texts(), moves["passed_on_weaker"][:, 0].tolist(), strict=True))
    assert (passed["5C"], passed["2S"], passed["5D 5C"]) == ([0, 0, 0], [1, 1, 1], [0, 0, 0])


def test_the_critic_is_told_how_many_plays_can_really_be_beaten():
    hidden = all_inputs(after(), np.array([0]))[3].view(HIDDEN)[0, 0]
    risks = 4 * hidden["seats"]["hand"]["risks"][:, 0]
    assert risks.tolist() == [4, 4, 2, 2]


def races_in(engine, games=(0,)):
    """(games, seats, styles): who wins, and the cards that each seat is left with."""
    races = all_inputs(engine, np.array(games))[3].view(HIDDEN)[:, 0]["seats"]["races"]
    return races[..., 0], 8 * races[..., 1]


@pytest.mark.parametrize(
    ("hands", "moves", "left"),
    [
        (["3D 2H 2S", "4D 5D", "6D 7D", "8D 9D"], [], [0, 2, 2, 2]),  # the pair keeps the lead
        (["3D 4C", "5D 2S", "6D 7D 8D", "9D TD JD"], [], [1, 0, 3, 3]),  # the 2 takes it
        (["3D 4C", "5D 5C", "6D", "9D TD JD"], [], [1, 1, 0, 3]),  # to guard, it breaks a pair
        (["3D 4C 5D 6D 7D KD", "8D 9D TC JD QD 3C", "AD 4D"], ["3D 4C 5D 6D 7D"], [0, 2, 1, 0]),
    ],
)
def test_a_race_ends_as_plain_play_would(hands, moves, left):
    _, cards_left = races_in(after(*moves, hands=hands, players=len(hands)))
    assert cards_left[0].T.tolist() == [left] * 4


@pytest.mark.parametrize(
    ("switch", "hands", "moves", "left"),
    [
        ({"fours": True}, ["3D 3C 4D 4C 5D", "9D 9C 9H 9S"], ["3D 3C 4D 4C"], [0, 1]),
        ({"bombs": True}, ["2S 3D", "9D 9C 9H 9S 4D"], ["2S"], [0, 1]),
        ({"triples": False}, ["3D 3C 3H", "4D 4C"], [], [1, 0]),
        ({"pass_locks": True}, ["3D 4D 5C", "2S", "6D 7D"], ["3D", "pass", "6D"], [2, 1, 0]),
    ],
)
def test_a_race_follows_a_house_rule(switch, hands, moves, left):
    _, cards_left = races_in(after(*moves, hands=hands, players=len(hands), **switch))
    assert cards_left[0, : len(hands)].T.tolist() == [left] * 4


@settings(max_examples=40)
@given(any_rules, seeds, st.integers(0, 30))
def test_a_race_has_one_winner_and_nobody_gains_a_card(rules, seed, turns):
    engine, games = running(rules, seed, turns)
    wins, cards_left = races_in(engine, games)
    assert (wins.sum(axis=1) == 1).all()
    assert (cards_left >= 0).all()
    assert (cards_left[:, : rules.players] <= engine.view(games).cards_left[..., None]).all()


@pytest.mark.parametrize(
    "change",
    [
        {"hand": [2**52 - 1]},
        {"table": [30_000]},
        {"cards_left": [[6, 99, 4, 4]]},
        {"turns": [999]},
        {"owner": [7]},
    ],
)
def test_a_view_that_no_game_has_is_refused(change):
    view = replace(after().view(), **{name: np.array(each) for name, each in change.items()})
    with pytest.raises((InputError, IndexError)):
        FEATURES.of_view(view, history=True)
