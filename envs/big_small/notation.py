"""Cards and calls as people write them."""

import re
from functools import lru_cache

from cardhall.envs.big_small.rules import BIG, FIRST_BET, MAX_CARDS, SMALL, bet, side_of, stake_of
from cardhall.envs.core.words import any_of, plain_text, words_for
from cardhall.support.errors import InputError, brief, listed, whole_number

_WORDS = words_for([*map(str, range(11)), "big", "small", "all"])
_WORDS = {word: meaning for word, meaning in _WORDS.items() if not word.isdecimal()}
_WORD = re.compile(rf"(?<![a-z])(?:{any_of(_WORDS)})(?![a-z])")
_STAKE = r"(?P<stake>\d{1,9}|all(?:[\s_-]*in)?)(?:\s*chips?)?"
_SIDE = r"(?P<side>b|big|s|small)"
_GAP = r"(?:[\s,:]|and|with|for|stak(?:e|ing))*"
_CALLS = [re.compile(rf"{_SIDE}{_GAP}{_STAKE}"), re.compile(rf"{_STAKE}[\s,:]*(?:on\s+)?{_SIDE}")]


@lru_cache(maxsize=2**12)
def move_text(move: int) -> str:
    """A card such as "7", or a call such as "big 3"."""
    if move < FIRST_BET:
        return str(move)
    return f"{'big' if side_of(move) == BIG else 'small'} {stake_of(move)}"


def parse_move(typed: object, chips: int) -> int:
    """A card such as "7", or a call such as "BIG 3", "b3" or "small all" out of `chips`."""
    text = _clean(typed)
    for pattern in _CALLS:
        if call := pattern.fullmatch(text):
            stake = chips if call["stake"].startswith("all") else int(call["stake"])
            return bet(BIG if call["side"].startswith("b") else SMALL, stake)
    if text.isdecimal():
        return whole_number("a card", int(text), 0, MAX_CARDS - 1)
    words = re.findall(r"[^\W\d_]+", text)
    word = next((each for each in words if each not in (*_WORDS, "on", "in")), text)
    what = brief(typed) if word == text else f"{brief(word)} in {brief(typed)}"
    raise InputError(f"cannot read {what}: play a card such as '7', or call as in 'big 3'")


def parse_cards(name: str, typed: object, low: int, high: int) -> list[int]:
    """Distinct cards from `low` to `high` in their order, from a list or a text such as "1 4 9"."""
    if isinstance(typed, str):
        typed = re.findall(r"[^\s,;、\[\]-]+", _clean(typed))
    items = [
        _number(_clean(item)) if isinstance(item, str) else item for item in listed(name, typed)
    ]
    cards: list[int] = []
    for item in items:
        card = whole_number(f"a card in {name}", item, low, high)
        if card in cards:
            raise InputError(f"{card} appears twice in {name}")
        cards.append(card)
    return cards


def _clean(typed: object) -> str:
    """In lower case, with each known word in its plainest spelling."""
    text = plain_text(str(typed)).lower()
    return _WORD.sub(lambda word: f" {_WORDS[word[0]]} ", text).strip()


def _number(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
