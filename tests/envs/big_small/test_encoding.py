import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError
from cardhall.envs import big_small
from cardhall.envs.big_small import BIG, SMALL, bet


def betting_with(chips, **options):
    env = big_small.env(**options)
    position = {"hands": [[1, 9], [0]], "dealer_left": [[4], []], "chips": [3, chips]}
    env.reset(options={"position": position | {"contester": 0, "rounds_left": 1}, "moves": [9]})
    return env


def after_a_round(**options):
    env = big_small.env(**options)
    deal = {"dealer": ["6 5 3 2 1 9 8 4 7", "7,2,1,3,6,8,5,4,9"], "first": 1}
    env.reset(options=deal | {"moves": ["10", "big 4", "2"]})
    return env


def ones(flags):
    return np.flatnonzero(flags).tolist()


@given(st.integers(1, 40) | st.integers(1, 6192))
def test_the_ladder_has_every_small_stake_and_even_steps_above(chips):
    env = betting_with(chips)
    calls = [env.action_to_text(action) for action in ones(env.last()[0]["action_mask"])]
    stakes = [int(call.split()[1]) for call in calls if call.startswith("big")]
    assert calls == [f"{side} {stake}" for stake in stakes for side in ("small", "big")]
    assert len(set(stakes)) == len(stakes) == min(chips, 32) + 1
    assert np.ptp(np.diff(stakes)) <= 1
    assert [env.text_to_action(call) for call in ("small 0", "big all")] == [11, 76]


def test_a_stake_between_rungs_is_refused_by_name():
    with pytest.raises(InputError, match="no stake of 7; the nearest is 6"):
        betting_with(100).text_to_action("big 7")


def test_the_exact_space_reaches_the_highest_stake():
    env = betting_with(6192, stakes="exact")
    assert env.action_to_text(env.action_space("player_1").n - 1) == "big 6192"
    assert env.last()[0]["action_mask"].sum() == 2 * 6193


def test_the_observation_says_what_its_fields_promise():
    env = after_a_round()
    contester, bettor = (big_small.fields(env.observe(agent)) for agent in env.agents)
    assert ones(contester.hand) == [0, 1, *range(3, 11)]
    assert (ones(contester.face_down), ones(bettor.face_down)) == ([2], [])
    assert ones(contester.opponent_hand) == list(range(10))
    assert ones(bettor.opponent_hand) == list(range(11))
    assert [ones(deck == 0) for deck in bettor.dealer_left] == [[6], [5]]
    assert (ones(bettor.dealer_card), ones(bettor.last_card)) == ([5], [10])
    assert ones(bettor.rounds_left) == list(range(17))
    assert [*contester.contesting, *contester.to_move, *bettor.to_move] == [1, 0, 1]
    assert (bettor.small_chips * 64).tolist() == [13, 14]
    assert 2 ** (bettor.chips * 21) - 1 == pytest.approx([13, 14], abs=1e-4)
    assert bettor.lead == pytest.approx(-1 / 27)


def test_without_the_tracker_only_the_opponents_cards_are_blank():
    on, off = (after_a_round(tracker=flag).last()[0]["observation"] for flag in (True, False))
    on[big_small.fields.slices["opponent_hand"]] = 0
    assert (on == off).all()


def test_the_tracker_crosses_out_shown_cards_in_pictures():
    for tracker in (True, False):
        env = after_a_round(tracker=tracker, render_mode="ansi")
        env.step(env.text_to_action("big 0"))
        assert ("×2×" in env.render()) == tracker  # noqa: RUF001


def test_the_state_holds_the_order_of_the_dealer_decks():
    decks = after_a_round().state()[2 * big_small.fields.size :].reshape(2, 9, 9) @ np.arange(1, 10)
    assert decks.tolist() == [[5, 3, 2, 1, 9, 8, 4, 7, 0], [2, 1, 3, 6, 8, 5, 4, 9, 0]]


def test_the_chips_reward_is_the_final_difference():
    env = betting_with(5, reward="chips")
    env.step(env.text_to_action("big 5"))
    assert list(env.rewards.values()) == [-2, 2]


@pytest.mark.parametrize(
    ("text", "move"),
    [
        ("BIG 3", bet(BIG, 3)),
        (" b3\r\n", bet(BIG, 3)),
        ("3 on small", bet(SMALL, 3)),
        ("small all", bet(SMALL, 12)),
        ("s all-in", bet(SMALL, 12)),
        ("T", 10),
        ("07", 7),
    ],
)
def test_moves_read_as_people_type_them(text, move):
    assert big_small.parse_move(text, chips=12) == move


@settings(max_examples=200)
@given(st.text() | st.from_regex(r"(big|s)?\s?-?\d{0,12}", fullmatch=True))
def test_any_text_is_a_move_or_an_input_error(text):
    with contextlib.suppress(InputError):
        move = big_small.parse_move(text, chips=5)
        assert big_small.parse_move(big_small.move_text(move), chips=5) == move


@pytest.mark.parametrize("narrow", [np.int16, np.uint16, np.uint64, list])
def test_ids_and_moves_do_not_depend_on_the_type_of_their_array(narrow):
    engine = big_small.Engine(2, chips=1000, seed=0)
    engine.step([3, 3])
    view, encoding = engine.view(), big_small.Encoding(engine.rules)
    view.chips[:] = 4000
    moves = np.array([big_small.bet(big_small.BIG, stake) for stake in (1500, 4000)])
    actions = encoding.to_actions(view, moves)
    assert encoding.to_actions(view, narrow(moves)).tolist() == actions.tolist()
    assert encoding.to_moves(view, narrow(actions)).tolist() == moves.tolist()
