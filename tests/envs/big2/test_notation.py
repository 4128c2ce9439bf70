import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cardhall import InputError
from cardhall.envs import big2
from tests.envs.big2.referee import DECK

SPELLINGS = {"T": ["T", "10"], "D": "D♦♢", "C": "C♣♧", "H": ["H", "♥️", "♡"], "S": ["S", "♠️", "♤"]}


@st.composite
def typed_cards(draw):
    cards, words = draw(st.lists(st.sampled_from(DECK), max_size=13, unique=True)), []
    for card in cards:
        parts = [draw(st.sampled_from(SPELLINGS.get(symbol, symbol))) for symbol in card]
        word = "".join(draw(st.permutations(parts)))
        words.append(draw(st.sampled_from([word, word.lower()])))
    return cards, draw(st.sampled_from(["", " ", ", ", "-", "\t", "\r\n"])).join(words)


@settings(max_examples=200)
@given(typed_cards())
def test_cards_read_the_same_however_they_are_typed(example):
    cards, text = example
    assert big2.cards_text(big2.parse_cards(text)).split() == sorted(cards, key=DECK.index)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3D 3d", "3D appears twice"),
        ("3D 1S", "cannot read '1S'"),
        ("3D 4", "cannot read '4'"),
        (7, "must be text"),
        ("3D " * 10_000, "1,000 characters"),
    ],
    ids=range(5),
)
def test_bad_cards_name_their_fault(text, cause):
    with pytest.raises(InputError, match=cause):
        big2.parse_cards(text)


@pytest.mark.parametrize("text", ["pass", " PASS\r\n", "p", "Pass.", "\uff50ass", ["pass"]])
def test_a_pass_reads_the_same_however_it_is_typed(text):
    assert big2.parse_move(text) == big2.PASS


@settings(max_examples=200)
@given(st.text())
def test_any_text_is_a_move_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert 0 <= big2.parse_move(text) < 18_879
