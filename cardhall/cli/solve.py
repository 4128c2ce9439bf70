"""`cardhall solve`: the value and best play of Big Small positions."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from cardhall.cli import arguments
from cardhall.envs.big_small.position import position_from
from cardhall.support.errors import InputError
from cardhall.support.json_lines import Entry, read_objects

if TYPE_CHECKING:
    from cardhall.agents.big_small.solver import Answer


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("solve", help="solve Big Small positions")
    parser.add_argument(
        "file",
        metavar="FILE",
        help="JSON objects with hands, dealer_left, chips, contester and rounds_left; - for stdin",
    )
    parser.add_argument(
        "--estimate", action="store_true", help="estimate what is too large to solve exactly"
    )
    parser.add_argument("--json", action="store_true", help="print a line of JSON a position")
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    from cardhall.agents.big_small.solver.answers import solve

    for entry in position_entries(given.file):
        with entry.blamed() as fields:
            answer = solve(position_from(fields), given.estimate)
        print(json.dumps(asdict(answer)) if given.json else _as_text(answer, entry), flush=True)


def position_entries(file: str) -> Iterator[Entry]:
    entry = None
    for entry in read_objects(file):
        yield entry
    if entry is None:
        raise InputError(f"there are no positions in {file}")


def _as_text(answer: "Answer", entry: Entry) -> str:
    from cardhall.agents.big_small.solver.answers import mix_text

    kind = "exact" if answer.exact else "an estimate"
    lines = [f"line {entry.line}: {answer.value:+.6f} to the Contester ({kind})"]
    for each in answer.rounds:
        lines.append(f"  dealer card {each.dealer_card}: {each.value:+.6f}")
        for role, mix in (("Contester", each.contester), ("Bettor", each.bettor)):
            lines.append(f"    {role:<9}  {mix_text(mix)}")
    return "\n".join(lines)
