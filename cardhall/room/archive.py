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
from cardhall.room.room import Room
from cardhall.room.saved import read_deal
from cardhall.room.store import StoreError

_PAGE = 12
_REVIEW_WAIT_SECONDS = 5  # after which the client is told to ask again
_RECORDS = "application/x-ndjson"
_log = logging.getLogger(__name__)


class Archive:
    def __init__(self, room: Room) -> None:
        self._room = room
        self._store = room.store
        self._replaying = anyio.CapacityLimiter(1)
        self._reviewing: tuple[int, asyncio.Task[None]] | None = None  # a game, and the work

    def routes(self) -> list[Route]:
        return [
            Route("/games", self._page),
            Route("/games.jsonl", self._all_records),
            Route("/games/{number}.jsonl", self._record),
            Route("/games/{number}", self._steps),
            Route("/games/{number}/review", self._review),
        ]

    async def _page(self, request: Request) -> Response:
        before = request.query_params.get("before", str(self._store.games_played() + 1))
        return JSONResponse(self._store.summaries(_number(before), _PAGE))

    async def _steps(self, request: Request) -> Response:
        game = self._game(request)
        with self._store.reading():
            steps = await to_thread.run_sync(_steps, game, limiter=self._replaying)
        return JSONResponse(steps)

    async def _review(self, request: Request) -> Response:
        """It is worked out when somebody first asks for it, and kept."""
        game = self._game(request)
        number = _number(request.path_params["number"])
        try:
            async with asyncio.timeout(_REVIEW_WAIT_SECONDS):
                await self._wait_for_review(number, game)
        except TimeoutError:
            return JSONResponse({}, 202)
        if review := self._store.review(number):
            return JSONResponse(review)
        raise HTTPException(503, "the coach could not review that game")

    async def _wait_for_review(self, number: int, game: Json) -> None:
        """One game is reviewed at a time. Only requests queue, so no work piles up for nobody."""
        reviewed = None
        while reviewed != number and self._store.review(number) is None:
            if self._reviewing is None:
                self._reviewing = number, self._room.start(self._work_out_review(number, game))
            reviewed, work = self._reviewing
            await asyncio.wait([work])

    async def _work_out_review(self, number: int, game: Json) -> None:
        try:
            self._store.save_review(number, await self._room.agent_pool.review(_record(game)))
        except Exception as error:
            _log.error("game %d has no review: %r", number, error)
        finally:
            self._reviewing = None

    async def _record(self, request: Request) -> Response:
        game = self._game(request)
        with self._store.reading():
            headers = _saved(f"game-{game['number']}")
            return Response(as_line(_record(game)), media_type=_RECORDS, headers=headers)

    async def _all_records(self, request: Request) -> Response:
        return StreamingResponse(self._lines(), media_type=_RECORDS, headers=_saved("games"))

    async def _lines(self) -> AsyncIterator[bytes]:
        for number in range(1, self._store.games_played() + 1):
            try:
                with self._store.reading():
                    game = self._store.game(number)
                    line = as_line(_record(game)) if game else b""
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


def _steps(game: Json) -> Json:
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
        "reveals": [step.game.reveals(step.engine) for step in steps],
        "steps": [step.shown_to(*range(len(step.occupants))) for step in steps],
    }


def _record(game: Json) -> Json:
    """The record, with notes that tell people's own moves from all others."""
    people = [seat for seat, each in enumerate(game["sitters"]) if each["agent"] is None]
    notes = {"people": people, "played_for": game["played_for"], "hinted": game["hinted"]}
    return dict(game["record"]) | notes | {"table_seats": [place + 1 for place in game["places"]]}


def _saved(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="cardhall-{name}.jsonl"'}


def _number(text: str) -> int:
    if not text.isdecimal() or len(text) > 15:
        raise HTTPException(400, "a game's number is a whole number")
    return int(text)
