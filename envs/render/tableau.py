"""What lies on a card table: all that a drawing shows."""

from dataclasses import dataclass

SUIT_SYMBOLS = {"D": "♦", "C": "♣", "H": "♥", "S": "♠"}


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
