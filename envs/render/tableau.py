"""What lies on a card table, and how a terminal draws it."""

import os
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from cardhall.support.terminal import encodable

SUIT_SYMBOLS = {"D": "♦", "C": "♣", "H": "♥", "S": "♠"}
_WIDTH = 66
_BOLD = "1"
_FAINT = "2"
_STRUCK = "2;9"
_RED = "1;31"
_GREEN = "32"
_YELLOW = "1;33"
_BLUE = "34"

_Piece = tuple[str, str]  # text, and its ANSI style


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


def print_scene(scene: Tableau) -> None:
    print(draw_text(scene, sys.stdout.isatty() and "NO_COLOR" not in os.environ, encodable))


def draw_text(scene: Tableau, colour: bool = False, fit: Callable[[str], str] = str) -> str:
    """`fit` replaces the characters that cannot be shown."""
    observer, *others = scene.seats
    lines = [line for seat in others for line in _row(seat)]
    lines += [[], *(line for pile in scene.middle for line in _row(pile)), []]
    lines += [*_row(observer), [], [(f"  {scene.caption}", _BOLD)]]
    lines = [[(fit(text), style) for text, style in line] for line in lines]
    width = max(_WIDTH, len(scene.title) + 4, *(_length(line) + 1 for line in lines))
    top = [
        ("╭─ ", _GREEN),
        (scene.title, _BOLD),
        (f" {'─' * (width - len(scene.title) - 3)}╮", _GREEN),
    ]
    body = [[("│", _GREEN), *line, (" " * (width - _length(line)) + "│", _GREEN)] for line in lines]
    bottom = [(f"╰{'─' * width}╯", _GREEN)]
    return fit("\n".join(_join(line, colour) for line in (top, *body, bottom)))


def _row(row: Row) -> list[list[_Piece]]:
    label = (f"▶ {row.label}", _YELLOW) if row.highlighted else (f"  {row.label}", _BOLD)
    return [[label, (f"  {row.note}", _FAINT)], [("    ", ""), *map(_card, row.cards)]]


def _card(card: Card) -> _Piece:
    if not card.rank:
        return "▒▒ ", _BLUE
    if card.crossed_out:
        return f"×{card.rank}× ", _STRUCK  # noqa: RUF001
    if card.suit:
        return f"{card.rank}{card.symbol} ", _RED if card.red else _BOLD
    return f"[{card.rank}] ", _BOLD


def _length(line: list[_Piece]) -> int:
    """In columns, of which a Chinese character takes two."""
    from rich.cells import cell_len

    return cell_len("".join(text for text, _ in line))


def _join(line: list[_Piece], colour: bool) -> str:
    return "".join(f"\x1b[{style}m{text}\x1b[0m" if colour else text for text, style in line)
