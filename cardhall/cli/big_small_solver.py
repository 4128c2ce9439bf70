"""The commands of Big Small's solver: `solve`, `fit`, and its exact response for `exploit`."""

import argparse
import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardhall.cli import arguments, output
from cardhall.envs.big_small import Rules
from cardhall.envs.big_small.position import position_from
from cardhall.support.errors import InputError, needs_extra
from cardhall.support.json_lines import Entry, read_objects
from cardhall.support.progress import progress_bar
from cardhall.support.tables import Table

if TYPE_CHECKING:
    from cardhall.agents.big_small.solver import Answer

_SAMPLES = 100
_NOTE = "Scores are the best response's wins minus losses per game. Equilibrium play has 0."
_SHIPPED_EFFORT = {"full": 1.0, "quick": 0.25}


def add_solve(commands: arguments.Commands) -> None:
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
    parser.set_defaults(run=_solve)


def _solve(args: argparse.Namespace) -> None:
    from cardhall.agents.big_small.solver.answers import solve

    for entry in _position_entries(args.file):
        with entry.blamed() as fields:
            answer = solve(position_from(fields), args.estimate)
        print(json.dumps(asdict(answer)) if args.json else _as_text(answer, entry), flush=True)


def _position_entries(file: str) -> Iterator[Entry]:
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


def add_fit(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit the values of Big Small's champion",
        description="With no --rule, rebuilds champion-v3's two files. Run it again to carry on.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the fit's folder")
    parser.add_argument("--effort", type=float, metavar="X", help="scales the work (default: 1)")
    parser.add_argument(
        "--exact-rounds",
        type=int,
        metavar="N",
        help="how many last rounds to solve, from 0 to 4 (default: as many as are quick)",
    )
    arguments.add_seed(parser)
    arguments.add_rules(parser)
    parser.set_defaults(run=_fit, game="big-small")


def _fit(args: argparse.Namespace) -> None:
    from cardhall.agents.big_small.solver.fitted import SHIPPED

    with needs_extra("train", "fitting"):
        from cardhall.train.big_small.fit import default_settings, fit

    games = {"variant": Rules(**arguments.rules_from(args))} if args.rule else SHIPPED
    for name, rules in games.items():
        share = _SHIPPED_EFFORT.get(name, 1.0)
        settings = replace(default_settings(rules, share, args.out / name), seed=args.seed)
        if args.effort is not None:
            settings = replace(settings, effort=args.effort * share)
        if args.exact_rounds is not None:
            settings = replace(settings, exact_rounds=args.exact_rounds)
        with progress_bar(f"fitting {name}") as report:
            values = fit(settings, args.out / name, report)
        values.save(path := args.out / f"{name}.safetensors")
        print(path)


def is_exact(args: argparse.Namespace, rules: dict[str, Any]) -> bool:
    from cardhall.train.big_small.best_response import is_small

    is_chosen = args.search or args.minutes is not None
    return args.positions is not None or (not is_chosen and is_small(args.game.rules(**rules)))


def print_exact(args: argparse.Namespace, rules: dict[str, Any]) -> None:
    if args.reduce_variance:
        raise InputError("an exact response has no variance to reduce; add --search or --minutes")
    unused = ["games", "ray"] + ["workers"] * (args.workers != 1)
    if flag := arguments.first_given(args, unused):
        raise InputError(
            f"an exact response is computed in one process and plays no games, so {flag} has no "
            "effect; add --search or --minutes"
        )
    with output.prints_to_stderr():
        results = list(_exact(args, args.game.rules(**rules)))
    if not output.print_as_data(args, [each | {"method": "exact"} for each in results]):
        print(Table([_row(each) for each in results], _NOTE, text_columns=2))


def _exact(args: argparse.Namespace, rules: Rules) -> Iterator[dict[str, Any]]:
    from cardhall.train.big_small.best_response import exploitability

    samples = _SAMPLES if args.samples is None else args.samples

    def result(start: str, fields: dict[str, Any] | None) -> dict[str, Any]:
        position = None if fields is None else position_from(fields)
        found = exploitability(args.agent, rules, position, samples, args.seed)
        return {"agent": args.agent, "from": start, "exploitability": found.mean, **asdict(found)}

    if args.positions is None:
        yield result("the opening", None)
        return
    for entry in _position_entries(args.positions):
        with entry.blamed() as fields:
            yield result(f"line {entry.line}", fields)


def _row(result: dict[str, Any]) -> dict[str, str]:
    texts = {
        key: f"{value:+.6f}" if isinstance(value, float) else value for key, value in result.items()
    }
    texts["exact"] = "yes" if result["exact"] else "no, sampled"
    return {key.replace("_", " "): text for key, text in texts.items()}
