"""The words and symbols that people type for cards and moves, in English and in Chinese."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

from cardhall.support.errors import InputError

_LONGEST_TEXT = 1000
# Each meaning, with its other spellings. A game takes the meanings that it has.
_SPELLINGS = {
    "0": "zero 零",
    "1": "one 一",
    "2": "two deuce 二",
    "3": "three trey 三",
    "4": "four 四",
    "5": "five 五",
    "6": "six 六",
    "7": "seven 七",
    "8": "eight 八",
    "9": "nine 九",
    "10": "t ten 十",
    "J": "jack knave",
    "Q": "queen",
    "K": "king",
    "A": "ace",
    "D": "♦ ♢ diamond diamonds 方块 方塊 方片 方砖 方磚 阶砖 階磚 钻石 鑽石 菱形",
    "C": "♣ ♧ club clubs 梅花 草花",
    "H": "♥ ♡ ❤ heart hearts 红桃 紅桃 红心 紅心 爱心 愛心",
    "S": "♠ ♤ spade spades 黑桃 葵扇",
    "of": "",
    ",": "; / | + . 、 。 and the 和",
    "-": "\u2010 \u2012 \u2013 \u2014 \u2015 \u2212 void none 无 無",
    ":": "",
    " ": "_ ' \" \u2018 \u2019 \u201c \u201d ( ) [ ]",
    "pass": "p 过 過 不要 不出",
    "big": "b 大",
    "small": "s 小",
    "all": "allin 全押 梭哈",
}
# A byte-order mark, a space of no width, and the selectors that make a symbol an emoji.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\ufe0e\ufe0f"))


def words_for(meanings: Iterable[str]) -> dict[str, str]:
    """The meaning of each spelling, which is in lower case."""
    return {word: each for each in meanings for word in [each.lower(), *_SPELLINGS[each].split()]}


def any_of(words: Mapping[str, str]) -> str:
    """A pattern for the longest word that fits. "kings" is not the king of spades."""
    ends = {word: "(?!s(?![a-z]))" for word in words if re.fullmatch("[a-z]{2,}", word)}
    longest_first = sorted(words, key=len, reverse=True)
    return "|".join(re.escape(word) + ends.get(word, "") for word in longest_first)


def plain_text(text: str) -> str:
    """With full-width letters as the usual ones, and nothing invisible."""
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"text must fit in {_LONGEST_TEXT:,} characters, not {len(text):,}")
    return unicodedata.normalize("NFKC", text).translate(_INVISIBLE).strip()
