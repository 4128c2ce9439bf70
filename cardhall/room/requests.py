"""Carries out what a client asks for, or raises the `InputError` that says why not."""

import logging

from cardhall.room import messages, screens
from cardhall.room.agent_pool import CHAMPION
from cardhall.room.client import NO_PLAYER, Client
from cardhall.room.deal import Deal
from cardhall.room.games import find_game
from cardhall.room.live import LiveTable
from cardhall.room.room import Room
from cardhall.room.runner import TableRunner
from cardhall.room.table import CardTable
from cardhall.support.errors import InputError, one_of

_log = logging.getLogger(__name__)


def carry_out(room: Room, client: Client, message: messages.Message) -> None:
    if isinstance(message, messages.Hello) != (client.player == NO_PLAYER):
        raise InputError("say hello first, and only once")
    match message:
        case messages.Hello():
            _greet(room, client, message)
        case messages.Ping():
            pass
        case messages.Rename(name=name):
            _rename(room, client, messages.read_name(name))
        case messages.Afresh():
            _start_afresh(room, client)
        case messages.Go(table=number):
            _go(room, client, number)
        case messages.Open():
            _open(room, client, message)
        case _ if client.table is None:
            raise InputError("go to a table first")
        case _:
            _at_table(room, client, room.tables[client.table], message)


def _at_table(room: Room, client: Client, live: LiveTable, message: messages.AtTable) -> None:
    table = live.table
    player = client.player
    match message:
        case messages.Sit(seat=seat):
            room.update(live, table.with_player(player, room.store.account(player).name, seat))
        case messages.Stand():
            room.update(live, table.without_player(player))
        case messages.Bet(bet=bet):
            room.update(live, table.with_bet(player, bet, room.free_money))
        case messages.Move(move=text, turn=turn):
            deal = table.turn_of(player)
            if turn != table.turn:
                raise InputError("that turn is over")
            move = deal.view.parse_move(text)
            room.play(live, deal.after(move, hinted=bool(live.hint)))
        case messages.Hint():
            _ask_for_hint(room, client, live)
        case _ if not table.may_arrange(player):
            raise InputError("only those seated at this table can do that")
        case messages.SeatAgent(seat=seat, agent=None):
            room.update(live, table.without_agent(seat))
        case messages.SeatAgent(seat=seat, agent=str(agent)):
            room.update(live, _with_agent(room, table, seat, agent))
            room.start(room.check_agent(table.game, agent))
        case messages.StartGame():
            sitting_out = room.sitting_out(table, live.bets_on_leaving())
            room.update(live, table.dealt(room.free_money, sitting_out))


def _greet(room: Room, client: Client, hello: messages.Hello) -> None:
    token = hello.token or ""
    player = room.store.player_with(token)
    if player is None:
        player, token = room.store.add_player(messages.read_name(hello.name), room.settings.players)
    client.player = player
    client.wants_heartbeat = hello.heartbeat
    client.send(screens.welcome(token, room.agent_pool, room.settings))


def _rename(room: Room, client: Client, name: str) -> None:
    if seated := room.tables_of(client.player):
        raise InputError(f"leave your seat at table {seated[0].table.number} first")
    room.store.rename(client.player, name)
    room.show(client)


def _start_afresh(room: Room, client: Client) -> None:
    money = room.store.account(client.player).money
    if money >= screens.BROKE_BELOW:
        raise InputError(f"only someone with less than {screens.BROKE_BELOW} can start afresh")
    if room.free_money(client.player) != money:
        raise InputError("your game must be settled first")
    room.store.start_afresh(client.player)
    room.show(client)


def _go(room: Room, client: Client, number: int | None) -> None:
    if number is not None and number not in room.tables:
        raise InputError(f"table {number} is not open")
    target = None if number is None else room.tables[number]
    player = client.player
    if client.table is not None and client.table != number:
        _leave_table(room, client, room.tables[client.table])
    room.enter(client, target)
    if target and player in target.unseated_while_away:
        _come_back(room, client, target)


def _come_back(room: Room, client: Client, live: LiveTable) -> None:
    player = client.player
    if player in live.table.gone:
        room.update(live, live.table.with_player(player, room.store.account(player).name))
    else:
        client.notify("you were away for too long, so your seat was freed")
    live.unseated_while_away.remove(player)


def _leave_table(room: Room, client: Client, live: LiveTable) -> None:
    """A seat is freed at once, unless its game is running or another tab is still at it."""
    table = live.table
    player = client.player
    stays = any(other.player == player for other in live.clients - {client})
    room.leave(client)
    if player in table.people and not stays and not table.is_playing(player):
        room.update(live, table.without_player(player))


def _open(room: Room, client: Client, asked: messages.Open) -> None:
    game = find_game(asked.game)
    mode = asked.mode or next(iter(game.modes))
    one_of("the mode", mode, game.modes)
    table = CardTable(0, game, mode, asked.hints, (None,) * game.modes[mode].seats)
    if asked.champions:
        table = _against_champions(room, client.player, table)
    live = room.add_table(table)
    room.start(TableRunner(room, live).run())
    _go(room, client, live.table.number)


def _against_champions(room: Room, player: int, table: CardTable) -> CardTable:
    table = table.with_player(player, room.store.account(player).name)
    for seat in range(1, len(table.seats)):
        table = _with_agent(room, table, seat, CHAMPION)
    if room.sitting_out(table, away={}):
        raise InputError("your money does not cover the worst loss at that table")
    return table.dealt(room.free_money, sitting_out={})


def _with_agent(room: Room, table: CardTable, seat: int, name: str) -> CardTable:
    agent = room.agent_pool.exact_name(table.game, name)
    return table.with_agent(seat, agent, room.agent_pool.offers(table.game)[agent].title)


def _ask_for_hint(room: Room, client: Client, live: LiveTable) -> None:
    if not live.table.hints:
        raise InputError("this table allows no hints")
    deal = live.table.turn_of(client.player)
    if live.hint is None:  # a turn costs one hint at most, however often it is asked for
        live.hint = []
        room.start(_fetch_hint(room, client, live, deal))
    room.announce(live)


async def _fetch_hint(room: Room, client: Client, live: LiveTable, deal: Deal) -> None:
    try:
        hint = await room.agent_pool.advise(deal)
    except Exception as error:
        _log.warning("the champion gave no hint: %r", error)
        client.notify("the champion has no hint just now")
        hint = None
    if live.table.deal is deal:
        live.hint = hint
        room.announce(live)
