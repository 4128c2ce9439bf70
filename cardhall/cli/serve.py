"""`cardhall serve`: the card room in the browser."""

import argparse
import gc
from pathlib import Path

from cardhall.cli import arguments, output
from cardhall.room.settings import Settings
from cardhall.support.errors import needs_extra


def add_parser(commands: arguments.Commands) -> None:
    parser = commands.add_parser("serve", help="open the card room in the browser")
    for name, kind, metavar, purpose in (
        ("port", int, "P", "0 takes any free one"),
        ("data", Path, "DIR", "where money and games are kept"),
        ("host", str, "ADDRESS", "0.0.0.0 lets in your whole network"),
        ("pace", float, "S", "seconds before an agent's move"),
        ("grace", float, "S", "seconds before someone who has left is played for"),
    ):
        default = getattr(Settings, name)
        text = f"{purpose} (default: %(default)s)"
        parser.add_argument(f"--{name}", type=kind, default=default, metavar=metavar, help=text)
    for name, metavar, purpose in (
        ("agent", "AGENT", "your own: a run folder, module:attr, file.py:attr or 'run:COMMAND'"),
        ("allow-host", "NAME", "also answer to this host name, or NAME:PORT"),
    ):
        text = f"{purpose}; may repeat"
        parser.add_argument(f"--{name}", action="append", default=[], metavar=metavar, help=text)
    parser.set_defaults(run=run)


def run(args: argparse.Namespace) -> None:
    with needs_extra("room", "the card room"):
        import websockets  # noqa: F401 (Uvicorn itself would miss it only once it runs)

        from cardhall.room.server import Server

    settings = Settings(
        data=args.data,
        host=args.host,
        port=args.port,
        allowed_hosts=args.allow_host,
        agents=args.agent,
        pace=args.pace,
        grace=args.grace,
    )
    with output.prints_to_stderr():  # it loads the agents
        server = Server(settings)
    gc.freeze()  # or each full collection stops every table while it walks the libraries
    print(f"The card room is open at {server.url}", flush=True)
    server.run()
