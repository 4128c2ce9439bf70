"""The `cardhall` command. Results go to standard output, and progress to standard error."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import cardhall
from cardhall.cli import (
    advise,
    agents,
    benchmark,
    big_small_solver,
    completion,
    exploit,
    matches,
    play,
    puzzles,
    records,
    review,
    serve,
    train,
)
from cardhall.cli.arguments import load_game
from cardhall.cli.output import say
from cardhall.support.errors import InputError, is_interrupt
from cardhall.support.terminal import STAND_INS

_COMMANDS = (
    train.add_parser,
    matches.add_evaluate,
    matches.add_tournament,
    benchmark.add_parser,
    agents.add_parser,
    play.add_parser,
    serve.add_parser,
    advise.add_parser,
    records.add_replay,
    review.add_parser,
    records.add_export,
    puzzles.add_parser,
    big_small_solver.add_solve,
    exploit.add_parser,
    big_small_solver.add_fit,
    completion.add_parser,
)
_BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    _mend_streams()
    try:
        parser = build_parser()
        completion.answer_if_asked(parser)
        args = parser.parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(message)
            # Not as argparse's `type`, which Tab completion would call too.
            if getattr(args, "game", None) is not None:
                args.game = load_game(args.game)
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        _drop_output()
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        try:
            sys.stdout.flush()
        except OSError as full:
            _drop_output()
            say(f"cannot write standard output: {full.strerror}")
        else:
            say(error)
        return _BAD_INPUT
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        say("interrupted")
        return _INTERRUPTED
    return 0


def _drop_output() -> None:
    """Python flushes again at exit, and would complain a second time."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _mend_streams() -> None:
    """A closed stream counts as empty, and a character that cannot be encoded gets a stand-in."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=STAND_INS)


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cardhall", description="Train and score agents for Big2 and Big Small.")
    parser.add_argument("--version", action="version", version=cardhall.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add_command in _COMMANDS:
        add_command(commands)
    return parser
