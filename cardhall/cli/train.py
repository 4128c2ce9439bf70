"""`cardhall train`: fits an agent and writes a run folder."""

import argparse
import sys
from dataclasses import Field, fields
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from cardhall.agents.saved import AGENT_FILE
from cardhall.cli import arguments
from cardhall.envs.errors import InputError
from cardhall.envs.options import build
from cardhall.envs.registry import find_game
from cardhall.train import runs
from cardhall.train.runs.folder import RunFolder
from cardhall.train.runs.settings import ALGORITHMS

# By name, and then by the algorithms that have it.
_SETTINGS: dict[str, dict[str, Field[Any]]] = {}
for _algo, _kind in ALGORITHMS.items():
    for _setting in filter(attrgetter("metadata"), fields(_kind)):
        _SETTINGS.setdefault(_setting.name, {})[_algo] = _setting


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("train", help="fit an agent, against baselines or by self-play")
    arguments.add_game(parser)
    parser.add_argument("--algo", choices=ALGORITHMS, help="(default: ppo)")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: the next runs/GAME-N)"
    )
    parser.add_argument(
        "--resume", action="store_true", help="carry on the run in --out, or the game's latest"
    )
    parser.add_argument(
        "--against",
        action="append",
        default=[],
        metavar="AGENT",
        help="whom to train against; may repeat (default: the baselines)",
    )
    arguments.add_rules(parser)
    for name, by_algo in _SETTINGS.items():
        about = next(iter(by_algo.values())).metadata
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            type=about["type"],
            metavar="N" if about["type"] is int else "X",
            help=about["help"] + _defaults(by_algo),
        )
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    game = find_game(given.game).name
    chosen = {name: getattr(given, name) for name in _SETTINGS}
    chosen |= {
        "against": tuple(chain(*map(arguments.lineup, given.against))) or None,
        "rules": arguments.rules_from(given) or None,
    }
    chosen = {name: value for name, value in chosen.items() if value is not None}
    out = given.out or _default_folder(game, given.resume)
    try:
        if given.resume:
            _check_unchanged(out, {"game": game, "algo": given.algo, **chosen})
            runs.resume(out, given.minutes, given.steps, progress=True)
        else:
            algo = given.algo or "ppo"
            settings = build(ALGORITHMS[algo], {"game": game, **chosen}, what=f"{algo} setting")
            runs.train(settings, out, progress=True)
    except KeyboardInterrupt:
        if (out / AGENT_FILE).exists():
            print(f"The best agent so far is in {out}; --resume carries on.", file=sys.stderr)
            print(out)
        raise
    print(out)


def _defaults(by_algo: dict[str, Field[Any]]) -> str:
    values = {algo: setting.default for algo, setting in by_algo.items()}
    if len(values) < len(ALGORITHMS) or len(set(values.values())) > 1:
        return f" (default: {', '.join(f'{value} in {algo}' for algo, value in values.items())})"
    return "" if values["ppo"] is None else f" (default: {values['ppo']})"


def _check_unchanged(out: Path, chosen: dict[str, object]) -> None:
    saved = RunFolder.open(out).settings
    for name, value in chosen.items():
        if name not in ("minutes", "steps") and value not in (None, getattr(saved, name, None)):
            raise InputError(
                f"the run in {out} has {name} {getattr(saved, name, None)!r}; "
                "--resume can change only --minutes or --steps"
            )


def _default_folder(game: str, latest: bool) -> Path:
    names = (path.name.removeprefix(f"{game}-") for path in Path("runs").glob(f"{game}-*"))
    last = max((int(name) for name in names if name.isdecimal()), default=0)
    return Path("runs", f"{game}-{max(last, 1) if latest else last + 1}")
