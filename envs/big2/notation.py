"""Cards and moves as people write them.

A text is a series of groups, each one suit with the ranks before it or after it: `3D`, `♠AJ7`,
`5 of clubs`. Where it divides into groups in several ways, its spaces and commas decide.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cardhall.envs.big2.cards import DECK_SIZE, RANKS, SUITS
from cardhall.envs.big2.sets import PASS, Sets, all_sets
from cardhall.envs.big2.switches import Rules
from cardhall.envs.core.legal import NO_MOVE
from cardhall.envs.core.words import any_of, plain_text, words_for
from cardhall.support.errors import InputError, brief

CARD_NAMES = [rank + suit for rank in RANKS for suit in SUITS]

_CARDS = {name: 1 << card for card, name in enumerate(CARD_NAMES)}
_GAPS = (" ", ",", ":", "-", "of")
_WORDS = words_for([*RANKS.replace("T", ""), "10", *SUITS, *_GAPS])
_WORD = re.compile(rf"({any_of(_WORDS)})|\s|(.)", re.DOTALL)
_GAP = re.compile(rf"{any_of(words_for(' ,:-'))}|\s")
_PASSES = words_for(["pass"])


class _Symbol(NamedTuple):
    """A rank or a suit, with the gaps on either side of it."""

    name: str
    before: str
    after: str


class _Reading(NamedTuple):
    """Of two readings, the one that sorts first fits the text better."""

    strain: int  # how often it goes against the gaps
    doubt: str  # why it cannot be taken even if it is the only one
    cards: tuple[str, ...]


def card_names(cards: int | np.integer, suits: str = SUITS) -> list[str]:
    """Lowest first, where the suits climb in the order `suits`."""
    names: list[str] = []
    for table, byte in zip(_names_by_byte(suits), int(cards).to_bytes(7, "little"), strict=True):
        names += table[byte]
    return names


@cache
def _names_by_byte(suits: str) -> list[list[list[str]]]:
    """A byte of a mask holds two whole ranks, so the suits can be put in order within it."""
    ordered = [CARD_NAMES.index(rank + suit) for rank in RANKS for suit in suits]
    return [
        [
            [CARD_NAMES[c] for c in ordered[low : low + 8] if byte << low >> c & 1]
            for byte in range(256)
        ]
        for low in range(0, DECK_SIZE, 8)
    ]


def cards_text(cards: int | np.integer) -> str:
    """The cards of a mask, lowest first, as in "3D 3S"."""
    return " ".join(card_names(cards))


def parse_cards(typed: object) -> int:
    """The mask of the cards in a text, or in a list of texts.

    Takes letters, symbols, and English or Chinese words; the suit first or last, with one rank or
    with several, as in "♠AJ7 ♥Q4"; and any case, with any separator or none.
    """
    text = _text_of(typed)
    names: Collection[str] = text.upper().split()
    if not all(name in _CARDS for name in names):
        names = _only_reading(_symbols(text, brief(typed)), brief(typed))
    cards = 0
    for name in names:
        if cards & (card := _CARDS[name]):
            raise InputError(f"{cards_text(card)} appears twice in {brief(typed)}")
        cards |= card
    return cards


def is_pass(typed: object) -> bool:
    return _GAP.sub("", _text_of(typed).lower()) in _PASSES


def _text_of(typed: object) -> str:
    if isinstance(typed, str):
        return plain_text(typed)
    if isinstance(typed, Collection) and all(isinstance(item, str) for item in typed):
        return plain_text(" ".join(typed))
    raise InputError(f"cards must be text such as '3D 4C', not {brief(typed)}")


def _symbols(text: str, quoted: str) -> list[_Symbol]:
    names: list[str] = []
    gaps = [""]
    for found in _WORD.finditer(text.lower().replace("\n", ",")):
        if found[2]:
            words = re.finditer(r"[^\s,;]+", text)
            word = next((each[0] for each in words if each.end() > found.start()), text)
            raise InputError(
                f"cannot read {brief(word)} in {quoted}: a card is a rank ({RANKS}) "
                f"and a suit ({SUITS})"
            )
        if (meaning := _WORDS[found[1] or " "]) in _GAPS:
            gaps[-1] += meaning
        else:
            names.append(meaning.replace("10", "T"))
            gaps.append("")
    if len(names) > 2 * DECK_SIZE:
        raise InputError(f"{quoted} names more cards than a deck has")
    if not names and any(map(str.isalpha, text)):
        raise InputError(f"cannot read {quoted}: it names no card")
    return [_Symbol(name, *gaps[place : place + 2]) for place, name in enumerate(names)]


def _only_reading(symbols: list[_Symbol], quoted: str) -> tuple[str, ...]:
    # For each place in the text, the best two readings of all that comes before it.
    best: dict[int, list[_Reading]] = {0: [_Reading(0, "", ())]}
    for start in range(len(symbols)):
        for end, group in _groups(symbols, start) if start in best else ():
            longer = [
                _Reading(a.strain + group.strain, a.doubt or group.doubt, a.cards + group.cards)
                for a in best[start]
            ]
            best[end] = sorted(best.get(end, []) + longer)[:2]
    if len(symbols) not in best:
        stray = symbols[max(best)].name
        lacks = "rank" if stray in SUITS else "suit"
        raise InputError(f"cannot read {stray!r} in {quoted}: it has no {lacks}")
    first, *others = best[len(symbols)]
    for other in others:
        if (first.doubt or other.strain == first.strain) and set(other.cards) != set(first.cards):
            both = " or as ".join(" ".join(each.cards) for each in (first, other))
            raise InputError(f"{quoted} can be read as {both}; type the one that you mean")
    if first.doubt:
        raise InputError(f"cannot read {quoted}: {first.doubt}")
    return first.cards


def _groups(symbols: list[_Symbol], start: int) -> Iterator[tuple[int, _Reading]]:
    """Each group that can begin at `start`, with the place where it ends."""
    first = symbols[start]
    if "of" in first.before:
        return
    splits_a_word = int(start > 0 and not first.before)
    end = start + 1
    while end < len(symbols) and symbols[end].name not in SUITS:
        end += 1
    if first.name in SUITS:
        if _has_dash(symbols, start):
            yield start + 1, _Reading(splits_a_word, "", ())
        elif first.before and (first.after or end == start + 1):
            doubt = f"{first.name!r} has no rank; write a dash for none, as in 'SA7 H- DQ'"
            yield start + 1, _Reading(0, doubt, ())
        for stop in range(start + 2, end + 1):
            yield stop, _group(first, symbols[start + 1 : stop], splits_a_word)
    elif end < len(symbols):
        ranks, suit = symbols[start:end], symbols[end]
        # A suit that stands apart may head a group of its own: "Spades: A, 7; hearts: none".
        apart = bool(suit.before) and "-" not in suit.before
        like_a_heading = "," in suit.before or suit.after.startswith(("-", ":"))
        group = _group(suit, ranks, splits_a_word + apart * (1 + like_a_heading))
        # In "4 5H" a suit may have been forgotten, and in "a 5 of clubs" there may be no ace.
        spaced = any(rank.after for rank in ranks[:-1])
        article = first.name == "A" and len(ranks) == 2 and "of" in suit.before
        doubt = f"{first.name!r} has no suit of its own" * (spaced and (article or not suit.before))
        yield end + 1, group._replace(doubt=doubt or group.doubt)


def _group(suit: _Symbol, ranks: list[_Symbol], strain: int) -> _Reading:
    commas = sum(bool(rank.after.strip()) for rank in ranks[:-1])
    cards = tuple(rank.name + suit.name for rank in ranks)
    low, high = (RANKS.index(rank.name) for rank in (ranks[0], ranks[-1]))
    is_span = len(ranks) == 2 and "-" in ranks[0].after and high > low + 1
    doubt = f"it can mean {' and '.join(cards)}, or all the cards between too" if is_span else ""
    return _Reading(strain + commas, doubt, cards)


def _has_dash(symbols: list[_Symbol], place: int) -> bool:
    """Whether a suit is marked as having no cards, as the hearts in "♠A7 ♥- ♦Q"."""
    return "-" in symbols[place].after and all(s.name in SUITS for s in symbols[place + 1 :][:1])


def move_text(move: int, rules: Rules | None = None) -> str:
    """The cards of a move, or "pass". A move's number depends on the rules."""
    return text_among(all_sets(rules), move)


@lru_cache(maxsize=2**16)
def text_among(sets: Sets, move: int) -> str:
    return "pass" if move == PASS else cards_text(sets.cards[move])


def parse_move(typed: object, rules: Rules | None = None) -> int:
    """The move for "pass", or for cards that make a set under `rules`."""
    if is_pass(typed):
        return PASS
    cards = parse_cards(typed)
    if not cards:
        raise InputError(f"{brief(typed)} names no cards; to pass, say 'pass'")
    move = int(all_sets(rules).find(np.array([cards]))[0])
    if move == NO_MOVE:
        raise InputError(f"{cards_text(cards)} is no set")
    return move
