"""Carries out what a guest asks for, or raises the `InputError` that says why not."""

import logging

from cardhall.room import messages, news
from cardhall.room.croupier import Croupier
from cardhall.room.deal import Deal
from cardhall.room.guest import NO_PLAYER, Guest
from cardhall.room.houses import find_house
from cardhall.room.live import LiveTable
from cardhall.room.room import Room
from cardhall.room.roster import CHAMPION
from cardhall.room.table import Table
from cardhall.support.errors import InputError, one_of

_log = logging.getLogger(__name__)


def carry_out(room: Room, guest: Guest, message: messages.Message) -> None:
    if isinstance(message, messages.Hello) != (guest.player == NO_PLAYER):
        raise InputError("say hello first, and only once")
    match message:
        case messages.Hello():
            _greet(room, guest, message)
        case messages.Rename(name=name):
            _rename(room, guest, messages.read_name(name))
        case messages.Afresh():
            _start_afresh(room, guest)
        case messages.Go(table=number):
            _go(room, guest, number)
        case messages.Open():
            _open(room, guest, message)
        case _ if guest.table is None:
            raise InputError("go to a table first")
        case _:
            _at_table(room, guest, room.tables[guest.table], message)


def _at_table(room: Room, guest: Guest, live: LiveTable, message: messages.AtTable) -> None:
    table, player = live.table, guest.player
    match message:
        case messages.Sit(seat=seat):
            room.update(live, table.with_player(player, room.store.account(player).name, seat))
        case messages.Stand():
            room.update(live, table.without_player(player))
        case messages.Bet(bet=bet):
            room.update(live, table.with_bet(player, bet, room.purse))
        case messages.Move(move=text, turn=turn):
            deal = table.turn_of(player)
            if turn != table.turn:
                raise InputError("that turn is over")
            move = deal.view.parse_move(text)
            room.play(live, deal.after(move, hinted=bool(live.hint)))
        case messages.Hint():
            _ask_for_hint(room, guest, live)
        case _ if not table.may_arrange(player):
            raise InputError("only those seated at this table can do that")
        case messages.SeatAgent(seat=seat, agent=None):
            room.update(live, table.without_agent(seat))
        case messages.SeatAgent(seat=seat, agent=str(agent)):
            room.update(live, _with_agent(room, table, seat, agent))
        case messages.Deal():
            room.update(live, table.dealt(room.purse))


def _greet(room: Room, guest: Guest, hello: messages.Hello) -> None:
    token = hello.token or ""
    player = room.store.player_with(token)
    if player is None:
        player, token = room.store.add_player(messages.read_name(hello.name), room.settings.players)
    guest.player = player
    guest.send(news.welcome(token, room.roster))


def _rename(room: Room, guest: Guest, name: str) -> None:
    if seated := room.tables_of(guest.player):
        raise InputError(f"leave your seat at table {seated[0].table.number} first")
    room.store.rename(guest.player, name)
    room.show(guest)


def _start_afresh(room: Room, guest: Guest) -> None:
    money = room.store.account(guest.player).money
    if money >= news.BROKE_BELOW:
        raise InputError(f"only someone with less than {news.BROKE_BELOW} can start afresh")
    if room.purse(guest.player) != money:
        raise InputError("your game must be settled first")
    room.store.start_afresh(guest.player)
    room.show(guest)


def _go(room: Room, guest: Guest, number: int | None) -> None:
    if number is not None and number not in room.tables:
        raise InputError(f"table {number} is not open")
    target, player = None if number is None else room.tables[number], guest.player
    if guest.table is not None and guest.table != number:
        _walk_away(room, guest, room.tables[guest.table])
    room.enter(guest, target)
    if target and player in target.table.gone:
        room.update(target, target.table.with_player(player, room.store.account(player).name))


def _walk_away(room: Room, guest: Guest, live: LiveTable) -> None:
    """A seat is freed at once, unless its game is running or another tab is still at it."""
    table, player = live.table, guest.player
    stays = any(other.player == player for other in live.guests - {guest})
    room.leave(guest)
    if player in table.people and not stays and not table.is_playing(player):
        room.update(live, table.without_player(player))


def _open(room: Room, guest: Guest, asked: messages.Open) -> None:
    house = find_house(asked.game)
    mode = asked.mode or next(iter(house.modes))
    one_of("the mode", mode, house.modes)
    table = Table(0, house, mode, asked.hints, (None,) * house.modes[mode].seats)
    if asked.champions:
        table = _against_champions(room, guest.player, table)
    live = room.add_table(table)
    room.start(Croupier(room, live).run())
    _go(room, guest, live.table.number)


def _against_champions(room: Room, player: int, table: Table) -> Table:
    table = table.with_player(player, room.store.account(player).name)
    for seat in range(1, len(table.seats)):
        table = _with_agent(room, table, seat, CHAMPION)
    if 0 not in table.dealt_in(room.purse):
        raise InputError("your money does not cover the worst loss at that table")
    return table.dealt(room.purse)


def _with_agent(room: Room, table: Table, seat: int, name: str) -> Table:
    agent = room.roster.exact_name(table.house, name)
    return table.with_agent(seat, agent, room.roster.offers(table.house)[agent].title)


def _ask_for_hint(room: Room, guest: Guest, live: LiveTable) -> None:
    if not live.table.hints:
        raise InputError("this table allows no hints")
    deal = live.table.turn_of(guest.player)
    if live.hint is None:  # a turn costs one hint at most, however often it is asked for
        live.hint = []
        room.start(_fetch_hint(room, guest, live, deal))
    room.announce(live)


async def _fetch_hint(room: Room, guest: Guest, live: LiveTable, deal: Deal) -> None:
    try:
        hint = await room.roster.advise(deal)
    except Exception as error:
        _log.warning("the champion gave no hint: %r", error)
        guest.send({"type": "notice", "text": "the champion has no hint just now"})
        hint = None
    if live.table.deal is deal:
        live.hint = hint
        room.announce(live)
