"""Reply times and memory of a card room under load: `python -m benchmarks.room`.

It starts a room of its own on loopback. Half of the tables play Big2 with four clients, and half
Big Small with two. A reply runs from sending a move to reading the answer that follows its effects.
"""

import argparse
import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from websockets.asyncio.client import ClientConnection, connect

from cardhall.support.tables import Table

TABLES = 100
SEATS = {"big2": 4, "big-small": 2}


@dataclass(frozen=True)
class Load:
    name: str
    per_client: bool = False  # whether each client moves once a second, and not each table
    champion_tables: int = 0  # further tables, where champions play each other


LOADS = [
    Load("a move a second at each table"),
    Load("a move a second from each client", per_client=True),
    Load("as the first, beside 10 tables of champions", champion_tables=10),
]


class Client:
    def __init__(self, socket: ClientConnection) -> None:
        self.table: dict[str, Any] = {"turn": -1}
        self._socket = socket
        self._answers: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self._changed = asyncio.Event()
        self._listening = asyncio.create_task(self._listen())

    async def ask(self, kind: str, **fields: Any) -> float:
        """The seconds that the answer took."""
        started = time.perf_counter()
        await self._socket.send(json.dumps({"type": kind, **fields}))
        answer = await asyncio.wait_for(self._answers.get(), 30)
        if answer["type"] == "refused":
            raise RuntimeError(answer["reason"])
        return time.perf_counter() - started

    async def at_turn(self, turn: int) -> dict[str, Any]:
        while self.table["turn"] < turn:
            self._changed.clear()
            await asyncio.wait_for(self._changed.wait(), 30)
        return self.table

    async def _listen(self) -> None:
        async for text in self._socket:
            message = json.loads(text)
            if message["type"] == "table":
                self.table = message
                self._changed.set()
            elif message["type"] in ("done", "refused"):
                self._answers.put_nowait(message)


async def _open_table(url: str, stack: AsyncExitStack, game: str, visitors: int) -> list[Client]:
    clients = []
    for seat in range(visitors):
        clients.append(client := Client(await stack.enter_async_context(connect(url, proxy=None))))
        await client.ask("hello", name=f"Player {seat + 1}")
        if seat == 0:
            await client.ask("open", game=game)
        await client.ask("go", table=clients[0].table["number"])
    return clients


def _random_move(deal: dict[str, Any]) -> str:
    public = deal["public"]
    mover = deal["mover"]
    if legal := deal["private"][mover].get("legal"):
        return str(random.choice(legal))
    if public["card_is_down"]:
        return f"{random.choice(['big', 'small'])} {random.randint(0, public['chips'][mover] // 2)}"
    return str(random.choice(public["unshown"][mover]))


async def _play(clients: list[Client], interval: float, seconds: float) -> list[float]:
    """Moves keep to a timetable, so that a slow room does not get a lighter load."""
    replies = []
    last = clients[0]
    started = time.perf_counter()
    for due in np.arange(random.random() * interval, seconds, interval):
        await asyncio.sleep(started + due - time.perf_counter())
        if not last.table["running"]:
            replies.append(await last.ask("deal"))
        turn = last.table["turn"]
        last = clients[last.table["deal"]["mover"]]
        move = _random_move((await last.at_turn(turn))["deal"])
        replies.append(await last.ask("move", move=move, turn=turn))
    return replies


async def _watch(observers: list[Client], server: psutil.Process, seconds: int) -> float:
    """Keep the observers' tables dealing, and return the peak megabytes of the room's processes."""
    peak = 0
    for _ in range(seconds):
        for observer in observers:
            if not observer.table["running"]:
                await observer.ask("deal")
        peak = max(peak, sum(each.memory_info().rss for each in [server, *server.children()]))
        await asyncio.sleep(1)
    return peak / 1e6


async def _measure(url: str, server: psutil.Process, load: Load, seconds: int) -> dict[str, str]:
    games = list(SEATS) * (TABLES // 2)
    async with AsyncExitStack() as stack:
        tables = [await _open_table(url, stack, game, SEATS[game]) for game in games]
        for client in (client for clients in tables for client in clients):
            await client.ask("sit")
        observers = []
        for game in games[: load.champion_tables]:
            observers += await _open_table(url, stack, game, 1)
            for seat in range(SEATS[game]):
                await observers[-1].ask("agent", seat=seat, agent="champion")
        watching = asyncio.create_task(_watch(observers, server, seconds))
        playing = (_play(t, 1 / len(t) if load.per_client else 1, seconds) for t in tables)
        replies = 1000 * np.concatenate(await asyncio.gather(*playing))
        megabytes = await watching
    figures = zip(("median", "99th", "worst"), np.percentile(replies, [50, 99, 100]), strict=True)
    row = {"load": load.name, "replies": f"{len(replies):,}"}
    return row | {f"{name} ms": f"{ms:.1f}" for name, ms in figures} | {"MB": f"{megabytes:.0f}"}


def measure(load: Load, seconds: int) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "cardhall", "serve", "--port", "0", "--data", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                url = server.stdout.readline().split()[-1].replace("http", "ws") + "/socket"
                return asyncio.run(_measure(url, psutil.Process(server.pid), load, seconds))
            finally:
                server.terminate()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=40, help="for each load (default: 40)")
    seconds = parser.parse_args().seconds
    print(Table([measure(load, seconds) for load in LOADS]))
