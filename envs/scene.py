"""A card table described once, to be drawn as text or as a picture."""

from dataclasses import dataclass

SUIT_SYMBOLS = {"D": "♦", "C": "♣", "H": "♥", "S": "♠"}


@dataclass(frozen=True)
class Card:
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
class Scene:
    title: str
    seats: list[Row]  # in order of play, starting with the observer
    middle: list[Row]
    caption: str
