"""Writes rows as CSV that a spreadsheet shows as it is, and reads them back."""

import csv
import re
from collections.abc import Mapping, Sequence
from typing import TextIO

from cardhall.support.options import plain_key
from cardhall.support.terminal import inert

_FORMULA = re.compile(r" *[=+\-@\t\r]")


def write_csv(file: TextIO, rows: Sequence[Mapping[str, object]]) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(map(_as_text, columns))
    writer.writerows([_as_text(row.get(name)) for name in columns] for row in rows)


def read_csv(file: TextIO) -> list[dict[str, str]]:
    """The rows that `write_csv` wrote, without empty cells and rows."""
    rows = list(csv.DictReader(file, skipinitialspace=True))
    if any(None in row for row in rows):
        raise csv.Error("a row has more cells than the first")
    return [
        {plain_key(name): _from_text(cell) for name, cell in row.items() if cell}
        for row in rows
        if any(row.values())
    ]


def _from_text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _as_text(value: object) -> object:
    """An apostrophe keeps an agent's name from being run as a formula."""
    if not isinstance(value, str):
        return value
    text = inert(value)
    return f"'{text}" if _FORMULA.match(text) else text
