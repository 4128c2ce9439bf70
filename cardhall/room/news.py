"""What the room tells its guests. Each message is a whole screen, so a missed one does no harm."""

import time
from collections import defaultdict
from collections.abc import Iterator

from cardhall.room.guest import Guest
from cardhall.room.houses import HOUSES
from cardhall.room.houses.house import House, Json
from cardhall.room.live import LiveTable
from cardhall.room.roster import Roster
from cardhall.room.store import Store
from cardhall.room.table import Purse, Table

# Below this, a player can no longer play at a full table of every game.
BROKE_BELOW = max(house.cover for house in HOUSES.values())


def welcome(token: str, roster: Roster) -> Json:
    games = {game: _offer(house, roster) for game, house in HOUSES.items()}
    return {"type": "welcome", "token": token, "games": games}


def _account(store: Store, player: int) -> Json:
    own = store.account(player)
    return {"name": own.name, "money": own.money, "broke": own.money < BROKE_BELOW}


def listing(table: Table) -> Json:
    """A table's line in the lobby."""
    return {
        "number": table.number,
        "game": table.house.game.name,
        "mode": table.mode,
        "hints": table.hints,
        "seats": [each and {"name": each.name, "agent": each.agent} for each in table.seats],
        "running": table.running is not None,
    }


def lobby_news(
    tables: list[Table], guests: list[Guest], store: Store
) -> Iterator[tuple[Guest, Json]]:
    listings = [listing(table) for table in tables]
    shared = {"type": "lobby", "tables": listings, "games_played": store.games_played()}
    seats = defaultdict(list)
    for table in tables:
        for sitter in filter(None, table.seats):
            seats[sitter.player].append(table.number)
    for guest in guests:
        yield guest, shared | {"yours": seats[guest.player], "you": _account(store, guest.player)}


def table_news(live: LiveTable, store: Store, purse: Purse) -> Iterator[tuple[Guest, Json]]:
    shared = _shared(live, store, purse)
    for guest in live.guests:
        yield guest, shared | _personal(live, guest.player) | {"you": _account(store, guest.player)}


def _offer(house: House, roster: Roster) -> Json:
    return {
        "title": house.title,
        "modes": list(house.modes),
        "for_money": house.cover > 0,
        "clock": house.clock,
        "agents": {
            name: {"title": each.title, "description": each.description}
            for name, each in roster.offers(house).items()
        },
    }


def _shared(live: LiveTable, store: Store, purse: Purse) -> Json:
    table, now, clock_ends = live.table, time.monotonic(), live.clock_ends()
    dealt_in = table.running.places if table.running else table.dealt_in(purse)
    return listing(table) | {
        "type": "table",
        "turn": table.turn,
        "seats": [_seat(live, seat, seat in dealt_in, store) for seat in range(len(table.seats))],
        "observers": len({guest.player for guest in live.guests} - set(table.people)),
        "bet": table.bet(purse),
        "bet_limit": None if table.running else table.bet_limit(purse),
        "pause": max(live.turn_starts - now, 0),
        "clock": None if clock_ends is None else max(clock_ends - now, 0),
    }


def _seat(live: LiveTable, seat: int, dealt_in: bool, store: Store) -> Json | None:
    sitter = live.table.seats[seat]
    if sitter is None:
        return None
    player = sitter.player
    return {
        "name": sitter.name,
        "agent": sitter.agent,
        "money": None if player is None else store.account(player).money,
        "away": player is not None and not live.is_here(player),
        "gone": player in live.table.gone,
        "dealt_in": dealt_in,
    }


def _personal(live: LiveTable, player: int) -> Json:
    table, deal = live.table, live.table.deal
    own = [] if deal is None or (seat := deal.seat_of(player)) is None else [seat]
    return {
        "seat": table.seat_of(player),
        "may_arrange": table.may_arrange(player),
        "deal": deal and deal.shown_to(*own),
        # A hint names cards of the mover's hand.
        "hint": live.hint if deal and deal.mover in own else None,
    }
