"""Writes rows as CSV that a spreadsheet shows as it is, and reads them back from one."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TextIO

from cardhall.support.options import plain_key
from cardhall.support.terminal import inert

_FORMULA = re.compile(r" *[=+\-@\t\r]")
# Numbers whose comma, or whose point, cannot be a separator of thousands.
_DECIMAL_COMMA, _DECIMAL_POINT = (
    re.compile(rf"[+-]?(?![1-9]\d{{0,2}}{mark}\d{{3}}$)\d+{mark}\d+([Ee][+-]?\d+)?")
    for mark in (",", r"\.")
)


def write_csv(file: TextIO, rows: Sequence[Mapping[str, object]]) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    writer.writerows([_as_text(row.get(name)) for name in columns] for row in rows)


def read_csv(data: bytes) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row with its line. Raises `ValueError` for anything but a table under one header.

    Numbers come out as Python reads them, and a byte that is no Unicode as its escape.
    """
    text = data.decode(json.detect_encoding(data), "backslashreplace")
    lines = io.StringIO(text, newline=None).readlines()
    header = next((at for at, line in enumerate(lines) if _has_columns(line)), None)
    if header is None:
        return
    try:
        separator = csv.Sniffer().sniff(lines[header][:1000], ",;\t").delimiter
        reader = csv.reader(lines[header:], delimiter=separator, skipinitialspace=True)
        names = list(map(plain_key, next(reader)))
        rows = [(header + reader.line_num, list(map(_trimmed, row))) for row in reader]
    except csv.Error as error:
        raise ValueError(f"the table from line {header + 1} cannot be read: {error}") from None
    mark = _decimal_mark([cell for _, cells in rows for cell in cells])
    for line, cells in rows:
        if any(cells[len(names) :]):  # as when a number has a comma in it
            raise ValueError(f"line {line} has more cells than the first row")
        if any(cells):
            named = zip(names, cells, strict=False)
            yield line, {name: _plain(cell, mark) for name, cell in named if name}


def _trimmed(cell: str) -> str:
    return re.sub(r"^\N{MINUS SIGN}(?=\d)", "-", cell.strip())


def _has_columns(line: str) -> bool:
    """A title above the table has not."""
    return sum(bool(cell.strip()) for cell in re.split("[,;\t]", line)) > 2


def _decimal_mark(cells: list[str]) -> str | None:
    """A spreadsheet writes numbers as its language does. None if no cell tells, or they differ."""
    commas, points = (any(map(each.fullmatch, cells)) for each in (_DECIMAL_COMMA, _DECIMAL_POINT))
    return None if commas == points else "," if commas else "."


def _plain(cell: str, mark: str | None) -> str:
    if cell.startswith("'") and _FORMULA.match(cell, 1):
        return cell[1:]
    thousands = rf"[{'.' if mark == ',' else ','}\s']"
    whole = rf"[+-]?(\d+|[1-9]\d{{0,2}}({thousands}\d{{3}})+)"
    if mark and re.fullmatch(rf"{whole}([{mark}]\d+)?([Ee][+-]?\d+)?", cell):
        return re.sub(thousands, "", cell).replace(",", ".")
    return cell


def _as_text(value: object) -> object:
    """An apostrophe keeps an agent's name from being run as a formula."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if _FORMULA.match(text) else text
