"""`cardhall train`: fits an agent and writes a run folder."""

import argparse
import sys
from dataclasses import Field, fields
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any

from cardhall.agents.saved import AGENT_FILE
from cardhall.cli import arguments, output
from cardhall.envs.core.registry import find_game
from cardhall.support.files import user_path
from cardhall.support.options import build, value_type
from cardhall.support.terminal import inert
from cardhall.train import runs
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
        setting = next(iter(by_algo.values()))
        flag, kind = f"--{name.replace('_', '-')}", value_type(setting)
        meaning = setting.metadata["help"] + _defaults(by_algo)
        if kind is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=meaning)
        else:
            metavar = setting.metadata["metavar"] or ("N" if kind is int else "X")
            parser.add_argument(flag, type=kind, metavar=metavar, help=meaning)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    game = find_game(args.game).name
    chosen = {name: getattr(args, name) for name in _SETTINGS}
    chosen |= {
        "against": tuple(chain(*map(arguments.lineup, args.against))) or None,
        "rules": arguments.rules_from(args) or None,
    }
    chosen = {name: value for name, value in chosen.items() if value is not None}
    out = user_path(args.out) if args.out else default_folder(game, args.resume)
    shown = inert(str(out))
    try:
        with output.prints_to_stderr():
            if args.resume:
                algo = {"algo": args.algo} if args.algo else {}
                runs.resume(out, progress=True, game=game, **algo, **chosen)
            else:
                kind = ALGORITHMS[args.algo or "ppo"]
                settings = build(kind, {"game": game, **chosen}, what=f"{kind.algo} setting")
                runs.train(settings, out, progress=True)
    except KeyboardInterrupt:
        if (out / AGENT_FILE).exists():
            print(f"The agent so far is in {shown}; --resume carries on.", file=sys.stderr)
            print(shown)
        raise
    print(shown)


def _defaults(by_algo: dict[str, Field[Any]]) -> str:
    defaults: set[Any] = {setting.default for setting in by_algo.values()}
    only = "" if len(by_algo) == len(ALGORITHMS) else f"{' and '.join(by_algo)} only"
    if len(defaults) > 1:
        fixed = {algo: each.default for algo, each in by_algo.items() if each.default is not None}
        default = ", ".join(f"{value} in {algo}" for algo, value in fixed.items())
    else:
        default = defaults.pop()
    notes = [note for note in (only, default is not None and f"default: {default}") if note]
    return f" ({'; '.join(notes)})" if notes else ""


def default_folder(game: str, latest: bool = False) -> Path:
    names = (path.name.removeprefix(f"{game}-") for path in Path("runs").glob(f"{game}-*"))
    last = max((int(name) for name in names if name.isdecimal()), default=0)
    return Path("runs", f"{game}-{max(last, 1) if latest else last + 1}")
