"""`cardhall fit`: fits the values that Big Small's champion plays by."""

import argparse
from pathlib import Path

from cardhall.cli import arguments
from cardhall.envs.big_small import Rules
from cardhall.support.errors import needs_extra
from cardhall.support.progress import progress_bar

_SHIPPED_EFFORT = {"full": 1.0, "quick": 0.5}


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit the values of Big Small's champion",
        description="With no --rule, rebuilds both shipped files. Run it again to carry on.",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the fit's folder")
    parser.add_argument(
        "--effort", type=float, default=1.0, metavar="X", help="scales the work (default: 1)"
    )
    parser.add_argument(
        "--exact-rounds",
        type=int,
        metavar="N",
        help="how many last rounds to solve, from 0 to 4 (default: as many as are quick)",
    )
    arguments.add_seed(parser)
    arguments.add_rules(parser)
    parser.set_defaults(run=run, game="big-small")


def run(given: argparse.Namespace) -> None:
    from cardhall.agents.big_small.solver.fitted import SHIPPED

    with needs_extra("train", "fitting"):
        from cardhall.train.big_small.fit import FitSettings, affordable_exact_rounds, fit

    games = {"variant": Rules(**arguments.rules_from(given))} if given.rule else SHIPPED
    for name, rules in games.items():
        exact = affordable_exact_rounds(rules) if given.exact_rounds is None else given.exact_rounds
        settings = FitSettings(
            rules, exact, given.effort * _SHIPPED_EFFORT.get(name, 1), given.seed
        )
        with progress_bar(f"fitting {name}") as report:
            values = fit(settings, given.out / name, report)
        values.save(path := given.out / f"{name}.safetensors")
        print(path)
