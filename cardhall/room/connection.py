"""A guest's WebSocket. Each message gets one answer, `done` or `refused`, after its effects."""

import asyncio
import logging
import sqlite3
from contextlib import suppress

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from cardhall.room.guest import NO_PLAYER, Guest
from cardhall.room.houses.house import Json
from cardhall.room.messages import read_message
from cardhall.room.requests import carry_out
from cardhall.room.room import Room
from cardhall.support.errors import InputError

_FAREWELL_SECONDS = 5
_log = logging.getLogger(__name__)


async def converse(room: Room, socket: WebSocket) -> None:
    await socket.accept()
    if len(room.guests) >= room.settings.connections:
        reason = f"the room has reached its limit of {room.settings.connections} connections"
        await socket.close(status.WS_1013_TRY_AGAIN_LATER, reason)
        return
    guest = Guest(room.settings)
    room.guests.add(guest)
    try:
        await _until_parted(room, guest, socket)
    finally:
        room.guests.remove(guest)
        room.leave(guest)
    if guest.dismissal.done():
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):  # it may be gone already
            async with asyncio.timeout(_FAREWELL_SECONDS):
                await socket.close(status.WS_1008_POLICY_VIOLATION, guest.dismissal.result())


async def _until_parted(room: Room, guest: Guest, socket: WebSocket) -> None:
    async with asyncio.TaskGroup() as group:
        listening = group.create_task(_listen(room, guest, socket))
        telling = group.create_task(_tell(guest, socket))
        waiting = group.create_task(_expect_hello(guest, room.settings.greeting))
        ends = (listening, telling, guest.dismissal)
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        for task in (listening, telling, waiting):
            task.cancel()


async def _listen(room: Room, guest: Guest, socket: WebSocket) -> None:
    while (event := await socket.receive())["type"] == "websocket.receive":
        guest.send(_answer(room, guest, event.get("text")))
        await asyncio.sleep(0)  # messages that arrived together must not keep others waiting


def _answer(room: Room, guest: Guest, text: str | None) -> Json:
    try:
        guest.count_message()
        carry_out(room, guest, read_message(text))
    except InputError as error:
        return {"type": "refused", "reason": str(error)}
    except sqlite3.Error as error:
        _log.error("cannot save: %s", error)
        return {"type": "refused", "reason": "the room could not save that; try again"}
    return {"type": "done"}


async def _tell(guest: Guest, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the two ways to hear of a closed socket
        while True:
            await socket.send_text(await guest.outbox.get())


async def _expect_hello(guest: Guest, seconds: float) -> None:
    await asyncio.sleep(seconds)
    if guest.player == NO_PLAYER:
        guest.dismiss("say hello first")
