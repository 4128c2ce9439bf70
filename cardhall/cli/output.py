"""Prints results as a table, JSON or CSV."""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence

from cardhall.envs.tables import Table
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
    print(Table(rows, note, text_columns))
