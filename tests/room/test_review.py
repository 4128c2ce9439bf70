"""The coach's review of a finished game, and trying it again."""

import asyncio
import json
from urllib.error import HTTPError

import pytest

from cardhall import agents
from cardhall.room import archive
from tests.room import deals
from tests.room.clients import eventually, fetch, play, play_alone, refused, seated, sweep


def test_a_review_is_the_librarys_and_is_kept(serve, stack_deck, monkeypatch):
    room = serve()
    players = room.visitors(2)
    seated("big2", *players)
    sweep(stack_deck, *players, 1)
    while not (review := json.loads(fetch(f"{room.url}/games/1/review"))):
        pass
    expected = agents.review_game(deals.SWEEP)
    assert expected
    assert review["decisions"] == [pytest.approx(row, abs=1e-3) for row in expected]
    room.stop()
    room = serve()
    monkeypatch.delattr(type(room.room.agent_pool), "review")
    assert json.loads(fetch(f"{room.url}/games/1/review")) == review


def test_reviews_do_not_pile_up_behind_a_slow_one_and_a_failed_one_is_tried_again(
    room, stack_deck, monkeypatch, caplog
):
    started, fate = [], []

    async def review(record):
        started.append(record["people"])
        while not fate:
            await asyncio.sleep(0.01)
        return {"decisions": 1 // fate[0]}

    monkeypatch.setattr(room.room.agent_pool, "review", review)
    monkeypatch.setattr(archive, "_REVIEW_WAIT_SECONDS", 0.01)
    players = room.visitors(2)
    seated("big2", *players)
    sweep(stack_deck, *players, 1)
    assert [fetch(f"{room.url}/games/1/review") for _ in range(2)] == ["{}", "{}"]
    sweep(stack_deck, *players, 1)
    assert fetch(f"{room.url}/games/2/review") == "{}"
    assert started == [[0, 1]]
    monkeypatch.setattr(archive, "_REVIEW_WAIT_SECONDS", 60)
    fate.append(0)
    eventually(lambda: "game 1 has no review" in caplog.text)
    players[0].look()
    assert len(started) == 1  # nobody waits for game 2 any more
    with pytest.raises(HTTPError, match="503"):
        fetch(f"{room.url}/games/2/review")
    fate[:] = [1]
    assert json.loads(fetch(f"{room.url}/games/2/review")) == {"decisions": 1}


@pytest.mark.parametrize("record", [deals.SWEEP, deals.TAIWAN], ids=["default", "taiwan"])
def test_a_game_is_tried_again_from_any_position_against_champions_for_no_money(
    room, stack_deck, record
):
    north, south, visitor = room.visitors(3)
    seated("big2", north, south, preset=record.get("preset"))
    stack_deck(record)
    north.ask("deal")
    play([north, south], record["moves"])
    for fields in (
        {"moves": len(record["moves"]), "seat": 0},
        {"moves": -1, "seat": 0},
        {"moves": 0, "seat": 2},
    ):
        with refused("from 0 to"):
            visitor.ask("retry", game=1, **fields)
    table = visitor.ask("retry", game=1, moves=3, seat=1)
    assert (table["mode"], table["preset"]) == ("2 seats", record.get("preset"))
    assert table["seats"][0]["agent"].startswith("champion")
    assert " ".join(table["deal"]["private"][1]["hand"]) == record["hands"][1]
    assert table["deal"]["private"][0] is None
    assert play_alone(visitor)["deal"]["result"]["payoffs"][1] != 0
    assert visitor.money == 1000
    again = json.loads(fetch(f"{room.url}/games/2.jsonl"))
    assert (again["moves"][:3], again["played_for"]) == (record["moves"][:3], [0, 1, 2])


def test_a_game_that_was_tried_again_and_left_is_dropped(serve, stack_deck):
    room = serve(grace=0)
    north, south = room.visitors(2)
    seated("big2", north, south)
    sweep(stack_deck, north, south, 1)
    number = south.ask("retry", game=1, moves=0, seat=0)["number"]
    south.ask("go", table=None)
    eventually(lambda: number not in room.room.tables)
    assert south.ask("go", table=None)["games_played"] == 1
    assert [each for each in south.heard if each["type"] == "notice"] == []
