import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall import InputError
from cardhall.envs.big_small.notation import move_text, parse_cards, parse_move

ENGLISH = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
spellings = st.sampled_from([list(map(str, range(11))), ENGLISH, list("零一二三四五六七八九十")])


@given(st.lists(st.integers(0, 10), unique=True), spellings, st.sampled_from([" ", ", ", "、"]))
def test_cards_may_be_typed_in_words(cards, words, separator):
    assert parse_cards("hand", separator.join(words[n] for n in cards).upper(), 0, 10) == cards


@given(st.integers(0, 10), spellings, st.sampled_from([("big", "大"), ("small", "小")]), st.data())
def test_a_move_may_be_typed_in_words(number, words, sides, data):
    form = data.draw(st.sampled_from(["{side} {stake}", "{stake} on {side}"]))
    call = form.format(side=data.draw(st.sampled_from(sides)), stake=words[number])
    assert move_text(parse_move(call, 20)) == f"{sides[0]} {number}"
    assert parse_move(words[number], 20) == number


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("b3", "big 3"),
        ("sall", "small 20"),
        ("BIG all-in", "big 20"),
        ("小全押", "small 20"),
        ("T", "10"),
    ],
)
def test_a_move_may_be_short(typed, clean):
    assert move_text(parse_move(typed, 20)) == clean


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("big twenty", "'twenty'"), ("sixteen", "'sixteen'"), ("大十五", "'大十五'")],
)
def test_any_other_word_is_named(typed, cause):
    with pytest.raises(InputError, match=f"cannot read {cause}"):
        parse_move(typed, 20)


@given(st.text())
def test_any_text_is_a_move_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert parse_move(text, 20) >= 0
