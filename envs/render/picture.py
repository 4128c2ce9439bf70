"""Draws a scene as an RGB picture."""

import io
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cardhall.envs.render.tableau import Card, Named, Row, Tableau
from cardhall.support.files import write_atomically

# Drawing at twice the size and shrinking smooths the edges, which Pillow does not do itself.
_OVERSAMPLING = 2
_WIDTH, _HEIGHT = 1760, 1200
_CARD = (104, 148)
_ROOM = "#15191e"
_RIM = "#5b3a22"
_FELT = "#1c6b45"
_INLAY = "#2b8058"
_CHALK = "#f4f1e8"
_FAINT = "#b9d8c6"
_GOLD = "#ffd75e"
_PAPER = "#fdfcf7"
_INK = "#1b1d22"
_RED = "#c8202f"
_BACK = "#27498c"
_GREY = "#8fa398"
# Where the other players sit, by how many there are: (x, y, widest).
_PLACES = {
    1: [(880, 180, 1300)],
    2: [(500, 200, 600), (1260, 200, 600)],
    3: [(315, 500, 440), (880, 180, 640), (1445, 500, 440)],
}


def draw_picture(scene: Tableau) -> NDArray[np.uint8]:
    image = _empty_table().copy()
    observer, *others = scene.seats
    spread = [((i + 0.5) * _WIDTH // len(others), 200, 280) for i in range(len(others))]
    for seat, (x, y, widest) in zip(others, _PLACES.get(len(others), spread), strict=True):
        _draw_row(image, seat, int(x), y, widest)
    for index, pile in enumerate(scene.middle):
        x = _WIDTH // 2 + (2 * index + 1 - len(scene.middle)) * 170
        _draw_row(image, pile, x, 500, 600 if len(scene.middle) == 1 else 310)
    _draw_row(image, observer, _WIDTH // 2, 840, 1380)
    _write(image, (_WIDTH // 2, 36), scene.title, _CHALK, 34, "mm")
    _write(image, (_WIDTH // 2, _HEIGHT - 40), scene.caption, _GOLD, 32, "mm")
    return np.array(image.reduce(_OVERSAMPLING))


def small_png(pixels: NDArray[np.uint8]) -> bytes:
    """A palette keeps saved notebooks small."""
    file = io.BytesIO()
    # Of Pillow's methods, this one spends the palette on rare colours too, such as a thin line's.
    image = Image.fromarray(pixels).quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(file, "PNG", optimize=True)
    return file.getvalue()


def save_gif(scenes: Iterable[Tableau], path: Path, seconds: float = 0.9) -> None:
    """An animation that lingers on its last scene."""
    frames = [Image.fromarray(draw_picture(scene)).quantize(96) for scene in scenes]
    durations = [1000 * seconds] * (len(frames) - 1) + [4000 * seconds]
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    write_atomically(path, file.getvalue())


def _draw_row(image: Image.Image, row: Row, x: int, y: int, widest: int) -> None:
    label = f"▶ {_drawable(row.label)}" if row.highlighted else row.label
    _write(image, (x, y - 16), label, _GOLD if row.highlighted else _CHALK, 32, "ms")
    _write(image, (x, y + _CARD[1] + 14), row.note, _FAINT, 28, "mt")
    if not row.cards:
        slot = (x - _CARD[0] // 2, y, x + _CARD[0] // 2, y + _CARD[1])
        ImageDraw.Draw(image).rounded_rectangle(slot, 12, outline=_INLAY, width=4)
    gaps = max(len(row.cards) - 1, 1)
    step = min(_CARD[0] + 8, (widest - _CARD[0]) // gaps)
    left = x - (step * (len(row.cards) - 1) + _CARD[0]) // 2
    for index, card in enumerate(row.cards):
        face = _card_face(card, step < 50)
        image.paste(face, (left + index * step, y), face)


@cache
def _card_face(card: Card, narrow: bool) -> Image.Image:
    width, height = _CARD
    face = Image.new("RGBA", _CARD)
    pen = ImageDraw.Draw(face)
    paper = _GREY if card.crossed_out else _PAPER
    pen.rounded_rectangle((0, 0, width - 1, height - 1), 12, paper, "#39423d", 2)
    if not card.rank:
        pen.rounded_rectangle((8, 8, width - 9, height - 9), 7, _BACK)
        middle_x, middle_y = width // 2, height // 2
        diamond = [(middle_x, 30), (width - 24, middle_y), (middle_x, height - 30), (24, middle_y)]
        pen.polygon(diamond, outline=_PAPER, width=3)
        return face
    ink = _RED if card.red else _INK
    corner, size = (15, 20) if narrow else (25, 30)
    pen.text((corner, 26), card.rank, ink, _font(size), anchor="mm")
    pen.text((corner, 56), card.symbol, ink, _font(size), anchor="mm")
    centre, size = ((62, 100), 72) if card.suit else ((width // 2, 88), 58)
    pen.text(centre, card.symbol or card.rank, ink, _font(size), anchor="mm")
    if card.crossed_out:
        pen.line((12, 12, width - 12, height - 12), _RED, 6)
        pen.line((12, height - 12, width - 12, 12), _RED, 6)
    return face


@cache
def _empty_table() -> Image.Image:
    image = Image.new("RGB", (_WIDTH, _HEIGHT), _ROOM)
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((24, 72, _WIDTH - 24, _HEIGHT - 80), 220, _FELT, _RIM, 26)
    pen.rounded_rectangle((64, 112, _WIDTH - 64, _HEIGHT - 120), 180, outline=_INLAY, width=3)
    return image


def _write(
    image: Image.Image, place: tuple[int, int], text: str, colour: str, size: int, anchor: str
) -> None:
    text = _drawable(text)
    ImageDraw.Draw(image).text(place, text, colour, _font(size, _font_with(text)), anchor=anchor)


def _drawable(text: str) -> str:
    """With the seat's number for a name that no font has."""
    return text.keeping(_font_with) if isinstance(text, Named) else text


@cache
def _font(size: int, path: str | None = None) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path or _usual_font(), size)


@cache
def _usual_font() -> str:
    # Matplotlib ships a font that has the suits; finding it is much quicker than importing it.
    spec = find_spec("matplotlib")
    assert spec is not None and spec.origin is not None  # noqa: PT018
    return str(Path(spec.origin).parent / "mpl-data/fonts/ttf/DejaVuSans-Bold.ttf")


def _font_with(text: str) -> str | None:
    """The file of a font that has every character: the usual one, or else one of the system's."""
    unusual = frozenset(letter for letter in text if not letter.isascii()) - frozenset("·▶…")
    return _font_with_letters(unusual) if unusual else _usual_font()


@lru_cache(maxsize=256)
def _font_with_letters(letters: frozenset[str]) -> str | None:
    from matplotlib import font_manager, ft2font

    for path in [_usual_font(), *sorted(font_manager.findSystemFonts())]:
        with suppress(OSError, RuntimeError):  # a damaged font, or one of fixed sizes
            font = ft2font.FT2Font(path)
            # A font of last resort claims every character, even this one that is none.
            has = [bool(font.get_char_index(ord(letter))) for letter in ("\u0378", "a", *letters)]
            if not has[0] and all(has[1:]) and _font(32, path):
                return path
    return None
