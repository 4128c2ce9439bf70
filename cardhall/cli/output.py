"""Standard output holds only results, as a table, JSON or CSV."""

import argparse
import atexit
import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from cardhall.support.terminal import inert
from cardhall.train.report.csv_text import write_csv


def print_as_data(
    args: argparse.Namespace, rows: Sequence[Mapping[str, object]], whole: object = None
) -> bool:
    """Print `rows` as CSV or JSON (`whole`, if given) where that was asked for, and say so."""
    if args.json:
        print(json.dumps(rows if whole is None else whole, indent=2))
    elif args.csv:
        write_csv(sys.stdout, rows)
    return bool(args.json or args.csv)


@contextlib.contextmanager
def prints_to_stderr() -> Iterator[None]:
    """While a command runs agents: not even their C code or child processes reach its output."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
        # The last handler runs first: before the agents' own, and before C flushes its buffers.
        atexit.register(os.dup2, 2, 1)


def say(message: object) -> None:
    """One line on standard error."""
    print("cardhall:", inert(" ".join(str(message).split())), file=sys.stderr)
