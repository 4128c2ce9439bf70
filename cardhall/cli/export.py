"""`cardhall export`: turns records into a Minari dataset."""

import argparse
from itertools import chain

from cardhall.cli import arguments
from cardhall.cli.record_files import chosen_records
from cardhall.envs.records import to_minari
from cardhall.support.terminal import inert


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("export", help="turn recorded games into a Minari dataset")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="records as JSON Lines; - for stdin"
    )
    parser.add_argument(
        "--minari", required=True, metavar="ID", help="the new dataset, such as big2/expert-v0"
    )
    parser.add_argument("--player", metavar="NAME", help="only the seats with this name")
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the env, as in stakes=exact or observation=dict; may repeat",
    )
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    options = arguments.assignments("--option", given.option, "reward=win")
    records = chain.from_iterable(chosen_records(file, None) for file in given.files)
    dataset = to_minari(records, given.minari, **{"player": given.player} | options)
    print(
        f"{given.minari}: {dataset.total_episodes:,} episodes and {dataset.total_steps:,} steps, "
        f"in {inert(str(dataset.storage.data_path.parent))}"
    )
