"""Finished games over HTTP. Once a game is over, its cards are no secret."""

import asyncio
import logging
from collections.abc import AsyncIterator

import anyio
from anyio import to_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route

from cardhall.envs.records.writer import as_line
from cardhall.room.games.room_game import Json
from cardhall.room.store import Store, StoreError, read_deal

_PAGE = 12
_RECORDS = "application/x-ndjson"
_log = logging.getLogger(__name__)


class Archive:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reviews = anyio.CapacityLimiter(1)

    def routes(self) -> list[Route]:
        return [
            Route("/games", self._page),
            Route("/games.jsonl", self._all_records),
            Route("/games/{number}.jsonl", self._record),
            Route("/games/{number}", self._review),
        ]

    async def _page(self, request: Request) -> Response:
        before = request.query_params.get("before", str(self._store.games_played() + 1))
        return JSONResponse(self._store.summaries(_number(before), _PAGE))

    async def _review(self, request: Request) -> Response:
        game = self._game(request)
        with self._store.reading():
            review = await to_thread.run_sync(_review, game, limiter=self._reviews)
        return JSONResponse(review)

    async def _record(self, request: Request) -> Response:
        game = self._game(request)
        with self._store.reading():
            headers = _saved(f"game-{game['number']}")
            return Response(_line(game), media_type=_RECORDS, headers=headers)

    async def _all_records(self, request: Request) -> Response:
        return StreamingResponse(self._lines(), media_type=_RECORDS, headers=_saved("games"))

    async def _lines(self) -> AsyncIterator[bytes]:
        for number in range(1, self._store.games_played() + 1):
            try:
                with self._store.reading():
                    game = self._store.game(number)
                    line = _line(game) if game else b""
            except StoreError as error:  # the status has been sent, and the other games are sound
                _log.error("%s", error)
                line = b"# game %d cannot be read\n" % number
            yield line
            await asyncio.sleep(0)  # the tables go on meanwhile

    def _game(self, request: Request) -> Json:
        number = _number(request.path_params["number"])
        if game := self._store.game(number):
            return game
        raise HTTPException(404, f"there is no finished game {number}")


async def unreadable(request: Request, error: Exception) -> Response:
    """The answer to a request that raised a `StoreError`."""
    _log.error("%s", error)
    return PlainTextResponse("the room cannot read that from its database", 500)


def _review(game: Json) -> Json:
    """The game at each step, with every seat's cards."""
    moves = game["record"]["moves"]
    steps = [read_deal(game, moves=0)]
    for text in moves:
        steps.append(steps[-1].after(steps[-1].view.parse_move(text)))
    return {
        "game": game["record"]["game"],
        "moves": moves,
        "played_for": game["played_for"],
        "agents": [each["agent"] for each in game["sitters"]],
        "steps": [step.shown_to(*range(len(step.occupants))) for step in steps],
    }


def _line(game: Json) -> bytes:
    """The record, with notes that tell people's own moves from all others."""
    people = [seat for seat, each in enumerate(game["sitters"]) if each["agent"] is None]
    notes = {"people": people, "played_for": game["played_for"], "hinted": game["hinted"]}
    return as_line(game["record"] | notes)


def _saved(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="cardhall-{name}.jsonl"'}


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 15:
        raise HTTPException(400, "a game's number is a whole number")
    return int(text)
