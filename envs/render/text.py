"""Draws a scene for the terminal."""

import os
import sys

from cardhall.envs.render.tableau import Card, Row, Tableau

_WIDTH = 66
_BOLD, _FAINT, _GREEN, _YELLOW, _RED, _BLUE, _STRUCK = "1", "2", "32", "1;33", "1;31", "34", "2;9"

_Piece = tuple[str, str]  # text, and its ANSI style


def print_scene(scene: Tableau) -> None:
    print(draw_text(scene, colour=sys.stdout.isatty() and "NO_COLOR" not in os.environ))


def draw_text(scene: Tableau, colour: bool = False) -> str:
    observer, *others = scene.seats
    lines = [line for seat in others for line in _row(seat)]
    lines += [[], *(line for pile in scene.middle for line in _row(pile)), []]
    lines += [*_row(observer), [], [(f"  {scene.caption}", _BOLD)]]
    width = max(_WIDTH, len(scene.title) + 4, *(_length(line) + 1 for line in lines))
    top = [
        ("╭─ ", _GREEN),
        (scene.title, _BOLD),
        (f" {'─' * (width - len(scene.title) - 3)}╮", _GREEN),
    ]
    body = [[("│", _GREEN), *line, (" " * (width - _length(line)) + "│", _GREEN)] for line in lines]
    bottom = [(f"╰{'─' * width}╯", _GREEN)]
    return "\n".join(_join(line, colour) for line in (top, *body, bottom))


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
    return sum(len(text) for text, _ in line)


def _join(line: list[_Piece], colour: bool) -> str:
    return "".join(f"\x1b[{style}m{text}\x1b[0m" if colour else text for text, style in line)
