import contextlib

import pytest
from hypothesis import assume, given, settings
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


ENGLISH = "three four five six seven eight nine ten jack queen king ace two"
RANK_WORDS = dict(zip("3456789TJQKA2", ENGLISH.split(), strict=True))
SUIT_WORDS = {
    "D": ["diamonds", "方块", "階磚", "♦"],
    "C": ["Clubs", "梅花", "草花", "♣"],
    "H": ["heart", "红桃", "紅心", "♥"],
    "S": ["SPADES", "黑桃", "葵扇", "♠"],
}
hands = st.lists(st.sampled_from(DECK), min_size=1, max_size=13, unique=True)


def assert_reads_as(text, cards):
    assert big2.cards_text(big2.parse_cards(text)).split() == sorted(cards, key=DECK.index), text


@settings(max_examples=200)
@given(
    hands,
    st.sampled_from(["{rank} of {suit}", "{rank} {suit}", "{rank}{suit}", "{suit} {rank}"]),
    st.sampled_from([" ", ", ", " and ", "、"]),
    st.randoms(use_true_random=True),
)
def test_cards_may_be_typed_in_words(cards, form, separator, random):
    words = [
        form.format(
            rank=random.choice([rank.replace("T", "10"), RANK_WORDS[rank]]),
            suit=random.choice(SUIT_WORDS[suit]),
        )
        for rank, suit in cards
    ]
    assert_reads_as(separator.join(words), cards)


@settings(max_examples=200)
@given(
    hands,
    st.permutations("DCHS"),
    st.sampled_from(["{suit}{ranks}", "{suit} {ranks}", "{suit}: {ranks}"]),
    st.sampled_from(["", " ", ", "]),
    st.sampled_from(["", "-", "—"]),
    st.integers(0, 3),
    st.sampled_from(["; ", "\n", " "]),
)
def test_a_hand_may_be_typed_suit_by_suit(cards, suits, form, space, void, spelling, between):
    held = {suit: space.join(rank for rank, of in cards if of == suit) or void for suit in suits}
    groups = [form.format(suit=SUIT_WORDS[s][spelling], ranks=r) for s, r in held.items() if r]
    assume((form, space, between) != ("{suit} {ranks}", ", ", " "))  # as in "♠ A, 7 ♥ - ♦ Q"
    assert_reads_as(between.join(groups), cards)


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("♠A7 ♥- ♦Q", "AS 7S QD"),
        ("♠A, K, 7 ♥- ♦Q", "AS KS 7S QD"),
        ("Spades: ace, king; hearts: none; clubs: 4", "AS KS 4C"),
        ("[C57H]", "5C 7H"),
        ("♠A 7♥ ♦Q", "AS 7H QD"),
        ("AJ7♠ Q4♥", "AS JS 7S QH 4H"),
        ("3, 4 and 5 of clubs", "3C 4C 5C"),
        ("the ace_of_spades", "AS"),
        ("黑桃七红心10", "7S TH"),
    ],
)
def test_spaces_and_dashes_tell_how_cards_group(text, clean):
    assert_reads_as(text, clean.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3D 3d", "3D appears twice"),
        ("3D 1S", "cannot read '1S'"),
        ("3D 4", "cannot read '4'"),
        ("3D Joker", "cannot read 'Joker'"),
        ("two kings", "cannot read 'kings'"),
        ("5 of cups", "cannot read 'cups'"),
        ("3D 大王", "cannot read '大王'"),
        ("3D 4 5H", "'4' has no suit"),
        ("a king of spades", "'A' has no suit"),
        ("♠AJ7 ♥Q ♦ ♣4", "can be read as AS JS 7S QH 4C or"),
        ("3D ♥ C4", "'H' has no rank"),
        ("♠A7 ♥ ♦Q", "AS 7S QD or as AS 7H QD"),
        ("♠A7 ♥♦Q", "AS 7S QD or as AS 7H QD"),
        ("Spades: A, 7\nHearts:\nClubs: 4", "AS 7S 4C or as AS 7H 4C"),
        ("♠3, 9 ♥ ♦J", "3S 9H JD or as 3S 9S JD"),
        ("3-7 of clubs", "3C and 7C, or all the cards between"),
        ("♠A7♥-♦Q", "AS 7H QD or as AS 7S QD"),
        ("♠ A 7 J ♥", "AS 7S JS or as AS 7H JH"),
        ("3 4 " * 200, "more cards than a deck"),
        (7, "must be text"),
        ("3D " * 10_000, "1,000 characters"),
    ],
    ids=lambda each: ascii(each)[:20],
)
def test_bad_cards_name_their_fault(text, cause):
    with pytest.raises(InputError, match=cause):
        big2.parse_cards(text)


@pytest.mark.parametrize("text", ["pass", " PASS\r\n", "p", "Pass.", "\uff50ass", ["pass"], "不要"])
def test_a_pass_reads_the_same_however_it_is_typed(text):
    assert big2.parse_move(text) == big2.PASS


@settings(max_examples=200)
@given(st.text() | st.text("34AS♥ ,-of"))
def test_any_text_is_a_move_or_an_input_error(text):
    with contextlib.suppress(InputError):
        assert 0 <= big2.parse_move(text) < 18_879
