from collections import Counter

import pytest

from cardhall.envs.records import restore
from cardhall.room.games import GAMES
from tests.room import deals
from tests.room.clients import come_back, is_over, play, raise_bet, refused, seated, sweep


def test_a_settlement_pays_the_payoffs_times_the_bet(room, stack_deck):
    players = room.visitors(4)
    seated("big2", *players)
    raise_bet(players, 3)
    stack_deck(deals.ASSISTED)
    players[0].ask("deal")
    play(players, deals.ASSISTED["moves"])
    assert [each.money - 1000 for each in players] == [39, -165, 75, 51]


def test_the_debts_show_the_doubling_and_whom_the_assistant_pays_for():
    result = GAMES["big2"].result(restore(deals.ASSISTED), 2)
    assert result["assistant"] == 1
    assert [tuple(debt.values())[:6] for debt in result["debts"]] == [
        # debtor, payee, cards, doubled, amount, payer
        (0, 2, 3, False, 6, 1),
        (1, 2, 10, True, 40, 1),
        (3, 2, 2, False, 4, 1),
        (0, 3, 1, False, 2, 0),
        (1, 3, 8, True, 32, 1),
        (1, 0, 7, True, 28, 1),
    ]


def test_the_debts_of_every_stored_game_add_up_to_its_payoffs():
    waived = 0
    for record in deals.BIG2:
        net = Counter()
        for debt in GAMES["big2"].result(restore(record), record["bet"])["debts"]:
            waived += debt["payer"] is None
            if debt["payer"] is not None:
                net[debt["payer"]] -= debt["amount"]
                net[debt["payee"]] += debt["amount"]
        assert [net[seat] for seat in range(len(record["hands"]))] == record["expect"]["payoffs"]
    assert waived


def test_seat_1_sets_the_bet_between_games_up_to_its_money_over_78(room):
    north, south = room.visitors(2)
    seated("big2", north, south)
    with refused("only the player in seat 1"):
        south.ask("bet", bet=2)
    for bet in (0, 13):
        with refused("from 1 to 12"):
            north.ask("bet", bet=bet)
    north.ask("bet", bet=12)
    assert south.ask("deal")["deal"]["bet"] == 12
    with refused("during a game"):
        north.ask("bet", bet=1)


def test_the_bet_leaves_with_whoever_set_it(room):
    north = room.visit("North")
    seated("big2", north)
    north.ask("bet", bet=5)
    north.ask("stand")
    assert north.ask("sit")["bet"] == 1


def test_a_loss_lowers_the_bet_to_the_new_limit(room, stack_deck):
    north, south = room.visitors(2)
    seated("big2", north, south)
    raise_bet([north, south], 12)
    stack_deck(deals.SWEEP | {"hands": deals.SWEEP["hands"][::-1], "leader": 1})
    north.ask("deal")
    play([north, south], deals.SWEEP["moves"])
    assert (north.money, north.screen["bet"]) == (688, 8)


def test_who_cannot_cover_the_worst_loss_sits_the_deal_out(room, stack_deck):
    north, south, east = room.visitors(3)
    east.ask("go", table=seated("big2", north, south))
    sweep(stack_deck, north, south, 12)
    east.ask("sit")
    raise_bet([north, south, east], 14)  # the worst loss of three is 728, and South has 688
    assert north.ask("deal")["deal"]["places"] == [0, 2]


def test_nobody_is_dealt_in_above_the_bet_that_they_accepted(serve):
    room = serve()
    north, south, east = room.visitors(3)
    number = seated("big2", north, south)
    raise_bet([north, south], 3)
    north.ask("bet", bet=12)
    east.ask("go", table=number)
    east.ask("sit", bet=3)  # its screen is out of date
    east.ask("accept", bet=11)
    with refused("raised to 12"):
        south.ask("deal", bet=3)
    room.stop()
    room = serve()
    north, south, east = come_back(room, [north, south, east], number)
    assert [seat["accepted"] for seat in north.look()["seats"][:3]] == [12, 3, 11]
    with refused("Player 2 sits out: has not accepted a bet of 12; Player 3 sits out"):
        north.ask("deal")
    east.ask("accept", bet=12)
    assert north.ask("deal")["deal"]["places"] == [0, 2]


@pytest.mark.parametrize("change", ["lowered", "stood up", "accepted ahead"])
def test_an_earlier_acceptance_does_not_cover_a_later_raise(room, change):
    north, south = room.visitors(2)
    seated("big2", north, south)
    if change == "accepted ahead":
        south.ask("accept", bet=12)
    else:
        raise_bet([north, south], 12)
    if change == "lowered":
        north.ask("bet", bet=1)
    if change == "stood up":
        south.ask("stand")
        south.ask("sit", bet=1)
    north.ask("bet", bet=12)
    with refused("has not accepted"):
        north.ask("deal")


def test_who_is_away_is_not_dealt_in(room, stack_deck):
    north, south = room.visitors(2)
    seated("big2", north, south)
    sweep(stack_deck, north, south, 1)
    south.socket.close()
    north.until(lambda table: table["seats"][1]["away"])
    with refused("Player 2 sits out: away"):
        north.ask("deal")


def test_a_bet_that_a_stake_elsewhere_lowered_stays_down(room, stack_deck):
    north, south = room.visitors(2)
    other_tab = room.visit(token=north.token)
    seated("big2", other_tab)
    other_tab.ask("bet", bet=12)
    seated("big2", north, south)
    sweep(stack_deck, north, south, 12)
    assert (other_tab.money, other_tab.screen["bet"]) == (1312, 8)


def test_a_bet_falls_after_a_game_during_which_seat_1_lost_elsewhere(serve, stack_deck):
    room = serve()
    north, south, east, west = room.visitors(4)
    number = seated("big2", north, south, east)
    raise_bet([north, south, east], 12)
    north.ask("go", table=number, away=True)
    stack_deck(deals.SWEEP)
    south.ask("deal")
    other_tab = room.visit(token=north.token)
    seated("big2", west, other_tab)
    sweep(stack_deck, west, other_tab, 12)
    play([south, east], deals.SWEEP["moves"][:-1])
    east.ask("stand")
    south.ask("stand")
    north.until(is_over)
    assert north.ask("go", table=number)["seats"][0]["accepted"] == 8


def test_money_at_stake_at_one_table_cannot_be_bet_at_another(room):
    north, south = room.visitors(2)
    seated("big2", north, south)
    raise_bet([north, south], 12)
    north.ask("deal")
    seated("big2", north)
    assert north.screen["bet_limit"] == (1000 - 26 * 12) // 78


@pytest.mark.parametrize("restart", [False, True])
def test_only_someone_broke_can_start_afresh(serve, stack_deck, restart):
    room = serve()
    north, south = room.visitors(2)
    seated("big2", north, south)
    for bet in (12, 16, 10):
        with refused("less than 78"):
            south.ask("afresh")
        sweep(stack_deck, north, south, bet)
    with refused(r"Player 2 sits out: needs \$260"):
        north.ask("deal")
    if restart:
        room.stop()
        south = serve().visit(token=south.token)
    assert south.look()["you"] == {"name": "Player 2", "money": 12, "broke": True}
    with refused("does not cover"):
        south.ask("open", game="big2", champions=True)
    assert south.ask("afresh")["you"]["money"] == 1000
