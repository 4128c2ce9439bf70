"""Prints results as a table, JSON or CSV."""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence

from cardhall.train.csv_text import write_csv


def print_as_data(
    arguments: argparse.Namespace, rows: Sequence[Mapping[str, object]], whole: object = None
) -> bool:
    """Print `rows` as CSV or JSON (`whole`, if given) where that was asked for, and say so."""
    if arguments.json:
        print(json.dumps(rows if whole is None else whole, indent=2))
    elif arguments.csv:
        write_csv(sys.stdout, rows)
    return bool(arguments.json or arguments.csv)


def print_table(rows: Sequence[Mapping[str, str]], text_columns: int = 1, note: str = "") -> None:
    """The first `text_columns` are aligned left, and the numbers after them right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, name in enumerate(rows[0]):
        table.add_column(name, justify="left" if index < text_columns else "right")
    for row in rows:
        table.add_row(*row.values())
    # Wide enough that no figure is ever cut short, and with users' names left as they are.
    console = Console(width=10_000, markup=False, emoji=False, highlight=False)
    with console.capture() as capture:
        console.print(table)
        if note:
            console.print(note, style="dim")
    print(capture.get(), end="")
