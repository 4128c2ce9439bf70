"""`cardhall replay` checks, shows and reviews records; `cardhall export` makes a dataset."""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from cardhall.agents import Mistake, review
from cardhall.cli import arguments
from cardhall.envs.adapters.rendering import scene_of
from cardhall.envs.core.registry import Fields
from cardhall.envs.records import Record, read, replay, to_minari
from cardhall.envs.records.replaying import Playback
from cardhall.envs.render.scene import Scene
from cardhall.envs.render.tableau import print_scene
from cardhall.support.errors import InputError, whole_number
from cardhall.support.terminal import inert, printable

_ROOM_SEATS = "Seats count from 0 here, among those dealt in. The room's screen counts from 1."


def add_replay(commands: arguments.Commands) -> None:
    parser = commands.add_parser("replay", help="check recorded games, or look through one")
    parser.add_argument("file", metavar="FILE", help="records as JSON Lines; - for stdin")
    _add_own_game(parser)
    add_number(parser, "all, or with --step and --gif the first")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--json", action="store_true", help="print a line of JSON a record")
    shown.add_argument("--step", action="store_true", help="show every move; Enter goes on")
    gif = partial(arguments.picture_path, (".gif",))
    parser.add_argument("--gif", type=gif, metavar="FILE", help="write the game as an animation")
    parser.add_argument(
        "--review", action="store_true", help="mark where the champion's move was clearly better"
    )
    parser.add_argument(
        "--seat",
        type=int,
        metavar="N",
        help="show and review only this seat's side; seats count from 0, among those dealt in",
    )
    parser.set_defaults(run=_replay)


def _replay(args: argparse.Namespace) -> None:
    number = 1 if args.number is None and (args.step or args.gif) else args.number
    seats_explained = args.json
    for record, outcome in replay(chosen_records(args.file, number)):
        if record.from_room and not seats_explained:
            seats_explained = True
            print(_ROOM_SEATS, file=sys.stderr)
        if args.seat is not None:
            whole_number("--seat", args.seat, 0, record.rules.players - 1)
            if not (args.step or args.gif or args.review):
                raise InputError("--seat goes with --step, --gif or --review")
        mistakes = list(review(record, args.seat)) if args.review else []
        if args.gif:
            from cardhall.envs.render.picture import save_gif

            save_gif(_scenes(record, args.seat, mistakes), args.gif)
        if args.step:
            _step_through(_scenes(record, args.seat, mistakes))
        if args.json:
            notes = {"mistakes": list(map(_mistake_data, mistakes))} if args.review else {}
            print(json.dumps(outcome | notes))
        else:
            print(f"{inert(record.source)}: {_outcome_text(record, outcome)}")
            for mistake in mistakes:
                print(f"  move {mistake.number}, {_name(record, mistake.seat)}: {mistake}")
            if args.review and not mistakes:
                print("  No move was clearly a mistake.")
        _warn_of_differences(record, outcome)


def _scenes(record: Record, seat: int | None, mistakes: list[Mistake]) -> Iterator[Scene]:
    draw = scene_of(record.game)
    encoding = record.game.encoding(record.rules)
    playback = Playback([record])
    verdicts = {mistake.number: str(mistake) for mistake in mistakes}

    def scene() -> Scene:
        return draw(playback.engine, encoding, seat or 0, seat is None)

    for number, _ in enumerate(playback.turns(), 1):
        before = scene()
        caption = f"move {number}: {verdicts.get(number, before.caption)}"
        yield replace(before, caption=caption).with_names(record.names)
    yield scene().with_names(record.names)


def _step_through(scenes: Iterator[Scene]) -> None:
    logged = 0
    for scene in scenes:
        print(*scene.log[logged:], sep="\n")
        logged = len(scene.log)
        print_scene(scene)
        if sys.stdin.isatty() and sys.stdout.isatty():
            print("Enter to go on, q to stop: ", end="", flush=True)
            if (answer := sys.stdin.readline()).strip().lower() == "q" or not answer:
                return


def _outcome_text(record: Record, outcome: Fields) -> str:
    moves = f"{len(record.moves)} moves"
    if "winner" not in outcome:
        return f"unfinished after {moves}, with {_name(record, outcome['to_move'])} to move"
    winner = outcome["winner"]
    parts = [f"{'a draw' if winner is None else _name(record, winner) + ' wins'} after {moves}"]
    for key, value in outcome.items():
        if isinstance(value, list) and key != "legal_counts":
            parts.append(f"{key.replace('_', ' ')} {', '.join(map(str, value))}")
        elif isinstance(value, int) and key != "winner":
            parts.append(f"{key} {_name(record, value)}")
    return "; ".join(parts)


def _name(record: Record, seat: int) -> str:
    named = f" ({printable(record.names[seat])})" if seat < len(record.names) else ""
    return f"seat {seat}{named}"


def _mistake_data(mistake: Mistake) -> dict[str, Any]:
    played, better = mistake.played, mistake.better
    return {
        "number": mistake.number,
        "seat": mistake.seat,
        "move": played.text,
        "value": played.value,
        "better": better.text,
        "better_value": better.value,
        "lost": mistake.lost,
        "kind": mistake.kind,
    }


def _warn_of_differences(record: Record, outcome: Fields) -> None:
    expect = record.expect if isinstance(record.expect, dict) else {}
    if keys := [printable(key) for key in expect if expect[key] != outcome.get(key, expect)]:
        print(inert(f"{record.source}: its 'expect' differs in {', '.join(keys)}"), file=sys.stderr)


def add_export(commands: arguments.Commands) -> None:
    parser = commands.add_parser("export", help="turn recorded games into a Minari dataset")
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="records as JSON Lines; - for stdin"
    )
    parser.add_argument(
        "--minari", required=True, metavar="ID", help="the new dataset, such as big2/expert-v0"
    )
    _add_own_game(parser)
    parser.add_argument("--player", metavar="NAME", help="only the seats with this name")
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an option of the env, as in stakes=exact or observation=dict; may repeat",
    )
    parser.set_defaults(run=_export)


def _export(args: argparse.Namespace) -> None:
    options = arguments.assignments("--option", args.option, "reward=win")
    records = chain.from_iterable(chosen_records(file, None) for file in args.files)
    dataset = to_minari(records, args.minari, **{"player": args.player} | options)
    print(
        f"{args.minari}: {dataset.total_episodes:,} episodes and {dataset.total_steps:,} steps, "
        f"in {inert(str(dataset.storage.data_path.parent))}"
    )


def _add_own_game(parser: argparse.ArgumentParser) -> None:
    """A record holds only its game's name, so that opening one never runs code."""
    parser.add_argument(
        "--game", metavar="GAME", help="for records of your own game: file.py:attr or module:attr"
    )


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
