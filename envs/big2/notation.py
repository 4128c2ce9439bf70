"""Cards as people write them."""

import re
import unicodedata
from collections.abc import Collection

import numpy as np

from cardhall.envs.big2.cards import RANKS, SUITS
from cardhall.envs.core import bits
from cardhall.support.errors import InputError, brief

CARD_NAMES = [rank + suit for rank in RANKS for suit in SUITS]

_CARDS = {way: 1 << card for card, name in enumerate(CARD_NAMES) for way in (name, name[::-1])}
_LONGEST_TEXT = 1000
_SUIT_SYMBOLS = str.maketrans("♦♢♣♧♥♡❤♠♤", "DDCCHHHSS")
# Separators, list punctuation, a byte-order mark, and the selectors that make a symbol an emoji.
_FILLER = re.compile(r"""[\s,;/|+_.'"()\[\]\u2010-\u2015\u200b\u3001\ufe0e\ufe0f\ufeff-]""")


def card_names(cards: int | np.integer, suits: str = SUITS) -> list[str]:
    """Lowest first, where the suits climb in the order `suits`."""
    names = [CARD_NAMES[card] for card in bits.members(cards)]
    if suits != SUITS:
        names.sort(key=lambda name: (RANKS.index(name[0]), suits.index(name[1])))
    return names


def cards_text(cards: int | np.integer) -> str:
    """The cards of a mask, lowest first, as in "3D 3S"."""
    return " ".join(card_names(cards))


def parse_cards(typed: object) -> int:
    """The mask of the cards in a text, or in a list of texts.

    Takes `10` or `T`, any case, the suit first or last, suit symbols, and any separator or none.
    """
    symbols = _symbols(typed)
    cards = 0
    for start in range(0, len(symbols), 2):
        pair = symbols[start : start + 2]
        card = _CARDS.get(pair)
        if card is None:
            raise InputError(
                f"cannot read {pair!r} in {brief(typed)}: a card is a rank ({RANKS}) "
                f"and a suit ({SUITS})"
            )
        if cards & card:
            raise InputError(f"{cards_text(card)} appears twice in {brief(typed)}")
        cards |= card
    return cards


def is_pass(typed: object) -> bool:
    return _symbols(typed) in ("PASS", "P")


def _symbols(typed: object) -> str:
    """The ranks and suits in `typed`, one character each."""
    if isinstance(typed, str):
        text = typed
    elif isinstance(typed, Collection) and all(isinstance(item, str) for item in typed):
        text = " ".join(typed)
    else:
        raise InputError(f"cards must be text such as '3D 4C', not {brief(typed)}")
    if len(text) > _LONGEST_TEXT:
        raise InputError(f"cards must fit in {_LONGEST_TEXT:,} characters, not {len(text):,}")
    text = unicodedata.normalize("NFKC", text).upper().translate(_SUIT_SYMBOLS)
    return _FILLER.sub("", text.replace("10", "T"))
