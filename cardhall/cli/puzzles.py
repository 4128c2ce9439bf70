"""`cardhall puzzles`: positions with a value for every legal move, to train language models on."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from cardhall.cli import arguments, output
from cardhall.support.errors import InputError
from cardhall.support.files import user_path, write_atomically
from cardhall.support.progress import progress_bar
from cardhall.train import puzzles


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("puzzles", help="write positions to train language models on")
    arguments.add_game(parser)
    parser.add_argument(
        "--out", type=user_path, required=True, metavar="FILE", help="the JSON Lines file to write"
    )
    parser.add_argument("--count", type=int, default=1000, metavar="N", help="(default: 1000)")
    parser.add_argument(
        "--agent",
        metavar="AGENT",
        help=f"who plays and values the moves: {arguments.AGENT_FORMS} (default: the champion)",
    )
    parser.add_argument(
        "--guesses",
        type=int,
        default=puzzles.GUESSES,
        metavar="N",
        help=f"at the hidden cards, for each value (default: {puzzles.GUESSES})",
    )
    arguments.add_seed(parser)
    arguments.add_workers(parser)
    arguments.add_rules(parser)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    chosen = {name: getattr(args, name) for name in ("agent", "guesses", "workers", "ray")}
    rows = puzzles.generate(
        args.game, args.count, args.seed, **chosen, **arguments.rules_from(args)
    )
    _require_replaceable(args.out)
    exact, against = 0, ""

    def lines() -> Iterator[bytes]:
        nonlocal exact, against
        for number, row in enumerate(rows, 1):
            exact, against = exact + row["exact"], row["against"]
            report(number / args.count, f"{number:,} puzzles")
            yield f"{json.dumps(row)}\n".encode()

    with output.prints_to_stderr(), progress_bar("puzzles") as report:
        write_atomically(args.out, lines())
    output.say(
        f"wrote {args.count:,} puzzles to {args.out}; their values are against {against}, "
        f"and exact in {exact:,} of them"
    )


def _require_replaceable(path: Path) -> None:
    """Puzzles can be made again, and what another file holds may not."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(200)
        if not start or (start.startswith(b'{"format": ') and b', "prompt": ' in start):
            return
    raise InputError(f"{path} exists and is no file of puzzles; choose another --out")
