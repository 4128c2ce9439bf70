"""Prints results as JSON or CSV, for other programs."""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence

from cardhall.train.report.csv_text import write_csv


def print_as_data(
    arguments: argparse.Namespace, rows: Sequence[Mapping[str, object]], whole: object = None
) -> bool:
    """Print `rows` as CSV or JSON (`whole`, if given) where that was asked for, and say so."""
    if arguments.json:
        print(json.dumps(rows if whole is None else whole, indent=2))
    elif arguments.csv:
        write_csv(sys.stdout, rows)
    return bool(arguments.json or arguments.csv)
