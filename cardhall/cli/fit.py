"""`cardhall fit`: fits the values that Big Small's champion plays by."""

import argparse
from pathlib import Path

from cardhall.cli import arguments
from cardhall.envs.big_small import Rules
from cardhall.support.errors import InputError, needs_extra
from cardhall.support.progress import progress_bar

_SHIPPED_EFFORT = {"full": 1.0, "quick": 0.5}


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser(
        "fit",
        help="fit the values of Big Small's champion",
        description="With no --rule, rebuilds champion-v1's two files. Run it again to carry on.",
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
    parser.add_argument(
        "--refit",
        type=Path,
        metavar="FILE",
        help="improve these values, on more exact rounds and on positions nearer to best play",
    )
    arguments.add_seed(parser)
    arguments.add_rules(parser)
    parser.set_defaults(run=run, game="big-small")


def run(given: argparse.Namespace) -> None:
    from cardhall.agents.big_small.solver.fitted import SHIPPED

    with needs_extra("train", "fitting"):
        from cardhall.train.big_small.fit import FitSettings, affordable_exact_rounds, fit

    if given.refit:
        _refit(given)
        return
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


def _refit(given: argparse.Namespace) -> None:
    from cardhall.agents.big_small.solver.fitted import FittedValues
    from cardhall.train.big_small.fit import FitSettings
    from cardhall.train.big_small.refit import deeper_exact_rounds, refit

    if given.rule:
        raise InputError("--refit keeps the rules of its file, so leave out --rule")
    start = FittedValues.load(given.refit)
    exact = deeper_exact_rounds(start.rules) if given.exact_rounds is None else given.exact_rounds
    settings = FitSettings(start.rules, exact, given.effort, given.seed)
    with progress_bar("refitting") as report:
        values = refit(start, settings, given.out / "refit", report)
    values.save(path := given.out / "refit.safetensors")
    print(path)
