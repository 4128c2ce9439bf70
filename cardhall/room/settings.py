"""How a room is set up, and its limits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cardhall.support.options import check, setting

STARTING_MONEY = 1000
LONGEST_NAME = 24
LONGEST_MESSAGE = 2048  # characters
LONGEST_FRAME = 65_536  # bytes; past this a message is not even read, and its connection closes
_DAY = 86_400


@dataclass(frozen=True)
class Settings:
    data: Path = Path("~/.cardhall")
    host: str = "127.0.0.1"
    port: int = setting(8000, low=0, high=65_535)
    allowed_hosts: Sequence[str] = ()  # further names that the room is reached by
    agents: Sequence[str] = ()  # the user's own, in any form that `agents.load` takes as text

    niceness: int = 8  # of the agents' processes: on a busy machine, replies come first

    # In seconds.
    pace: float = setting(0.7, low=0, high=_DAY)  # before an agent's move, so that people follow it
    # Before someone who has left is played for, or an empty table closes.
    grace: float = setting(60, low=0, high=_DAY)
    patience: float = 180  # how long other people wait for a move in a game without a clock
    thinking: float = 120  # for an agent's move; the first one may have to compile
    greeting: float = 30  # for a new connection to say hello
    silence: float = 12  # before either end takes a connection with a heartbeat for lost

    tables: int = 200
    connections: int = 800
    players: int = 100_000
    rate: float = 20  # messages a second from one connection
    burst: int = 40
    backlog: int = 128  # messages that a connection may leave unread

    def __post_init__(self) -> None:
        check(self, skip=["data", "allowed_hosts", "agents"])
