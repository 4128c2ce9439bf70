"""What lies on a card table: all that a drawing shows."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

SUIT_SYMBOLS = {"D": "♦", "C": "♣", "H": "♥", "S": "♠"}


class Named(str):
    """A text with players' names in it, which a picture can take out again if no font has them."""

    template: str  # with `player_0` and so on
    names: Mapping[str, str]

    @classmethod
    def of(cls, template: str, names: Mapping[str, str]) -> Self:
        text = cls(re.sub(r"player_\d+", lambda seat: names.get(seat[0], seat[0]), template))
        text.template = template
        text.names = names
        return text

    def keeping(self, wanted: Callable[[str], object]) -> Self:
        return self.of(self.template, {k: name for k, name in self.names.items() if wanted(name)})


@dataclass(frozen=True)
class Card:
    """One card of a scene."""

    rank: str  # empty for a card that lies face down
    suit: str = ""
    crossed_out: bool = False

    @property
    def symbol(self) -> str:
        return SUIT_SYMBOLS.get(self.suit, "")

    @property
    def red(self) -> bool:
        return self.suit in ("D", "H")


FACE_DOWN = Card("")


@dataclass(frozen=True)
class Row:
    """Cards side by side under a label: a player's hand, or a pile in the middle."""

    label: str
    cards: list[Card]
    note: str = ""
    highlighted: bool = False


@dataclass(frozen=True)
class Tableau:
    title: str
    seats: list[Row]  # in order of play, starting with the observer
    middle: list[Row]
    caption: str
