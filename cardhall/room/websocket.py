"""A client's WebSocket. Each message gets one answer, `done` or `refused`, after its effects."""

import asyncio
import logging
from contextlib import suppress

from starlette import status
from starlette.websockets import WebSocket, WebSocketDisconnect

from cardhall.room.client import BEATS_TO_SILENCE, NO_PLAYER, Client
from cardhall.room.games.room_game import Json
from cardhall.room.messages import read_message
from cardhall.room.requests import carry_out
from cardhall.room.room import Room
from cardhall.room.store import StoreError
from cardhall.support.errors import InputError

_CLOSING_SECONDS = 5
_log = logging.getLogger(__name__)


async def serve_socket(room: Room, socket: WebSocket) -> None:
    await socket.accept()
    if len(room.clients) >= room.settings.connections:
        reason = f"the room has reached its limit of {room.settings.connections} connections"
        await socket.close(status.WS_1013_TRY_AGAIN_LATER, reason)
        return
    client = Client(room.settings)
    room.clients.add(client)
    try:
        await _until_closed(room, client, socket)
    finally:
        room.clients.remove(client)
        room.leave(client)
    if client.close_reason.done():
        with suppress(TimeoutError, WebSocketDisconnect, RuntimeError):  # it may be gone already
            async with asyncio.timeout(_CLOSING_SECONDS):
                await socket.close(status.WS_1008_POLICY_VIOLATION, client.close_reason.result())


async def _until_closed(room: Room, client: Client, socket: WebSocket) -> None:
    async with asyncio.TaskGroup() as group:
        listening = group.create_task(_listen(room, client, socket))
        sending = group.create_task(_send(client, socket))
        waiting = group.create_task(_expect_hello(client, room.settings.greeting))
        beating = group.create_task(_beat(client, room.settings.silence))
        ends = (listening, sending, client.close_reason)
        await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
        for task in (listening, sending, waiting, beating):
            task.cancel()


async def _listen(room: Room, client: Client, socket: WebSocket) -> None:
    while (event := await socket.receive())["type"] == "websocket.receive":
        client.send(_answer(room, client, event.get("text")))
        await asyncio.sleep(0)  # messages that arrived together must not keep others waiting


def _answer(room: Room, client: Client, text: str | None) -> Json:
    try:
        client.count_message()
        carry_out(room, client, read_message(text))
    except StoreError as error:
        _log.error("%s", error)
        return {"type": "refused", "reason": "the room could not save that; try again"}
    except InputError as error:
        return {"type": "refused", "reason": str(error)}
    return {"type": "done"}


async def _send(client: Client, socket: WebSocket) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # the two ways to hear of a closed socket
        while True:
            await socket.send_text(await client.outbox.get())


async def _beat(client: Client, silence: float) -> None:
    while True:
        await asyncio.sleep(silence / BEATS_TO_SILENCE)
        if client.wants_heartbeat:
            client.beat()


async def _expect_hello(client: Client, seconds: float) -> None:
    await asyncio.sleep(seconds)
    if client.player == NO_PLAYER:
        client.close("say hello first")
