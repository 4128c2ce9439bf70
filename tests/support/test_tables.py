from cardhall.support.tables import Table


def test_text_goes_left_and_numbers_right_and_a_row_may_lack_a_column():
    table = Table([{"agent": "a", "won": "1"}, {"agent": "[b]", "lost": "20"}], "A note.")
    head, _, first, second, note = str(table).splitlines()
    assert (head, first.rstrip()) == ("agent   won   lost", "a         1")
    assert (second, note) == ("[b]             20", "A note.")


def test_a_name_cannot_put_markup_in_a_notebook():
    shown = Table([{"<i>": "<script>"}], "<b>")._repr_mimebundle_()
    assert all(f"&lt;{tag}&gt;" in shown["text/html"] for tag in ("i", "script", "b"))
    assert "<script>" in shown["text/plain"]
