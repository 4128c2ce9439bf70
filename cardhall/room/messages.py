"""What a client may say. No message names who acts: that is always the connection's player."""

import unicodedata
from typing import Annotated, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from cardhall.room.settings import LONGEST_MESSAGE, LONGEST_NAME
from cardhall.support.errors import InputError

# Invisible, yet emoji and several scripts need them.
_JOINERS = str.maketrans("", "", "\u200c\u200d")


class _Message(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class Hello(_Message):
    """A known token returns as its player; otherwise `name` makes a new one."""

    type: Literal["hello"]
    name: str = ""
    token: str | None = None
    tokens: list[str] = []  # further ones to try, as one address may serve several rooms in turn
    heartbeat: bool = False  # a page cannot see the WebSocket's own pings, which are also slower


class Ping(_Message):
    """Does nothing but show that the client is there, and get its answer."""

    type: Literal["ping"]


class Rename(_Message):
    type: Literal["rename"]
    name: str


class Afresh(_Message):
    type: Literal["afresh"]


class Go(_Message):
    type: Literal["go"]
    table: int | None  # None is the lobby
    away: bool = False  # keeps the seat but sits out deals, as while a review is read


class Open(_Message):
    type: Literal["open"]
    game: str
    mode: str | None = None
    preset: str | None = None
    hints: bool = True
    champions: bool = False  # whether to sit down with champions, and deal


class Retry(_Message):
    """Takes a seat of a finished game after its first `moves` moves, at a new table."""

    type: Literal["retry"]
    game: int = Field(ge=1, lt=10**15)
    moves: int
    seat: int


class Sit(_Message):
    type: Literal["sit"]
    seat: int | None = None
    bet: int | None = None  # the one on the sender's screen, which may have been raised since


class Stand(_Message):
    type: Literal["stand"]


class SeatAgent(_Message):
    type: Literal["agent"]
    seat: int
    agent: str | None  # None sends it away


class Bet(_Message):
    type: Literal["bet"]
    bet: int


class Accept(_Message):
    type: Literal["accept"]
    bet: int


class StartGame(_Message):
    type: Literal["deal"]
    bet: int | None = None  # as in `Sit`


class Move(_Message):
    type: Literal["move"]
    move: str
    turn: int  # so that a late or repeated move is not taken for the next one


class Hint(_Message):
    type: Literal["hint"]


AtTable: TypeAlias = Sit | Stand | SeatAgent | Bet | Accept | StartGame | Move | Hint
Message: TypeAlias = Hello | Rename | Afresh | Go | Open | Retry | AtTable | Ping
_READER: TypeAdapter[Message] = TypeAdapter(Annotated[Message, Field(discriminator="type")])


def read_message(text: str | None) -> Message:
    if text is None:
        raise InputError("a message must be JSON text, not bytes")
    if len(text) > LONGEST_MESSAGE:
        raise InputError(f"a message must fit in {LONGEST_MESSAGE:,} characters")
    try:
        return _READER.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise InputError(f"malformed message: {place}{first['msg']}"[:300]) from None


def read_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    visible = name.translate(_JOINERS)
    if not visible.strip() or len(name) > LONGEST_NAME or not visible.isprintable():
        raise InputError(f"a name has 1 to {LONGEST_NAME} printable characters")
    return name
