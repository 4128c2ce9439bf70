import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardhall.train.report.csv_text import read_csv, write_csv

ROW = {"steps": "20480", "against": "lowest", "mean": "-0.5", "low": "-1.234"}


@pytest.mark.parametrize(
    "saved",
    [
        "steps;against;mean;low\r\n20480;lowest;-0,5;-1,234\r\n;;;\r\n",
        "steps;against;mean;low;\n20480;lowest;\u22120,5;\u22121,234;",
        "steps;against;mean;low\n20.480;lowest;-0,5;-1,234",
        "steps\tagainst\tmean\tlow\r20\u202f480\tlowest\t-0,5\t-1,234\r",
        'steps,against,mean,low\n20480,lowest,"-0,5","-1,234"\n',
        '"Steps","Against","Mean","Low"\n"20,480","lowest",-0.5,-1.234\n',
        "sep=;\nMy run;;;\n\nsteps;against;mean;low\n20480;lowest;-0.5;-1.234\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_is_the_same_in_any_spreadsheets_language(saved, encoding):
    assert [row for _, row in read_csv(saved.encode(encoding))] == [ROW]


def test_a_number_with_two_readings_stays_as_it_was_typed():
    [(_, row)] = read_csv(b"steps;games;mean\n20,480;2.000;1")
    assert row == {"steps": "20,480", "games": "2.000", "mean": "1"}


def test_names_in_a_legacy_encoding_stay_apart():
    rows = read_csv("steps,against,mean\n1,café,2\n1,cafè,2".encode("cp1252"))
    assert [row["against"] for _, row in rows] == [r"caf\xe9", r"caf\xe8"]


@given(st.text(st.sampled_from("a =+-@\t\r\n\x1b\x85\udcff\u202e|,\"'"), min_size=1))
def test_any_name_is_one_inert_cell(name):
    write_csv(file := io.StringIO(), [{name: name, "mean": -1.5}])
    header, row = csv.reader(io.StringIO(file.getvalue().encode().decode(), newline=""))
    assert (header[1], row[1]) == ("mean", "-1.5")
    for cell in (header[0], row[0]):
        assert cell.isprintable()
        assert not cell.lstrip().startswith(("=", "+", "-", "@"))
