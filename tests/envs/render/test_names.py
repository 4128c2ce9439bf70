"""Players' names in a drawing of the table."""

from dataclasses import replace

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from rich.cells import cell_len

from cardhall.envs import Row, Scene
from cardhall.envs.render import picture

SCENE = Scene("Big2", [Row("player_0", [], "", True), Row("player_1", [])], [], "player_0 leads")


@pytest.fixture
def system_fonts(monkeypatch):
    fonts = []
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", lambda: fonts)
    picture._font_with_letters.cache_clear()
    yield fonts
    picture._font_with_letters.cache_clear()


def drawn(*names):
    return picture.draw_picture(replace(SCENE.with_names(names), title="")).tobytes()


def font_of_triangles(path, letters):
    names = [".notdef", *(f"uni{ord(letter):04X}" for letter in letters)]
    glyphs = {}
    for size, name in enumerate(names, 1):
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        pen.lineTo((0, 200 * size))
        pen.lineTo((200 * size, 0))
        pen.closePath()
        glyphs[name] = pen.glyph()
    font = FontBuilder(1000)
    font.setupGlyphOrder(names)
    font.setupCharacterMap(dict(zip(map(ord, letters), names[1:], strict=True)))
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(names, (1000, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.save(path)
    return str(path)


def test_a_name_that_no_font_has_is_drawn_as_its_seat(system_fonts):
    assert drawn("小明", "Zoë") == drawn("player_0", "Zoë") != drawn("player_0", "player_1")


def test_a_name_is_drawn_in_a_font_that_has_it(system_fonts, tmp_path):
    (tmp_path / "damaged.ttf").write_text("no font")
    system_fonts += [str(tmp_path / "damaged.ttf"), font_of_triangles(tmp_path / "z.ttf", "a小明")]
    assert len({drawn("小明"), drawn("明小"), drawn("player_0")}) == 3


def test_a_chinese_name_keeps_the_frame_of_the_text_straight():
    assert len(set(map(cell_len, str(SCENE.with_names(["小明", "a\x1b"])).splitlines()))) == 1
