"""`cardhall replay`: checks records and prints their outcomes; steps through, draws or reviews."""

import argparse
import json
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from cardhall.agents import review
from cardhall.agents.advice import Mistake
from cardhall.cli import arguments
from cardhall.cli.record_files import add_number, chosen_records
from cardhall.envs.adapters.rendering import scene_of
from cardhall.envs.core.registry import Fields
from cardhall.envs.records import Record, replay
from cardhall.envs.records.replaying import Playback
from cardhall.envs.render.scene import Scene
from cardhall.envs.render.text import print_scene
from cardhall.support.errors import whole_number
from cardhall.support.terminal import inert, printable


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("replay", help="check recorded games, or look through one")
    parser.add_argument("file", metavar="FILE", help="records as JSON Lines; - for stdin")
    add_number(parser, "all, or with --step and --gif the first")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--json", action="store_true", help="print a line of JSON a record")
    shown.add_argument("--step", action="store_true", help="show every move; Enter goes on")
    gif = partial(arguments.picture_path, (".gif",))
    parser.add_argument("--gif", type=gif, metavar="FILE", help="write the game as an animation")
    parser.add_argument(
        "--review", action="store_true", help="mark where the champion would have done much better"
    )
    parser.add_argument(
        "--seat", type=int, metavar="N", help="show and review only this seat's side"
    )
    parser.set_defaults(run=run)


def run(given: argparse.Namespace) -> None:
    number = 1 if given.number is None and (given.step or given.gif) else given.number
    for record, outcome in replay(chosen_records(given.file, number)):
        if given.seat is not None:
            whole_number("--seat", given.seat, 0, record.rules.players - 1)
        mistakes = list(review(record, given.seat)) if given.review else []
        if given.gif:
            from cardhall.envs.render.picture import save_gif

            save_gif(_scenes(record, given.seat, mistakes), given.gif)
        if given.step:
            _step_through(_scenes(record, given.seat, mistakes))
        if given.json:
            notes = {"mistakes": list(map(_mistake_data, mistakes))} if given.review else {}
            print(json.dumps(outcome | notes))
        else:
            print(f"{inert(record.source)}: {_outcome_text(record, outcome)}")
            for mistake in mistakes:
                print(
                    f"  move {mistake.number}, {_name(record, mistake.seat)}: {_verdict(mistake)}"
                )
        _warn_of_differences(record, outcome)


def _scenes(record: Record, seat: int | None, mistakes: list[Mistake]) -> Iterator[Scene]:
    draw = scene_of(record.game)
    encoding = record.game.encoding(record.rules)
    playback = Playback([record])
    verdicts = {mistake.number: _verdict(mistake) for mistake in mistakes}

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


def _verdict(mistake: Mistake) -> str:
    played, better = mistake.played, mistake.better
    return f"{played.text}? ({played.value:+.2f}) Better was {better.text} ({better.value:+.2f})"


def _mistake_data(mistake: Mistake) -> dict[str, Any]:
    played, better = mistake.played, mistake.better
    return {
        "number": mistake.number,
        "seat": mistake.seat,
        "move": played.text,
        "value": played.value,
        "better": better.text,
        "better_value": better.value,
    }


def _warn_of_differences(record: Record, outcome: Fields) -> None:
    expect = record.expect if isinstance(record.expect, dict) else {}
    if keys := [printable(key) for key in expect if expect[key] != outcome.get(key, expect)]:
        print(inert(f"{record.source}: its 'expect' differs in {', '.join(keys)}"), file=sys.stderr)
