"""Money and games outlive the server."""

import json
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError

import psutil
import pytest

from cardhall import InputError
from cardhall.cli import main
from cardhall.room import runner
from cardhall.room.games import GAMES
from cardhall.room.store import Store
from tests.room import deals
from tests.room.clients import (
    Client,
    come_back,
    eventually,
    fetch,
    open_socket,
    play,
    play_out,
    refused,
    seated,
)

SAMPLE = Path(__file__).with_name("schema-1.sql")
# Dies as by kill -9 in the middle of a settlement: once it has paid and archived the game.
DIES_SETTLING = """
import os, signal
from cardhall.room.store import Store
write = Store._write
def write_or_die(self, table):
    if table.deal and table.deal.number == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    write(self, table)
Store._write = write_or_die
"""
SERVES = """
import sys
from pathlib import Path
from cardhall.room.server import Server
from cardhall.room.settings import Settings
unhurried = {"pace": 0, "grace": 3600, "silence": 3600, "burst": 10**6}
server = Server(Settings(Path(sys.argv[1]), port=0, agents=sys.argv[2:], **unhurried))
print(server.url, flush=True)
server.run()
"""


@contextmanager
def doomed_room(folder, prelude="", agents=()):
    """A room in a process of its own, which ends by kill -9."""
    command = [sys.executable, "-c", prelude + SERVES, folder, *agents]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process,
        ExitStack() as stack,
    ):
        try:
            url = process.stdout.readline().strip()
            yield process, lambda name: Client(stack.enter_context(open_socket(url)), name)
        finally:
            process.kill()


def query(folder, sql):
    with closing(sqlite3.connect(folder / "room.sqlite")) as db, db:
        return db.execute(sql).fetchall()


def test_after_kill_9_in_a_settlement_the_game_resumes_and_is_paid_once(serve, tmp_path):
    with doomed_room(tmp_path / "room", DIES_SETTLING) as (process, visit):
        players = [visit("North"), visit("South")]
        number = seated("big2", *players)
        players[0].ask("deal")
        first = play_out(*players)["deal"]["result"]["payoffs"]
        players[0].ask("deal")
        with pytest.raises(Exception, match="no close frame"):
            play_out(*players)
        assert process.wait() == -9
    room, before = serve(), max((each.screen for each in players), key=lambda table: table["turn"])
    players = come_back(room, players, number)
    assert [each.money - 1000 for each in players] == first
    assert players[0].screen["deal"]["public"] == before["deal"]["public"]
    second = play_out(*players)["deal"]["result"]["payoffs"]
    assert [each.money - 1000 for each in players] == [first[0] + second[0], first[1] + second[1]]
    assert [game["number"] for game in json.loads(fetch(f"{room.url}/games"))] == [2, 1]
    room.stop()
    assert query(tmp_path / "room", "SELECT sum(money) FROM players") == [(0,)]


def test_after_kill_9_a_face_down_card_is_still_there_and_no_agent_is_left_running(serve, tmp_path):
    with doomed_room(tmp_path / "room") as (process, visit):
        north = visit("North")
        number = seated("big-small", north)
        north.ask("agent", seat=1, agent="counter")
        north.ask("deal")
        if north.screen["deal"]["public"]["contester"] == 0:
            north.move("5")
        before = north.until(
            lambda t: t["deal"]["mover"] == 0 and t["deal"]["public"]["card_is_down"]
        )
        workers = psutil.Process(process.pid).children()
    assert workers
    eventually(lambda: all(map(has_ended, workers)))
    (north,) = come_back(serve(), [north], number)
    assert north.screen["deal"] == before["deal"]
    last = north.move("big 0")["deal"]["public"]["history"][-1]
    assert last["card"] >= 2  # counter spends its nine highest cards
    assert last["dealer_card"] + last["card"] == 11


def test_an_agent_that_is_thinking_does_not_outlive_a_killed_room(tmp_path):
    agent = tmp_path / "mine.py"
    agent.write_text("def stuck(turn):\n    open(__file__ + '.busy', 'w')\n    while True: pass")
    with doomed_room(tmp_path / "room", agents=[f"{agent}:stuck"]) as (process, visit):
        north = visit("North")
        north.ask("open", game="big-small")
        for seat in (0, 1):
            north.ask("agent", seat=seat, agent="mine.py:stuck")
        north.ask("deal")
        eventually((tmp_path / "mine.py.busy").exists)
        workers = psutil.Process(process.pid).children()
    try:
        eventually(lambda: all(map(has_ended, workers)))
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def full_disk(*_):
    raise sqlite3.OperationalError("database or disk is full")


def test_a_settlement_that_cannot_be_saved_changes_nothing(room, stack_deck, monkeypatch, caplog):
    players = room.visitors(2)
    seated("big2", *players)
    stack_deck(deals.SWEEP)
    players[0].ask("deal")
    *opening, last = deals.SWEEP["moves"]
    play(players, opening)
    with monkeypatch.context() as patch:
        patch.setattr(Store, "_write", full_disk)
        with refused("could not save"):
            players[0].move(last)
    assert (players[0].money, fetch(f"{room.url}/games")) == (1000, "[]")
    assert players[0].move(last)["you"]["money"] == 1026
    (line,) = caplog.text.splitlines()
    assert "room.sqlite: 'database or disk is full'" in line


def test_a_table_that_cannot_be_saved_says_so_once_and_goes_on_later(
    room, stack_deck, monkeypatch, caplog
):
    north, south = room.visitors(2)
    seated("big-small", north, south)
    stack_deck(deals.DUEL)
    north.ask("deal")
    write = Store._write
    failures = []

    def full_at_turn_3(store, table):
        if table.turn == 3 and len(failures) < 2:
            full_disk(failures.append(table))
        write(store, table)

    monkeypatch.setattr(Store, "_write", full_at_turn_3)
    monkeypatch.setattr(GAMES["big-small"], "clock", 0.01)
    monkeypatch.setattr(runner, "_RETRY_SECONDS", 0.01)
    north.move("5")
    north.until(lambda table: table["turn"] >= 3)
    (line,) = caplog.text.splitlines()
    assert "room.sqlite" in line
    assert sum("cannot save" in each.get("text", "") for each in north.heard) == 1


def test_finished_games_download_as_records_that_replay_reads(room, tmp_path, capsys):
    players, winners = room.visitors(2), []
    for game in ("big2", "big-small"):
        seated(game, *players)
        players[0].ask("deal")
        winners.append(play_out(*players)["deal"]["result"]["winner"])
    records = fetch(f"{room.url}/games.jsonl")
    assert records == fetch(f"{room.url}/games/1.jsonl") + fetch(f"{room.url}/games/2.jsonl")
    (tmp_path / "games.jsonl").write_text(records)
    assert main(["replay", str(tmp_path / "games.jsonl"), "--json"]) == 0
    assert [json.loads(line)["winner"] for line in capsys.readouterr().out.splitlines()] == winners
    assert json.loads(records.splitlines()[0])["table_seats"] == [1, 2]
    assert main(["replay", str(tmp_path / "games.jsonl")]) == 0
    assert capsys.readouterr().err.count("The room's screen counts from 1") == 1


def test_the_archive_pages_backwards_and_refuses_what_is_no_number(room, stack_deck):
    players = room.visitors(2)
    seated("big2", *players)
    for _ in range(13):
        stack_deck(deals.SWEEP)
        players[0].ask("deal")
        play(players, deals.SWEEP["moves"])
    pages = [json.loads(fetch(f"{room.url}/games{query}")) for query in ("", "?before=2")]
    assert [[game["number"] for game in page] for page in pages] == [[*range(13, 1, -1)], [1]]
    for path in ("games/x", f"games/{'9' * 30}", "games?before=-1"):
        with pytest.raises(HTTPError, match="400"):
            fetch(f"{room.url}/{path}")


def write_sample(folder, damage="", sample=SAMPLE):
    with closing(sqlite3.connect(folder / "room.sqlite")) as db:
        db.executescript(sample.read_text() + damage)


def test_a_database_of_schema_1_still_opens(serve, tmp_path):
    write_sample(tmp_path)
    room = serve(data=tmp_path)
    players = [room.visit(token=token) for token in ("north", "south")]
    assert [each.money for each in players] == [1078, 922]
    assert len(json.loads(fetch(f"{room.url}/games/1"))["steps"]) == 6
    for client in players:
        client.ask("go", table=1)
    play(players, deals.SWEEP["moves"][2:])
    assert [each.money for each in players] == [1156, 844]
    assert players[0].ask("go", table=2)["deal"]["private"][0] == {"face_down": 7}


def test_the_last_database_of_schema_1_is_migrated_whole(serve, tmp_path):
    write_sample(tmp_path, sample=SAMPLE.with_name("schema-1-later.sql"))
    everything = ["SELECT * FROM players", "SELECT * FROM games", "SELECT * FROM tables"]
    before = [query(tmp_path, sql) for sql in everything]
    Store(tmp_path).close()
    assert [query(tmp_path, sql) for sql in everything] == before
    assert query(tmp_path, "PRAGMA user_version") == [(2,)]

    room = serve(data=tmp_path, pace=3600)
    north, south, east = (room.visit(token=token) for token in ("north", "south", "east"))
    assert [each.money for each in (north, south, east)] == [1078, 922, 1000]
    assert [game["mode"] for game in json.loads(fetch(f"{room.url}/games"))] == ["quick", "4 seats"]
    assert north.ask("go", table=2)["deal"]["private"][0] == {"face_down": 7}
    table = east.ask("go", table=3)
    assert (table["bet"], table["seats"][2]["agent"]) == (5, "lowest")
    assert east.ask("deal")["deal"]["bet"] == 5
    north.ask("go", table=1)
    assert south.ask("go", table=1)["seats"][1]["gone"]
    south.ask("sit")
    play([north, south], deals.SWEEP["moves"][2:])
    assert [each.money for each in (north, south)] == [1156, 844]
    assert north.ask("retry", game=2, moves=1, seat=1)["mode"] == "quick"


def test_a_database_of_schema_2_still_opens(serve, tmp_path):
    write_sample(tmp_path, sample=SAMPLE.with_name("schema-2.sql"))
    room = serve(data=tmp_path, pace=3600)
    north, south = (room.visit(token=token) for token in ("north", "south"))
    assert "you lost 3,328 in points" in south.heard[-2]["text"]
    assert [each["points"] for each in north.ask("go", table=1)["scores"]] == [3328, -3328]
    assert json.loads(fetch(f"{room.url}/games/1/review"))["decisions"][0]["number"] == 1
    assert north.ask("go", table=2)["deal"]["retry"] == {"game": 1, "moves": 2}
    table = south.ask("go", table=3)
    assert (table["bet"], table["seats"][1]["accepted"]) == (5, 3)


@pytest.mark.parametrize(
    ("sql", "reason"),
    [("PRAGMA user_version = 3", "schema 3, newer than 2"), ("CREATE TABLE t (a)", "some other")],
)
def test_a_newer_or_foreign_database_is_refused_and_left_alone(tmp_path, sql, reason):
    query(tmp_path, sql)
    before = (tmp_path / "room.sqlite").read_bytes()
    with pytest.raises(InputError, match=reason):
        Store(tmp_path)
    assert (tmp_path / "room.sqlite").read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"cards" * 1000,
        lambda data: data[: len(data) // 2],
        lambda data: data[:4096].ljust(len(data), b"\xa5"),
        lambda data: data[:12288] + b"\xa5" * 4096 + data[16384:],
        "UPDATE tables SET state = substr(state, 1, 20)",
        "UPDATE tables SET state = '[]'",
        "UPDATE tables SET state = replace(state, '4 seats', '9 seats')",
        "UPDATE tables SET state = replace(state, 'pass', 'AH')",
        "DELETE FROM players WHERE id = 2",
        "DROP TABLE games",
    ],
)
def test_a_damaged_database_gets_one_line_and_is_left_as_it_was(tmp_path, capsys, damage):
    file = tmp_path / "room.sqlite"
    write_sample(tmp_path, "" if callable(damage) else damage)
    if callable(damage):
        file.write_bytes(damage(file.read_bytes()))
    before = file.read_bytes()
    assert main(["serve", "--port", "0", "--data", str(tmp_path)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert str(file) in line
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (before, [file])


def test_a_damaged_game_is_named_in_the_log_and_stops_nothing_else(serve, tmp_path, caplog):
    write_sample(tmp_path, "UPDATE games SET deal = '{\"a\": 1}', summary = '{'")
    room = serve(data=tmp_path)
    for path in ("games", "games/1", "games/1.jsonl"):
        with pytest.raises(HTTPError, match="500"):
            fetch(f"{room.url}/{path}")
    assert fetch(f"{room.url}/games.jsonl") == "# game 1 cannot be read\n"
    assert ["room.sqlite is damaged" in line for line in caplog.text.splitlines()] == [True] * 4
    assert room.visit(token="north").money == 1078


def test_two_rooms_cannot_share_a_database(tmp_path):
    Store(tmp_path).close()
    with closing(Store(tmp_path)), pytest.raises(InputError, match="another room"):
        Store(tmp_path)
