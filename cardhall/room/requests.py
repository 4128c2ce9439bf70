"""Carries out what a client asks for, or raises the `InputError` that says why not."""

import logging
from dataclasses import replace

from cardhall.room import messages, screens
from cardhall.room.agent_pool import CHAMPION
from cardhall.room.client import NO_PLAYER, Client
from cardhall.room.deal import Deal
from cardhall.room.games import find_game
from cardhall.room.live import LiveTable
from cardhall.room.room import Room
from cardhall.room.runner import TableRunner
from cardhall.room.saved import read_deal
from cardhall.room.table import CardTable
from cardhall.support.errors import InputError, one_of, whole_number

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
        case messages.Go(table=number, away=away):
            _go(room, client, number, away)
        case messages.Open():
            _open(room, client, message)
        case messages.Retry():
            _retry(room, client, message)
        case _ if client.table is None:
            raise InputError("go to a table first")
        case _:
            _at_table(room, client, room.tables[client.table], message)


def _at_table(room: Room, client: Client, live: LiveTable, message: messages.AtTable) -> None:
    table = live.table
    player = client.player
    match message:
        case messages.Sit(seat=seat, bet=bet):
            seated = table.with_player(player, room.store.account(player).name, seat)
            room.update(live, seated.accepting(player, bet))
        case messages.Stand():
            room.update(live, table.without_player(player))
        case messages.Bet(bet=bet):
            room.update(live, table.with_bet(player, bet, room.purse))
        case messages.Accept(bet=bet):
            if table.seat_of(player) is None:
                raise InputError("take a seat first")
            room.update(live, table.accepting(player, bet))
        case messages.Move(move=text, turn=turn):
            deal = table.turn_of(player)
            if turn != table.turn:
                raise InputError("that turn is over")
            move = deal.game.read_move(deal.view, text)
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
        case messages.StartGame(bet=bet):
            _deal(room, live, player, bet)


def _deal(room: Room, live: LiveTable, player: int, shown: int | None) -> None:
    table = live.table.accepting(player, shown)
    if player in table.people and table.accepted_by(player) < (bet := table.bet(room.purse)):
        raise InputError(f"the bet has been raised to {bet:,}")
    room.update(live, table.dealt(room.purse, room.sitting_out(table, live.is_away)))
    room.show_money(table.people, but_at=live)


def _greet(room: Room, client: Client, hello: messages.Hello) -> None:
    for token in [hello.token or "", *hello.tokens]:
        if (player := room.store.player_with(token)) is not None:
            break
    else:
        player, token = room.store.add_player(messages.read_name(hello.name), room.settings.players)
    client.player = player
    client.wants_heartbeat = hello.heartbeat
    client.send(screens.welcome(token, room.agent_pool, room.settings))


def _rename(room: Room, client: Client, name: str) -> None:
    if seated := room.tables_of(client.player):
        raise InputError(f"leave your seat at table {seated[0].table.number} first")
    room.store.rename(client.player, name)
    room.show_players([client.player])


def _start_afresh(room: Room, client: Client) -> None:
    purse = room.purse(client.player)
    if purse.money >= screens.BROKE_BELOW:
        raise InputError(f"only someone with less than {screens.BROKE_BELOW} can start afresh")
    if purse.at_stake:
        raise InputError(f"your game at table {min(purse.at_stake)} must be settled first")
    room.store.start_afresh(client.player)
    room.show_money([client.player])


def _go(room: Room, client: Client, number: int | None, away: bool = False) -> None:
    if number is not None and number not in room.tables:
        raise InputError(f"table {number} is not open")
    target = None if number is None else room.tables[number]
    player = client.player
    if client.table is not None and client.table != number:
        _leave_table(room, client, room.tables[client.table])
    client.away = away
    room.enter(client, target)
    if target and player in target.table.timed_away:
        room.update(target, target.table.with_returned(player))
        if target.table.seat_of(player) is None:
            client.notify("you were away for too long, so your seat was freed")
    room.tell_missed_games(client)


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
    if asked.preset is not None:
        if not game.presets:
            raise InputError(f"{game.title} has no house rules")
        one_of("the preset", asked.preset, game.presets)
    table = CardTable(0, game, mode, asked.hints, (None,) * game.modes[mode].seats, asked.preset)
    if asked.champions:
        table = _among_champions(room, table, client.player, 0)
        if sitting_out := room.sitting_out(table, is_away=lambda _: False):
            raise InputError(f"your money does not cover that table: your seat {sitting_out[0]}")
        table = table.dealt(room.purse, sitting_out)
    _add_table(room, client, table)


def _retry(room: Room, client: Client, asked: messages.Retry) -> None:
    saved = room.store.game(asked.game)
    if saved is None:
        raise InputError(f"there is no finished game {asked.game}")
    with room.store.reading():
        last = len(saved["record"]["moves"]) - 1
    moves = whole_number("moves", asked.moves, 0, last)
    with room.store.reading():
        earlier = read_deal(saved, moves)
    game = earlier.game
    seats = (None,) * len(earlier.occupants)
    table = CardTable(0, game, game.mode_of(earlier.engine), True, seats, earlier.preset)
    table = _among_champions(room, replace(table, practice=True), client.player, asked.seat)
    deal = Deal.of(game, earlier.engine, dict(enumerate(filter(None, table.seats))), bet=1)
    _add_table(room, client, table.moved(replace(deal, retry={"game": asked.game, "moves": moves})))


def _add_table(room: Room, client: Client, table: CardTable) -> None:
    live = room.add_table(table)
    room.start(TableRunner(room, live).run())
    _go(room, client, live.table.number)
    room.show_money(table.people, but_at=live)


def _among_champions(room: Room, table: CardTable, player: int, seat: int) -> CardTable:
    table = table.with_player(player, room.store.account(player).name, seat)
    while not all(table.seats):
        table = _with_agent(room, table, table.seats.index(None), CHAMPION)
    return table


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
