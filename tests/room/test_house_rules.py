"""Tables under a preset."""

import json

import pytest

from cardhall.envs.big2 import Rules
from cardhall.envs.big2.switches import PRESETS
from cardhall.envs.records import restore
from cardhall.room.games import GAMES
from tests.room import deals
from tests.room.clients import come_back, fetch, play, play_out, refused, seated


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_table_keeps_a_score_sheet_and_moves_no_money(serve, preset):
    room = serve()
    players = room.visitors(2)
    number = seated("big2", *players, preset=preset)
    with refused("does not play for money"):
        players[0].ask("bet", bet=2)
    totals = [0, 0]
    for _ in range(2):
        players[0].ask("deal")
        payoffs = play_out(*players)["deal"]["result"]["payoffs"]
        totals = [total + payoff for total, payoff in zip(totals, payoffs, strict=True)]
    assert restore(json.loads(fetch(f"{room.url}/games/2.jsonl"))).rules == Rules(2, preset=preset)
    players[1].ask("stand")
    players[1].ask("rename", name="South")
    players[1].ask("sit", seat=3)
    room.stop()
    players = come_back(serve(), players, number)
    table = players[0].look()
    assert [(each["games"], each["points"]) for each in table["scores"]] == [(2, n) for n in totals]
    assert [table["seats"][seat]["points"] for seat in (0, 3)] == totals
    assert [each.money for each in players] == [1000, 1000]


def test_a_loss_above_anybodys_money_is_only_written_down(room, stack_deck):
    players = room.visitors(2)
    seated("big2", *players, preset="taiwan")
    stack_deck(deals.TAIWAN)
    players[0].ask("deal")
    play(players, deals.TAIWAN["moves"])
    table = players[1].look()
    assert (table["seats"][1]["points"], table["you"]["money"]) == (-3328, 1000)
    assert "2C 2H 2S" in table["deal"]["result"]["debts"][0]["why_doubled"]


@pytest.mark.parametrize(
    ("move", "reason"),
    [
        ("5D 5C 5H", "this table's rules have no such triple"),
        ("3C 4C 5C 7C 9C", "this table's rules have no such flush"),
        ("3C 4C", "3C 4C is no pair"),
        ("3C 4C 5C", "play 1, 2 or 5 cards"),
        ("3C 4C 5C 5D 9C", "is no straight, full house, quadro or straight flush"),
        ("9C", "must contain 3C"),
    ],
)
def test_a_refusal_says_what_these_rules_ask(stack_deck, room, move, reason):
    players = room.visitors(2)
    seated("big2", *players, preset="taiwan")
    stack_deck(deals.TAIWAN)
    players[0].ask("deal")
    with refused(reason):
        players[0].move(move)


def test_only_a_games_own_presets_open(room):
    north = room.visit("North")
    with refused("the preset must be"):
        north.ask("open", game="big2", preset="macau")
    with refused("no house rules"):
        north.ask("open", game="big-small", preset="taiwan")


def test_every_switch_of_a_preset_shows_in_its_list_of_rules(monkeypatch):
    game = GAMES["big2"]
    for switches in list(PRESETS.values()):
        for name, value in switches.items():
            monkeypatch.setitem(PRESETS, "patwa", {name: value})
            assert game.rules("patwa") != game.rules(None), name
