"""Picks records out of a file named on the command line."""

import argparse
from collections.abc import Iterator

from cardhall.envs.records import Record, read
from cardhall.support.errors import InputError, whole_number


def add_number(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--number", type=int, metavar="N", help=f"which record, from 1 (default: {default})"
    )


def chosen_records(file: str, number: int | None) -> Iterator[Record]:
    """All the records of a file, or only the one with that number. Never none."""
    if number is not None:
        whole_number("--number", number, 1, 10**12)
    count = 0
    for count, record in enumerate(read(file), 1):
        if number in (None, count):
            yield record
        if number == count:
            return
    if not count:
        raise InputError(f"there are no records in {file}")
    if number is not None:
        raise InputError(f"there is no record {number}: {file} has {count:,}")
