"""Seats, deals and turns."""

import pytest

from tests.room import deals
from tests.room.clients import mover, own_turn, play, play_alone, play_out, refused, seated


def names(screen):
    return [seat and seat["name"] for seat in screen["seats"]]


def test_a_visitor_starts_as_an_observer_and_takes_an_empty_seat(room):
    north, south = room.visit("North"), room.visit("South")
    table = north.ask("open", game="big2", mode="3 seats")
    assert (table["seat"], table["observers"]) == (None, 1)
    north.ask("sit", seat=2)
    south.ask("go", table=table["number"])
    with refused("seat 3 is taken"):
        south.ask("sit", seat=2)
    assert names(south.ask("sit")) == ["South", None, "North"]
    assert names(north.ask("sit", seat=1)) == ["South", "North", None]


def test_no_two_at_a_table_have_names_that_read_the_same(room):
    people = [room.visit(name) for name in ("Lowest 4", "LOWEST 4", "Low\u200dest \uff14")]
    seated("big2", *people)
    table = people[0].ask("agent", seat=3, agent="lowest")
    assert names(table) == ["Lowest 4", "LOWEST 4 (2)", "Low\u200dest \uff14 (3)", "Lowest 4 (4)"]


def test_the_lobby_follows_the_tables(room):
    north, visitor = room.visit("North"), room.visit("Visitor")
    seated("big-small", north, mode="quick")
    lobby = visitor.until(lambda lobby: [names(t) for t in lobby["tables"]] == [["North", None]])
    assert (lobby["tables"][0]["mode"], lobby["yours"]) == ("quick", [])


def test_going_elsewhere_frees_a_seat_between_games_but_not_during_one(room):
    north, south = room.visitors(2)
    number = seated("big2", north, south)
    south.ask("go", table=None)
    assert names(north.look())[1] is None
    south.ask("go", table=number)
    south.ask("sit")
    south.ask("deal")
    assert south.ask("go", table=None)["yours"] == [number]


def test_a_deal_needs_two_seated_and_no_running_game(room):
    north, south = room.visitors(2)
    south.ask("go", table=seated("big2", north))
    with refused("two players"):
        north.ask("deal")
    south.ask("sit")
    assert south.ask("deal")["deal"]["public"]["cards_left"] == [13, 13]
    with refused("a game is running"):
        north.ask("deal")


def test_who_sits_during_a_game_plays_from_the_next_deal(room):
    north, south, late = room.visitors(3)
    late.ask("go", table=seated("big2", north, south))
    north.ask("deal")
    assert not late.ask("sit")["seats"][2]["dealt_in"]
    with refused("not in this game"):
        late.move("pass")
    play_out(north, south)
    assert late.ask("deal")["deal"]["places"] == [0, 1, 2]


def test_the_last_winner_leads_even_from_another_seat(room):
    players = room.visitors(3)
    seated("big2", *players)
    players[0].ask("deal")
    for _ in range(4):
        deal = play_out(*players)["deal"]
        name = deal["names"][deal["result"]["winner"]]
        winner = next(each for each in players if each.screen["you"]["name"] == name)
        winner.ask("sit")
        winner.ask("sit", seat=names(winner.screen).index(None))
        assert own_turn(winner.ask("deal"))


def test_nobody_can_act_for_another_seat(room, stack_deck):
    north, south, observer = room.visitors(3)
    observer.ask("go", table=seated("big2", north, south))
    stack_deck(deals.SWEEP)
    before = north.ask("deal")
    with refused("not your turn"):
        south.move("3D")
    with refused("not in this game"):
        observer.move("3D")
    with refused("seat: Extra inputs"):
        south.ask("move", move="3D", turn=before["turn"], seat=0)
    with refused("not your turn"):
        south.ask("hint")
    for kind, fields in ("deal", {}), ("agent", {"seat": 3, "agent": "random"}):
        with refused("only those seated"):
            observer.ask(kind, **fields)
    with refused("holds no agent"):
        south.ask("agent", seat=0, agent=None)
    assert north.look() == before


def test_an_illegal_move_is_explained(room, stack_deck):
    north, south = room.visitors(2)
    seated("big2", north, south)
    stack_deck(deals.SWEEP)
    before = north.ask("deal")
    for text, reason in ("pass", "lead"), ("3C", "3C"), ("3D 4C", "3D 4C"), ("1X", "cannot read"):
        with refused(reason):
            north.move(text)
    assert north.look() == before


def test_a_repeated_move_is_not_taken_for_the_next_turn(room, stack_deck):
    north, south = room.visitors(2)
    seated("big2", north, south)
    stack_deck(deals.SWEEP)
    north.ask("deal")
    north.move("3D")
    turn = south.look()["turn"]
    play([north, south], ["pass", "4C"])
    with refused("that turn is over"):
        south.ask("move", move="pass", turn=turn)


@pytest.mark.parametrize("record", deals.BIG_SMALL[:6])
def test_the_rounds_of_big_small_add_up_to_its_chips(room, stack_deck, record):
    players = room.visitors(2)
    seated("big-small", *players)
    stack_deck(record)
    players[0].ask("deal")
    play(players, record["moves"])
    deal, chips = players[0].look()["deal"], [10, 10]
    for each in deal["public"]["history"]:
        chips[each["contester"]] += each["gain"]
        chips[1 - each["contester"]] += each["won"]
    assert chips == deal["public"]["chips"] == record["expect"]["chips"]
    assert deal["result"]["winner"] == record["expect"]["winner"]
    assert [each.money for each in players] == [1000, 1000]


@pytest.mark.parametrize(("mode", "rounds"), [("full", 18), ("quick", 10)])
def test_big_small_has_a_full_and_a_quick_mode(room, mode, rounds):
    players = room.visitors(2)
    seated("big-small", *players, mode=mode)
    players[0].ask("deal")
    assert len(play_out(*players)["deal"]["public"]["history"]) == rounds


@pytest.mark.parametrize("game", ["big2", "big-small"])
def test_one_message_starts_a_game_against_champions_with_hints(room, game):
    north = room.visit("North")
    table = north.ask("open", game=game, champions=True, mode=north.games[game]["modes"][-1])
    assert table["running"]
    assert table["seats"][1]["agent"].startswith("champion")
    north.until(own_turn)
    north.ask("hint")
    north.move(north.until(lambda table: table["hint"])["hint"][0]["move"])
    assert north.screen["hint"] is None
    assert room.room.tables[table["number"]].table.deal.played_for == ()


def test_a_table_may_forbid_hints(room):
    players = room.visitors(2)
    seated("big2", *players, hints=False)
    players[0].ask("deal")
    with refused("no hints"):
        mover(*players).ask("hint")


def test_an_agent_keeps_its_seat_until_its_game_ends(room):
    north = room.visit("North")
    seated("big2", north)
    with refused("did you mean 'lowest'"):
        north.ask("agent", seat=1, agent="lowets")
    north.ask("agent", seat=1, agent="lowest")
    north.ask("deal")
    with refused("middle of a game"):
        north.ask("agent", seat=1, agent=None)
    play_alone(north)
    assert names(north.ask("agent", seat=1, agent=None)) == ["North", None, None, None]


def test_a_name_changes_only_away_from_a_seat(room):
    north = room.visit("North")
    seated("big2", north)
    with refused("leave your seat"):
        north.ask("rename", name="South")
    north.ask("stand")
    assert north.ask("rename", name="  South ")["you"]["name"] == "South"
