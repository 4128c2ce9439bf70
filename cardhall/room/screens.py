"""What the room tells clients. Each message is a whole screen, so a missed one does no harm."""

import time
from collections import defaultdict
from collections.abc import Iterator

from cardhall.room.agent_pool import AgentPool
from cardhall.room.client import Client
from cardhall.room.games import GAMES
from cardhall.room.games.room_game import Json, RoomGame
from cardhall.room.live import LiveTable
from cardhall.room.store import Store
from cardhall.room.table import FreeMoney, Table

# Below this, a player can no longer play at a full table of every game.
BROKE_BELOW = max(game.money_per_bet for game in GAMES.values())


def welcome(token: str, agent_pool: AgentPool) -> Json:
    games = {name: _offer(game, agent_pool) for name, game in GAMES.items()}
    return {"type": "welcome", "token": token, "games": games}


def _account(store: Store, player: int) -> Json:
    own = store.account(player)
    return {"name": own.name, "money": own.money, "broke": own.money < BROKE_BELOW}


def listing(table: Table) -> Json:
    """A table's line in the lobby."""
    return {
        "number": table.number,
        "game": table.game.name,
        "mode": table.mode,
        "hints": table.hints,
        "seats": [each and {"name": each.name, "agent": each.agent} for each in table.seats],
        "running": table.running is not None,
    }


def for_lobby(
    tables: list[Table], clients: list[Client], store: Store
) -> Iterator[tuple[Client, Json]]:
    listings = [listing(table) for table in tables]
    shared = {"type": "lobby", "tables": listings, "games_played": store.games_played()}
    seats = defaultdict(list)
    for table in tables:
        for occupant in filter(None, table.seats):
            seats[occupant.player].append(table.number)
    for client in clients:
        yield (
            client,
            shared | {"yours": seats[client.player], "you": _account(store, client.player)},
        )


def for_table(
    live: LiveTable, store: Store, free_money: FreeMoney
) -> Iterator[tuple[Client, Json]]:
    shared = _shared(live, store, free_money)
    for client in live.clients:
        yield (
            client,
            shared | _personal(live, client.player) | {"you": _account(store, client.player)},
        )


def _offer(game: RoomGame, agent_pool: AgentPool) -> Json:
    return {
        "title": game.title,
        "modes": list(game.modes),
        "for_money": game.money_per_bet > 0,
        "clock": game.clock,
        "agents": {
            name: {"title": each.title, "description": each.description}
            for name, each in agent_pool.offers(game).items()
        },
    }


def _shared(live: LiveTable, store: Store, free_money: FreeMoney) -> Json:
    table = live.table
    now = time.monotonic()
    clock_ends = live.clock_ends()
    dealt_in = table.running.places if table.running else table.dealt_in(free_money)
    return listing(table) | {
        "type": "table",
        "turn": table.turn,
        "seats": [_seat(live, seat, seat in dealt_in, store) for seat in range(len(table.seats))],
        "observers": len({client.player for client in live.clients} - set(table.people)),
        "bet": table.bet(free_money),
        "bet_limit": None if table.running else table.bet_limit(free_money),
        "pause": max(live.turn_starts - now, 0),
        "clock": None if clock_ends is None else max(clock_ends - now, 0),
    }


def _seat(live: LiveTable, seat: int, dealt_in: bool, store: Store) -> Json | None:
    occupant = live.table.seats[seat]
    if occupant is None:
        return None
    player = occupant.player
    return {
        "name": occupant.name,
        "agent": occupant.agent,
        "money": None if player is None else store.account(player).money,
        "away": player is not None and not live.is_here(player),
        "gone": player in live.table.gone,
        "dealt_in": dealt_in,
    }


def _personal(live: LiveTable, player: int) -> Json:
    table = live.table
    deal = live.table.deal
    own = [] if deal is None or (seat := deal.seat_of(player)) is None else [seat]
    return {
        "seat": table.seat_of(player),
        "may_arrange": table.may_arrange(player),
        "deal": deal and deal.shown_to(*own),
        # A hint names cards of the mover's hand.
        "hint": live.hint if deal and deal.mover in own else None,
    }
