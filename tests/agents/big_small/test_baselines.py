import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall import agents
from cardhall.envs import big_small
from cardhall.train import arena
from tests.games import big_small_rules, play_randomly, seeds


def choices(name, moves=(), **changes):
    position = {
        "hands": [[0, 2, 4, 6, 8, 10], [1, 3, 5, 7, 9]],
        "dealer_left": [[3, 4, 7], [2, 5, 8]],
        "chips": [20, 12],
        "contester": 0,
        "rounds_left": 6,
        "dealer_card": 3,
    }
    engine = big_small.Engine(400)
    engine.reset(options={"position": position | changes, "moves": moves})
    return [
        big_small.move_text(move)
        for move in agents.load("big-small", name, 0).choose(engine.view())
    ]


@given(big_small_rules(), seeds, st.integers(0, 20))
def test_counter_plays_as_defined(rules, seed, turns):
    engine = play_randomly(big_small.Engine(30, rules, seed=seed), turns)
    view = engine.view(~engine.done)
    for row, move in enumerate(agents.load("big-small", "counter").choose(view)):
        turn, text = view.readable(row), big_small.move_text(move)
        if turn.role == "contester":
            place = sorted([turn.dealer_card, *turn.dealer_left[0]]).index(turn.dealer_card)
            assert move == turn.hand[::-1][min(place, len(turn.hand) - 1)]
        elif max(turn.opponent_hand) <= turn.dealer_card:
            assert text == f"small {turn.chips[0]}"
        elif min(turn.opponent_hand) >= turn.dealer_card:
            assert text == f"big {turn.chips[0]}"
        else:
            assert text == "small 0"


def test_random_is_uniform_over_sides_and_stakes():
    assert set(choices("random", [2], chips=[20, 2])) == {
        f"{s} {n}" for s in ("big", "small") for n in range(3)
    }


def test_kelly_stakes_its_edge():
    assert set(choices("kelly", [2])) == {"big 4"}  # four cards above, two below: a third of 12


def test_bluffer_goes_high_and_low_equally_often():
    cards = choices("bluffer")
    assert set(cards) == {"0", "10"}
    assert 160 < cards.count("0") < 240


def test_shield_plays_the_equal_card_and_flips_a_coin_when_behind_late():
    assert set(choices("shield", dealer_card=4)) == {"4"}
    assert set(choices("shield", [2], rounds_left=4)) == {"big 12", "small 12"}
    assert set(choices("shield", [2], rounds_left=4, chips=[5, 12])) == {"small 0"}


def test_expert_takes_a_sure_bet_and_protects_a_late_lead():
    assert set(choices("expert", [4], hands=[[3, 4, 6], [1, 3, 5]])) == {"big 12"}
    stakes = [int(call.split()[1]) for call in choices("expert", [2], rounds_left=2, chips=[5, 30])]
    assert max(stakes) < 30 - 5 - 7


@pytest.mark.parametrize("other", ["random", "counter", "kelly", "bluffer", "shield"])
@pytest.mark.parametrize("rounds", [18, 10])
def test_expert_is_ahead_of_each_of_the_others(other, rounds):
    assert arena.evaluate("big-small", "expert", other, 2000, rounds=rounds).interval[0] > 0
