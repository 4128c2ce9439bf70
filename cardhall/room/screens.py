"""What the room tells clients. Each message is a whole screen, so a missed one does no harm."""

import time
from collections import defaultdict
from collections.abc import Iterator

from cardhall.room.agent_pool import AgentPool
from cardhall.room.client import Client
from cardhall.room.games import GAMES
from cardhall.room.games.room_game import Json, RoomGame
from cardhall.room.live import LiveTable
from cardhall.room.settings import Settings
from cardhall.room.store import Store
from cardhall.room.table import CardTable, Purses

# Below this, a player can no longer play at a full table of every game.
BROKE_BELOW = max(game.money_per_bet for game in GAMES.values())


def welcome(token: str, agent_pool: AgentPool, settings: Settings) -> Json:
    games = {name: _offer(game, agent_pool) for name, game in GAMES.items()}
    waits = {"grace": settings.grace, "patience": settings.patience, "silence": settings.silence}
    return {"type": "welcome", "token": token, "games": games, "waits": waits}


def _account(store: Store, player: int) -> Json:
    own = store.account(player)
    return {"name": own.name, "money": own.money, "broke": own.money < BROKE_BELOW}


def listing(table: CardTable) -> Json:
    """A table's line in the lobby."""
    return {
        "number": table.number,
        "game": table.game.name,
        "mode": table.mode,
        "preset": table.preset,
        "practice": table.practice,
        "for_money": table.for_money,
        "hints": table.hints,
        "seats": [each and {"name": each.name, "agent": each.agent} for each in table.seats],
        "running": table.running is not None,
    }


def for_lobby(
    tables: list[CardTable], clients: list[Client], store: Store
) -> Iterator[tuple[Client, Json]]:
    listings = [listing(table) for table in tables]
    shared = {"type": "lobby", "tables": listings, "games_played": store.games_played()}
    seats = defaultdict(list)
    for table in tables:
        for occupant in filter(None, table.seats):
            seats[occupant.player].append(table.number)
    for client in clients:
        you = _account(store, client.player)
        yield client, shared | {"yours": seats[client.player], "you": you}


def for_table(
    live: LiveTable, store: Store, purses: Purses, sitting_out: dict[int, str]
) -> Iterator[tuple[Client, Json]]:
    shared = _shared(live, store, purses, sitting_out)
    for client in live.clients:
        you = _account(store, client.player)
        yield client, shared | _personal(live, client.player) | {"you": you}


def _offer(game: RoomGame, agent_pool: AgentPool) -> Json:
    return {
        "title": game.title,
        "modes": list(game.modes),
        "rules": game.rules(None),
        "presets": {preset: game.rules(preset) for preset in game.presets},
        "for_money": game.money_per_bet > 0,
        "clock": game.clock,
        "agents": {
            name: {"title": each.title, "description": each.description}
            for name, each in agent_pool.offers(game).items()
        },
    }


def _shared(live: LiveTable, store: Store, purses: Purses, sitting_out: dict[int, str]) -> Json:
    table = live.table
    now = time.monotonic()
    clock_ends = live.clock_ends()
    return listing(table) | {
        "type": "table",
        "turn": table.turn,
        "seats": [
            _seat(live, seat, sitting_out.get(seat), store) for seat in range(len(table.seats))
        ],
        "observers": len({client.player for client in live.clients} - set(table.people)),
        "bet": table.bet(purses),
        "bet_limit": None if table.running else table.bet_limit(purses),
        "last_game": table.last_game,
        "scores": [
            {"name": each.name, "games": each.games, "points": each.points} for each in table.scores
        ],
        "pause": max(live.turn_starts - now, 0),
        "clock": None if clock_ends is None else max(clock_ends - now, 0),
    }


def _seat(live: LiveTable, seat: int, sits_out: str | None, store: Store) -> Json | None:
    occupant = live.table.seats[seat]
    if occupant is None:
        return None
    player = occupant.player
    running = live.table.running
    dealt_in = seat in running.places if running else sits_out is None
    return {
        "name": occupant.name,
        "agent": occupant.agent,
        "money": None if player is None else store.account(player).money,
        "points": sum(each.points for each in live.table.scores if each.is_of(occupant)),
        "accepted": None if player is None else live.table.accepted_by(player),
        "away": player is not None and live.is_away(player),
        "gone": player in live.table.gone,
        "dealt_in": dealt_in,
        "sits_out": None if dealt_in else sits_out,
        "missed_moves": live.missed_moves.get(occupant, []),
    }


def _personal(live: LiveTable, player: int) -> Json:
    table = live.table
    deal = table.deal
    own = [] if deal is None or (seat := deal.seat_of(player)) is None else [seat]
    return {
        "seat": table.seat_of(player),
        "may_arrange": table.may_arrange(player),
        "deal": deal and deal.shown_to(*own),
        # A hint names cards of the mover's hand.
        "hint": live.hint if deal and deal.mover in own else None,
    }
