import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall import agents
from cardhall.envs import big2
from tests.envs.big2 import referee
from tests.games import big2_rules, play_randomly, seeds


def weakest(sets):
    return min(sets, key=lambda cards: (referee.strength(cards), [*map(referee.DECK.index, cards)]))


@pytest.mark.parametrize("name", ["lowest", "greedy"])
@given(rules=big2_rules, seed=seeds, turns=st.integers(0, 40))
def test_the_baselines_play_as_defined(name, rules, seed, turns):
    engine = play_randomly(big2.Engine(20, rules, seed=seed), turns)
    view = engine.view(~engine.done)
    for row, move in enumerate(agents.load("big2", name).choose(view)):
        sets = [text.split() for text in view.legal_texts(row) if text != "pass"]
        size = (min if name == "lowest" else max)(map(len, sets), default=0)
        expected = (
            " ".join(weakest([each for each in sets if len(each) == size])) if sets else "pass"
        )
        assert big2.move_text(move) == expected


def test_random_is_uniform_over_the_legal_moves_and_the_pass():
    engine = big2.Engine(6000, players=2)
    engine.reset(options={"position": {"hands": ["3D 5D 6D", "9S"], "table": "4D"}})
    moves, counts = np.unique(
        agents.load("big2", "random", 0).choose(engine.view()), return_counts=True
    )
    assert [big2.move_text(move) for move in moves] == ["pass", "5D", "6D"]
    assert abs(counts - 2000).max() < 150


@pytest.mark.parametrize("rules", [{}, {"opening": "lowest"}, {"preset": "taiwan"}], ids=str)
def test_lowest_plays_in_a_large_batch_as_in_small_ones(rules):
    lowest = agents.load("big2", "lowest")
    for turns in (0, 7, 12):
        view = play_randomly(big2.Engine(200, seed=0, **rules), turns).view()
        halves = [*lowest.choose(view[:100]), *lowest.choose(view[100:])]
        assert lowest.choose(view).tolist() == halves
