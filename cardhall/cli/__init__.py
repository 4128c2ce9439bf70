"""The `cardhall` command. Results go to standard output, and progress to standard error."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import cardhall
from cardhall.cli import (
    advise,
    agents,
    benchmark,
    completion,
    evaluate,
    exploit,
    export,
    fit,
    play,
    replay,
    serve,
    solve,
    tournament,
    train,
)
from cardhall.support.errors import InputError, is_interrupt

_COMMANDS = (
    train,
    evaluate,
    tournament,
    benchmark,
    agents,
    play,
    serve,
    advise,
    replay,
    export,
    solve,
    exploit,
    fit,
    completion,
)
_BAD_INPUT, _INTERRUPTED, _PIPE_CLOSED = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def main(argv: Sequence[str] | None = None) -> int:
    _mend_streams()
    try:
        parser = build_parser()
        completion.answer_if_asked(parser)
        arguments = parser.parse_args(argv)
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes again at exit, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except (InputError, OSError) as error:
        print("cardhall:", *str(error).split(), file=sys.stderr)
        return _BAD_INPUT
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        print("cardhall: interrupted", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _mend_streams() -> None:
    """A closed stream counts as empty, and a character that cannot be encoded becomes a "?"."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: PTH123, SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="cardhall", description="Train and score agents for Big2 and Big Small.")
    parser.add_argument("--version", action="version", version=cardhall.__version__)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in _COMMANDS:
        command.add_parser(commands)
    return parser
