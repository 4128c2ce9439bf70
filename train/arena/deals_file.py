"""The CSV file of `--deals`, with a row for every game."""

import io
import os
from itertools import islice
from pathlib import Path

from cardhall.support.errors import InputError
from cardhall.support.files import user_path, write_atomically
from cardhall.train.arena.results import Deals
from cardhall.train.report.csv_text import write_csv

_ROWS_AT_ONCE = 50_000


def check_deals_file(path: Path, record: str | os.PathLike[str] | None) -> None:
    """Before the games are played, so that a typo does not waste them."""
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(
            f"cannot write the deals to {path}: it must be a file in a writable folder"
        )
    if record is not None and path.resolve() == user_path(record).resolve():
        raise InputError(f"{path} cannot hold both the deals and the records")


def write_deals(path: Path, by_pairing: list[Deals]) -> None:
    blank = dict.fromkeys(
        name for each in by_pairing for row in islice(each.rows(), 1) for name in row
    )
    rows = (blank | row for each in by_pairing for row in each.rows())
    parts: list[str] = []
    while some := list(islice(rows, _ROWS_AT_ONCE)):
        write_csv(text := io.StringIO(), some)
        parts.append(text.getvalue().partition("\n")[2] if parts else text.getvalue())
    write_atomically(path, "".join(parts).encode(errors="replace"))
