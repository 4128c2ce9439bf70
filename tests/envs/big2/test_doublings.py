import pytest

from cardhall import InputError
from cardhall.envs import big2

TEN = "3D 3C 4H 5S 7D 8C 9H JS QD KC"


def finished(last_set, hand, **rules):
    engine = big2.Engine(players=2, **rules)
    engine.reset(options={"position": {"hands": [last_set, hand]}})
    engine.step([big2.parse_move(last_set, engine.rules)])
    return engine


@pytest.mark.parametrize(
    ("payment", "last_set", "hand", "rate", "causes"),
    [
        ("pairwise", "AS", "3D 2S", 1, ""),
        ("pairwise", "2S", TEN, 2, "holds 10 cards"),
        ("winner", "AS", TEN, 1, ""),
        ("tiered", "AS", f"{TEN} 6D 6C 2S", 3, "holds 13 cards"),
        ("taiwan", "AS", f"{TEN} 2D 2S", 8, "holds 12 cards; holds 2D 2S"),
        ("taiwan", "2S", "5D 5C 5H 5S", 4, "holds four of a rank; the winner went out on a 2"),
        (
            "taiwan",
            "AD AC AH AS 3S",
            "3D 4D 5D 6D 7D",
            4,
            "holds a straight flush; the winner went out with a quadro",
        ),
    ],
)
def test_the_words_give_the_rate_that_was_paid(payment, last_set, hand, rate, causes):
    engine = finished(last_set, hand, payment=payment)
    assert engine.why_doubled() == ["", causes and f"owes {rate} bets a card: {causes}"]
    assert engine.outcome().payoffs[0, 1] == -rate * len(hand.split())


def test_nobody_pays_before_the_end():
    with pytest.raises(InputError, match="not over"):
        big2.Engine(seed=0).why_doubled()
