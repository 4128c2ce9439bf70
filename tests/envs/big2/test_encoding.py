import numpy as np
import pytest

from cardhall import IllegalMoveError, InputError
from cardhall.envs import big2
from tests.envs.big2.referee import DECK


def names(flags):
    return " ".join(DECK[card] for card in np.flatnonzero(flags))


@pytest.fixture
def env():
    env = big2.env(players=3)
    position = {"hands": ["3D 3C 9S", "4D 5C 6D 7D 8H KS KH", "TD TC 2S"], "seat": 2}
    env.reset(options={"position": position, "moves": ["TD TC", "pass"]})
    return env


def test_the_observation_says_what_its_fields_promise(env):
    seen = big2.fields(env.observe("player_1"))
    assert names(seen.hand) == "4D 5C 6D 7D 8H KH KS"
    assert names(seen.table) == "TD TC"
    assert [names(cards) for cards in seen.played] == ["", "TD TC", "", ""]
    assert seen.unseen.sum() == 52 - 7 - 2  # the undealt cards too
    assert (seen.unseen + seen.hand + seen.table == 1).all()
    assert seen.cards_left.tolist() == [[1] * n + [0] * (13 - n) for n in (7, 1, 3, 0)]
    assert seen.seated.tolist() == [1, 1, 1, 0]
    assert seen.mover.tolist() == [1, 0, 0, 0]
    assert seen.owner.tolist() == [0, 1, 0, 0]
    assert seen.passed.tolist() == [0, 0, 1, 0]
    assert seen.table_kind.tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_the_state_holds_every_hand(env):
    hands = env.state()[big2.fields.size :].reshape(4, 52)
    assert [names(hand) for hand in hands] == ["3D 3C 9S", "4D 5C 6D 7D 8H KH KS", "2S", ""]


def test_compact_ids_are_fixed_for_small_sets_and_by_position_for_fives(env):
    assert (big2.Encoding().action_count, big2.Encoding(actions="full").action_count) == (
        1470,
        18_879,
    )
    texts = [env.action_to_text(action) for action in (0, 1, 52, 53, 130, 131, 182, 183)]
    assert texts == ["pass", "3D", "2S", "3D 3C", "2H 2S", "3D 3C 3H", "2C 2H 2S", "4D 5C 6D 7D 8H"]


def test_a_five_card_action_says_why_it_is_no_move(env):
    with pytest.raises(IllegalMoveError, match="4D 5C 6D 7D KH, which is no set"):
        env.step(184)
    with pytest.raises(IllegalMoveError, match="beyond the 7 in the hand"):
        env.step(1469)
    with pytest.raises(InputError, match="does not hold 3S"):
        env.text_to_action("3S 4D 5C 6D 7D")


def test_the_win_reward_is_one_and_the_losers_share_its_cost():
    env = big2.env(players=3, reward="win")
    env.reset(options={"position": {"hands": ["3D", "4D", "5D 6D"]}})
    env.step(env.text_to_action("3D"))
    assert list(env.rewards.values()) == [1, -0.5, -0.5]
