"""Writes rows as CSV that a spreadsheet shows as it is, and reads them back from one."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

from cardhall.support.options import plain_key

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(file: TextIO, rows: Sequence[Mapping[str, object]]) -> None:
    columns = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(file, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _as_text(value) for name, value in row.items()} for row in rows)


def read_csv(data: bytes) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line. Raises `ValueError` for anything but a table under one header."""
    text = data.decode(json.detect_encoding(data))
    separator = max(",;\t", key=text.lstrip().partition("\n")[0].count)
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    try:
        rows = ([_from_text(cell.strip()) for cell in row] for row in reader)
        names = list(map(plain_key, next(filter(any, rows), [])))
        for cells in filter(any, rows):
            if any(cells[len(names) :]):  # as when a number has a comma in it
                raise ValueError(f"line {reader.line_num} has more cells than the first row")
            yield reader.line_num, dict(zip(names, cells, strict=False))
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell.startswith(_FORMULA_STARTS, 1) else cell


def _as_text(value: object) -> object:
    """An apostrophe keeps an agent's name from being run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
