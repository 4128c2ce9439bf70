"""Bad input gets a clear refusal, and harms no table."""

import asyncio
import json
import mimetypes
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode

from cardhall.room import client
from cardhall.room.server import AllowedHosts
from cardhall.room.settings import Settings
from tests.room.clients import PATIENCE, Client, eventually, fetch, play_out, refused, seated

MALFORMED = [
    ("", "Invalid JSON"),
    ("[" * 2000, "Invalid JSON"),
    ('{"type": "rename", "name": "\\ud800"}', "Invalid JSON"),
    ("[]", "should be an object"),
    ("{}", "'type'"),
    ('{"type": "shuffle"}', "'shuffle'"),
    ('{"type": "bet"}', "bet: Field required"),
    ('{"type": "bet", "bet": true}', "valid integer"),
    ('{"type": "bet", "bet": NaN}', "valid integer|finite"),
    ('{"type": "agent", "seat": -1, "agent": "random"}', "from 0 to 3"),
    (json.dumps({"type": "go", "table": 10**30}), "is not open"),
    ('{"type": "open", "game": "poker"}', "unknown game"),
    ('{"type": "open", "game": "big2", "mode": "9 seats"}', "the mode must be"),
    (" " * 2049, "2,048 characters"),
    (b"{}", "not bytes"),
]


def closing(socket):
    """The code and reason that the room closes a connection with."""
    try:
        while True:
            socket.recv(PATIENCE)
    except ConnectionClosed as closed:
        return closed.rcvd.code, closed.rcvd.reason


def test_a_malformed_message_is_refused_and_changes_nothing(room):
    north, south = room.visitors(2)
    seated("big2", north, south)
    before = north.ask("deal")
    for text, reason in MALFORMED:
        with refused(reason):
            north.say(text)
    assert north.look() == before
    play_out(north, south)


def test_nothing_is_done_before_hello(serve):
    socket = serve().connect()
    socket.send('{"type": "open", "game": "big2"}')
    assert "say hello first" in socket.recv(PATIENCE)


def test_a_connection_that_never_says_hello_is_closed(serve):
    assert closing(serve(greeting=0.05).connect()) == (1008, "say hello first")


@pytest.mark.parametrize("name", ["", "  ", "\u200d", "x" * 25, "a\x00b", "a\u202eb"])
def test_a_name_is_short_and_printable(room, name):
    with refused("1 to 24 printable"):
        room.visit(name)


def test_a_name_stays_text_in_the_database(room):
    for name in ("'); DROP TABLE games;--", "东家 🂡", "👩\u200d🔬"):
        assert room.visit(token=room.visit(name).token).screen["you"]["name"] == name


def test_a_huge_message_closes_its_own_connection_only(room):
    north, south = room.visitors(2)
    # Its first bytes state its length, which is all that the room waits for.
    south.socket.socket.sendall(Frame(Opcode.TEXT, b" " * 65_537).serialize(mask=True)[:100])
    assert closing(south.socket)[0] == 1009
    north.ask("open", game="big2")


def test_too_many_messages_are_refused_and_then_end_the_connection(serve):
    room = serve(burst=5, rate=1e-6)
    north, south = room.visitors(2)
    for _ in range(3):
        north.ask("go", table=None)
    for _ in range(4):
        with refused("too many messages"):
            north.ask("go", table=None)
    with pytest.raises(ConnectionClosed, match="too many messages"):
        [north.socket.send("{}") or north.hear() for _ in range(5)]
    south.ask("open", game="big2")


def test_a_client_that_reads_nothing_is_disconnected_and_not_waited_for():
    async def flood():
        connection = client.Client(Settings(backlog=3))
        for _ in range(4):
            assert not connection.close_reason.done()
            connection.send({})
        return connection.close_reason.result()

    assert "unread" in asyncio.run(flood())


def test_a_table_plays_on_beside_an_observer_who_has_stopped_reading(room):
    north, south = room.visitors(2)
    number = seated("big2", north, south)
    north.ask("deal")
    observer = Client(room.connect(max_queue=1, close_timeout=0), "Observer")
    observer.ask("go", table=number)
    # Each of these sends everybody a screen, until the system's buffers and the backlog are full.
    assert any(north.ask("sit")["observers"] == 0 for _ in range(50_000))
    play_out(north, south)


def test_tables_connections_and_players_are_limited(serve):
    room = serve(tables=1, connections=3, players=2)
    north, south = room.visitors(2)
    north.ask("open", game="big2")
    with refused("limit of 1 tables"):
        south.ask("open", game="big2")
    with refused("limit of 2 players"):
        room.visit("East")
    assert closing(room.connect()) == (1013, "the room has reached its limit of 3 connections")
    south.socket.close()
    eventually(lambda: len(room.room.clients) == 2)
    room.visit(token=south.token)


def test_a_socket_opens_from_the_rooms_own_page_only(room):
    room.connect(origin=room.url)
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        with pytest.raises(InvalidStatus, match="403"):
            room.connect(origin=origin)


def test_the_room_listens_on_localhost_and_answers_to_its_own_names(serve):
    room = serve(allowed_hosts=["Cards.example"])
    assert room.url.startswith("http://127.0.0.1:")
    for host in ("localhost:8000", "[::1]:8000", "cards.example"):
        assert "<title>cardhall" in fetch(Request(room.url, headers={"Host": host}))
    for host in ("other.example", "localhost.other.example", "192.0.2.1", "[", ""):
        with pytest.raises(HTTPError, match="403"):
            fetch(Request(room.url, headers={"Host": host}))


@pytest.mark.parametrize("given", ["cards.example:8443", " https://Cards.example:8443/"])
def test_a_name_may_be_allowed_with_its_port(serve, given):
    room = serve(allowed_hosts=[given])
    for host in ("cards.example:8443", "cards.example"):  # a proxy may drop the port
        headers = {"Host": host, "Origin": "https://cards.example:8443"}
        assert "<title>cardhall" in fetch(Request(room.url, headers=headers))
    for wrong in ({"Host": "other.example:8443"}, {"Origin": "https://cards.example:9"}):
        with pytest.raises(HTTPError, match="403"):
            fetch(Request(room.url, headers=headers | wrong))


def test_the_pages_files_have_their_types_whatever_the_system_says(room, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    types = {"app.js": "text/javascript", "base.css": "text/css", "icon.svg": "image/svg+xml"}
    for path, expected in (types | {"": "text/html"}).items():
        with build_opener(ProxyHandler({})).open(f"{room.url}/{path}") as response:
            assert response.headers.get_content_type() == expected


def test_silence_ends_only_a_connection_that_asked_for_a_heartbeat(serve, monkeypatch):
    room = serve(silence=0.4)
    script = room.visit("South")
    seated("big2", script)
    with monkeypatch.context() as patch:
        patch.setattr(script.socket, "send_data", lambda: None)  # it thinks, and answers no ping
        for name in ("North", "East"):
            page = room.connect()
            page.send(json.dumps({"type": "hello", "name": name, "heartbeat": True}))
            assert closing(page) == (1008, "the connection went silent")
    assert not script.look()["seats"][0]["away"]
    assert {"type": "heartbeat"} not in script.heard


def test_any_message_answers_a_heartbeat():
    async def answer():
        connection = client.Client(Settings())
        for _ in range(5):
            for _ in range(3):
                connection.beat()
            connection.count_message()
        return connection.close_reason.done()

    assert not asyncio.run(answer())


@pytest.mark.parametrize(("host", "status"), [("192.0.2.1:8000", 200), ("other.example", 403)])
def test_a_room_on_the_network_answers_to_addresses_but_not_to_any_name(host, status):
    sent = []

    async def send(message):
        sent.append(message)

    async def app(scope, receive, send):
        await send({"status": 200})

    scope = {"type": "http", "headers": [(b"host", host.encode())]}
    asyncio.run(AllowedHosts(Settings(host="0.0.0.0")).guard(app)(scope, None, send))
    assert sent[0]["status"] == status
