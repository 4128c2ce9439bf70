import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from cardhall.train.report.csv_text import read_csv, write_csv


def test_what_is_written_is_read_back():
    rows = [{"against": "-mé, =1", "mean": "0.5"}, {"against": "'tis"}]
    write_csv(file := io.StringIO(), rows)
    assert read_csv(io.StringIO(file.getvalue())) == rows


@given(st.text(st.sampled_from("a =+-@\t\r\n\x1b\x85\udcff\u202e|,\"'"), min_size=1))
def test_any_name_is_one_inert_cell(name):
    write_csv(file := io.StringIO(), [{name: name, "mean": -1.5}])
    header, row = csv.reader(io.StringIO(file.getvalue().encode().decode(), newline=""))
    assert (header[1], row[1]) == ("mean", "-1.5")
    for cell in (header[0], row[0]):
        assert cell.isprintable()
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))
