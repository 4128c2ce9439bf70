"""`cardhall train`: fits an agent and writes a run folder."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from cardhall.agents.saved import AGENT_FILE
from cardhall.cli import arguments
from cardhall.envs.errors import InputError
from cardhall.envs.registry import find_game
from cardhall.train import ppo
from cardhall.train.ppo.run_folder import RunFolder

_SETTINGS = [setting for setting in fields(ppo.Settings) if setting.metadata]


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("train", help="fit an agent with MaskablePPO")
    arguments.add_game(parser)
    parser.add_argument("--algo", choices=["ppo"], default="ppo", help="(default: ppo)")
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
    for setting in _SETTINGS:
        default = "" if setting.default is None else f" (default: {setting.default})"
        parser.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=setting.metadata["type"],
            metavar="N" if setting.metadata["type"] is int else "X",
            help=setting.metadata["help"] + default,
        )
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    game = find_game(given.game).name
    chosen = {each.name: getattr(given, each.name) for each in _SETTINGS}
    chosen |= {
        "against": tuple(given.against) or None,
        "rules": arguments.rules_from(given) or None,
    }
    chosen = {name: value for name, value in chosen.items() if value is not None}
    out = given.out or _default_folder(game, given.resume)
    try:
        if given.resume:
            _check_unchanged(out, {"game": game, **chosen})
            ppo.resume(out, given.minutes, given.steps, progress=True)
        else:
            ppo.train(ppo.Settings(game, **chosen), out, progress=True)
    except KeyboardInterrupt:
        if (out / AGENT_FILE).exists():
            print(f"The best agent so far is in {out}; --resume carries on.", file=sys.stderr)
            print(out)
        raise
    print(out)


def _check_unchanged(out: Path, chosen: dict[str, object]) -> None:
    saved = RunFolder.open(out).settings
    for name, value in chosen.items():
        if name not in ("minutes", "steps") and value != getattr(saved, name):
            raise InputError(
                f"the run in {out} has {name} {getattr(saved, name)!r}; "
                "--resume can change only --minutes or --steps"
            )


def _default_folder(game: str, latest: bool) -> Path:
    names = (path.name.removeprefix(f"{game}-") for path in Path("runs").glob(f"{game}-*"))
    last = max((int(name) for name in names if name.isdecimal()), default=0)
    return Path("runs", f"{game}-{max(last, 1) if latest else last + 1}")
