"""What the room does by itself, so that a table never hangs."""

import json
import os
import shutil
import sys

import pytest

from cardhall import InputError
from cardhall.room.agent_pool import AgentPool
from cardhall.room.games import GAMES
from cardhall.room.games.big_small import BigSmall
from cardhall.room.settings import Settings
from tests.games import ROOT
from tests.room import deals
from tests.room.clients import (
    come_back,
    eventually,
    fetch,
    is_over,
    own_turn,
    play_alone,
    play_out,
    refused,
    seated,
    simple_move,
)

AGENTS = """
import os, pathlib, time

def stuck(turn):
    pathlib.Path(__file__).with_name("thinking").touch()
    time.sleep(600)

def noisy(turn):
    os.write(1, b"written by C code")
    return turn.legal[0]

def crashing(turn):
    os._exit(7)

def broken(turn):
    raise SystemExit("no idea\\x1b[2J")
"""
# It loads in the room's process alone.
FLAKY = f"""
import os
assert os.getpid() == {os.getpid()}
def agent(turn): ...
"""


def played_for(room, game=1):
    return json.loads(fetch(f"{room.url}/games/{game}.jsonl"))["played_for"]


def own_agent(tmp_path, name):
    (tmp_path / "mine.py").write_text(AGENTS)
    return f"{tmp_path / 'mine.py'}:{name}"


def agents_playing(client, game, agent):
    client.ask("open", game=game)
    for seat in (0, 1):
        client.ask("agent", seat=seat, agent=agent)
    return client.ask("deal")


def test_a_dropped_connection_gets_its_seat_and_cards_back(room):
    north, south = room.visitors(2)
    number = seated("big2", north, south)
    before = south.ask("deal")
    south.socket.close()
    north.until(lambda table: table["seats"][1]["away"])
    south = room.visit(token=south.token)
    assert south.ask("go", table=number) | {"clock": None} == before | {"clock": None}
    play_out(north, south)
    assert played_for(room) == []


def test_a_wrong_token_gets_nobodys_seat(room):
    north = room.visit("North")
    number = seated("big2", north)
    assert room.visit("North", north.token[::-1]).ask("go", table=number)["seat"] is None


@pytest.mark.parametrize("game", ["big2", "big-small"])
def test_who_has_left_is_played_for_and_then_loses_the_seat(serve, game):
    room = serve(grace=0.1)
    north, south = room.visitors(2)
    seated(game, north, south)
    north.ask("deal")
    south.socket.close()
    assert play_alone(north)["seats"][1] is None
    assert played_for(room)
    assert north.money + room.visit(token=south.token).money == 2000


def test_who_comes_back_after_the_grace_time_plays_on(serve, stack_deck):
    room = serve(grace=0.1)
    north, south = room.visitors(2)
    number = seated("big2", north, south)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    south.socket.close()
    north.until(lambda table: table["seats"][1]["gone"])
    south = room.visit(token=south.token)
    south.ask("go", table=number)
    play_out(north, south)
    assert played_for(room) == []


def test_who_stands_up_is_played_for_until_they_sit_again(serve, stack_deck):
    room = serve(pace=3600)
    north, south = room.visitors(2)
    seated("big2", north, south)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    assert north.ask("stand")["seats"][0]["gone"]
    with refused("take your seat back"):
        north.move("3D")
    north.ask("sit")
    north.move("3D")


def test_who_keeps_other_people_waiting_counts_as_having_left(serve):
    north, south = serve(patience=0.1).visitors(2)
    seated("big2", north, south)
    north.ask("deal")
    north.until(lambda table: any(seat and seat["gone"] for seat in table["seats"]))
    assert ["timed out"] in [seat["missed_moves"] for seat in north.screen["seats"][:2]]


def test_the_clock_of_big2_runs_only_while_another_person_waits(serve, stack_deck):
    north, south = serve(pace=3600).visitors(2)
    south.ask("go", table=seated("big2", north))
    north.ask("agent", seat=1, agent="lowest")
    stack_deck(deals.SWEEP)
    assert north.ask("deal")["clock"] is None
    started = south.ask("sit")["clock"]
    assert north.ask("stand")["clock"] is None
    assert north.ask("sit")["clock"] < started  # standing up wins no time
    assert south.ask("stand")["clock"] is None


def test_who_lost_their_seat_while_away_is_told(serve):
    room = serve(grace=0.1)
    north, south = room.visitors(2)
    number = seated("big2", north, south)
    south.socket.close()
    north.until(lambda table: table["seats"][1] is None)
    south = room.visit(token=south.token)
    south.ask("go", table=number)
    assert "seat was freed" in south.heard[-2]["text"]


def test_an_empty_table_closes(serve):
    room = serve(grace=0.1)
    north, visitor = room.visitors(2)
    number = seated("big2", north)
    north.socket.close()
    eventually(lambda: not room.room.tables)
    with refused("is not open"):
        visitor.ask("go", table=number)


def test_a_timeout_plays_the_lowest_card_or_stakes_0_on_small(room, monkeypatch, stack_deck):
    assert BigSmall.clock == 30
    monkeypatch.setattr(GAMES["big-small"], "clock", 0.01)
    north, south = room.visitors(2)
    seated("big-small", north, south, mode="quick")
    north.ask("deal")
    rounds = north.until(is_over)["deal"]["public"]["history"]
    assert [each["card"] for each in rounds] == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    assert {(each["side"], each["stake"]) for each in rounds} == {("small", 0)}
    assert played_for(room) == list(range(20))


def test_the_clock_runs_for_people_only(serve, stack_deck):
    north = serve(pace=3600).visit("North")
    seated("big-small", north)
    north.ask("agent", seat=1, agent="random")
    stack_deck(deals.DUEL)
    assert north.ask("deal")["clock"] > 0
    assert north.move("3")["clock"] is None


def test_a_run_folder_is_offered_in_its_own_game_and_plays(serve):
    room = serve(agents=[str(ROOT / "tests/formats/big-small-run-1")])
    north = room.visit("North")
    assert "big-small-run-1" not in north.games["big2"]["agents"]
    assert str(ROOT) not in json.dumps(north.heard)
    agents_playing(north, "big-small", "big-small-run-1")
    north.until(is_over)
    assert played_for(room) == []


def test_run_folders_of_one_name_are_told_apart_and_no_name_is_more_than_text(tmp_path):
    places = ["old/best", "new/best", "runs/champion", "runs/a\x1b[2Jb", "runs/a\n[2Jb", "old/best"]
    for place in places[:-1]:
        shutil.copytree(ROOT / "tests/formats/big-small-run-1", tmp_path / place)
    pool = AgentPool(Settings(agents=[str(tmp_path / place) for place in places]))
    own = [name for name, offer in pool.offers(GAMES["big-small"]).items() if offer.own]
    assert own == ["old/best", "new/best", "runs/champion", "a?[2Jb", "a?[2Jb (2)"]


def test_an_agent_that_no_longer_loads_sits_out_until_it_does(serve, tmp_path, caplog):
    (tmp_path / "flaky.py").write_text(FLAKY)
    north = serve(agents=[f"{tmp_path / 'flaky.py'}:agent"]).visit("North")
    seated("big2", north)
    north.ask("agent", seat=1, agent="flaky.py:agent")
    north.until(lambda table: table["seats"][1]["sits_out"] == "failed to load")
    assert "flaky.py:agent failed to load" in caplog.text
    with refused("failed to load"):
        north.ask("deal")
    (tmp_path / "flaky.py").write_text("def agent(turn): ...")
    north.ask("agent", seat=2, agent="flaky.py:agent")
    north.until(lambda table: table["seats"][1]["dealt_in"])


VERSIONED = """
import pathlib, helper
STAKE = int(pathlib.Path(__file__).with_name("stake.txt").read_text())

def agent(turn):
    bet = f"{helper.SIDE} {STAKE}"
    return bet if bet in turn.legal else turn.legal[-1]
"""


def test_a_changed_agent_finishes_its_games_as_it_was_and_starts_new_ones_as_it_is(
    serve, tmp_path, stack_deck
):
    def start_game(room):
        client = room.visit("North")
        seated("big-small", client)
        client.ask("agent", seat=1, agent="mine.py:agent")
        stack_deck(deals.DUEL)
        client.ask("deal")
        return client

    def next_bet(client):
        if client.look()["deal"]["public"]["card_is_down"]:
            client.move("big 0")
        client.move(simple_move(client.screen))
        deal = client.until(own_turn)["deal"]
        return "{side} {stake}".format(**deal["public"]["history"][-1])

    for name, text in {"mine.py": VERSIONED, "helper.py": "SIDE = 'big'", "stake.txt": "1"}.items():
        (tmp_path / name).write_text(text)
    room = serve(agents=[f"{tmp_path / 'mine.py'}:agent"])
    first = start_game(room)
    assert next_bet(first) == "big 1"
    (tmp_path / "stake.txt").write_text("2")
    second = start_game(room)
    assert next_bet(second) == "big 2"
    (tmp_path / "helper.py").write_text("SIDE = 'small'")
    third = start_game(room)
    assert [next_bet(each) for each in (third, second, first)] == ["small 2", "big 2", "big 1"]

    room.stop()
    room = serve(agents=[f"{tmp_path / 'mine.py'}:agent"])
    first, third = (come_back(room, [each], each.screen["number"])[0] for each in (first, third))
    assert [next_bet(each) for each in (third, first)] == ["small 2", "small 0"]
    assert first.screen["seats"][1]["missed_moves"][0] == "changed on disk"


PROGRAM = """
import json, sys
for line in sys.stdin:
    print("{reply}" or json.loads(line)["legal"][-1], flush=True)
"""


def test_a_program_plays_as_it_is_on_disk_and_its_fallbacks_moves_are_marked(
    serve, tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))  # for its log
    bot = tmp_path / "bot.py"
    bot.write_text(PROGRAM.format(reply=""))
    room = serve(agents=[f"run:{sys.executable} {bot} --key=secret"])
    north = room.visit("North")
    agents_playing(north, "big-small", "bot.py")
    north.until(is_over)
    assert played_for(room) == []
    assert "secret" not in json.dumps(north.heard)
    bot.write_text(PROGRAM.format(reply="hello"))
    north.ask("deal")
    assert north.until(is_over)["seats"][0]["missed_moves"][0] == "gave no legal move"
    assert played_for(room, 2)[:2] == [0, 1]


def test_an_agent_that_loads_for_no_game_is_refused_at_the_start(serve, tmp_path):
    with pytest.raises(InputError, match="is no run folder"):
        serve(agents=[str(tmp_path)])


def test_a_client_cannot_name_code_for_the_room_to_load(room, tmp_path):
    north = room.visit("North")
    seated("big2", north)
    with refused("unknown agent"):
        north.ask("agent", seat=1, agent=own_agent(tmp_path, "broken"))


def test_a_stuck_agent_holds_up_no_other_table(serve, tmp_path):
    room = serve(agents=[own_agent(tmp_path, "stuck")])
    *watchers, north = room.visitors(5)
    turns = [agents_playing(each, "big2", "mine.py:stuck")["turn"] for each in watchers]
    eventually((tmp_path / "thinking").exists)
    agents_playing(north, "big-small", "random")
    north.until(is_over)
    assert [each.look()["turn"] for each in watchers] == turns


def test_an_agent_whose_c_code_prints_makes_its_own_moves(serve, tmp_path, capfd):
    room = serve(agents=[own_agent(tmp_path, "noisy")])
    north = room.visit("North")
    agents_playing(north, "big-small", "mine.py:noisy")
    north.until(is_over)
    assert played_for(room) == []
    printed = capfd.readouterr()
    assert printed.out == ""
    assert "written by C code" in printed.err


@pytest.mark.parametrize(
    ("name", "thinking", "shown", "cause"),
    [
        ("stuck", 0.2, "timed out", "Timeout"),
        ("broken", 3600, "failed to move", "no idea?[2J"),
        ("crashing", 3600, "failed to move", "code 7"),
    ],
)
def test_the_room_moves_for_an_agent_that_fails(
    serve, tmp_path, caplog, name, thinking, shown, cause
):
    room = serve(agents=[own_agent(tmp_path, name)], thinking=thinking)
    north = room.visit("North")
    dealt = agents_playing(north, "big2", f"mine.py:{name}")
    north.until(lambda table: table["turn"] > dealt["turn"])
    assert room.room.tables[dealt["number"]].table.deal.played_for[0] == 0
    assert cause in caplog.text
    assert north.screen["seats"][dealt["deal"]["mover"]]["missed_moves"][0] == shown
