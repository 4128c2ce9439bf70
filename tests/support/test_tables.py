import io
import re
import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from cardhall.support.tables import Table
from cardhall.train.report.markdown import Section


def test_text_goes_left_and_numbers_right_and_a_row_may_lack_a_column():
    table = Table([{"agent": "a", "won": "1"}, {"agent": "[b]", "lost": "20"}], "A note.")
    head, _, first, second, note = str(table).splitlines()
    assert (head, first.rstrip()) == ("agent   won   lost", "a         1")
    assert (second, note) == ("[b]             20", "A note.")


def test_a_name_cannot_put_markup_in_a_notebook():
    shown = Table([{"<i>": "<script>"}], "<b>")._repr_mimebundle_()
    assert all(f"&lt;{tag}&gt;" in shown["text/html"] for tag in ("i", "script", "b"))
    assert "<script>" in shown["text/plain"]


@given(st.text(st.characters(exclude_categories=())) | st.text("\r\n\t\x1b|\\`\udc80\u202e a"))
def test_a_name_stays_one_inert_cell(name):
    table = Table([{"agent": name, "won": "1"}], name.replace("\n", ""))
    lines = [*str(table).split("\n"), *table.markdown().split("\n"), table.html()]
    assert not {unicodedata.category(c) for line in lines for c in line} & {"Cc", "Cf", "Cs"}
    _, _, row = table.markdown().split("\n")
    assert re.sub(r"\\.", "", row).count("|") == 3


def test_a_name_cannot_end_a_section_of_a_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- scores -->\r\n<!-- end -->\r\nKept.", "utf-16", newline="")
    for name in ("<!-- end -->", "plain"):
        Section.find(page, "scores").replace(Table([{"agent": name}]).markdown())
    assert page.read_text("utf-16") == (
        "<!-- scores -->\n| agent |\n|---|\n| plain |\n<!-- end -->\nKept."
    )


def test_a_table_prints_and_lines_up_on_an_ascii_terminal(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), "ascii"))
    text = str(Table([{"agent": "小", "mean": "1 ± 2"}, {"agent": "a", "mean": "3"}]))
    assert text.isascii()
    assert "1 +/- 2" in text
    assert len(set(map(len, text.splitlines()))) == 1
