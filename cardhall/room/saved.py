"""Tables and games as the database holds them. A change here is a new schema version.

Keys that are read with `get` came with version 2.
"""

from datetime import UTC, datetime

from cardhall.envs.records import restore
from cardhall.room.deal import Deal, Occupant
from cardhall.room.games import find_game
from cardhall.room.games.room_game import Json
from cardhall.room.table import CardTable, Score
from cardhall.support.errors import one_of


def write_table(table: CardTable) -> Json:
    return {
        "game": table.game.name,
        "mode": table.mode,
        "hints": table.hints,
        "seats": [each and vars(each) for each in table.seats],
        "preset": table.preset,
        "practice": table.practice,
        "gone": sorted(table.gone),
        "timed_away": sorted(table.timed_away),
        "bet": table.chosen_bet,
        "accepted": list(table.accepted.items()),
        "scores": [vars(each) for each in table.scores],
        "last_game": table.last_game,
        "deal": table.deal and write_deal(table.deal),
        "turn": table.turn,
    }


def read_table(number: int, data: Json) -> CardTable:
    game = find_game(data["game"])
    one_of("a table's mode", data["mode"], game.modes)
    one_of("a table's preset", data.get("preset"), (None, *game.presets))
    return CardTable(
        number=number,
        game=game,
        mode=data["mode"],
        hints=data["hints"],
        seats=tuple(each and Occupant(**each) for each in data["seats"]),
        preset=data.get("preset"),
        practice=data.get("practice", False),
        gone=frozenset(data["gone"]),
        timed_away=frozenset(data.get("timed_away", ())),
        chosen_bet=data["bet"],
        accepted=dict(data.get("accepted", ())),
        scores=tuple(Score(**each) for each in data.get("scores", ())),
        last_game=data.get("last_game", data["deal"] and data["deal"]["number"]),
        deal=data["deal"] and read_deal(data["deal"]),
        turn=data["turn"],
    )


def write_deal(deal: Deal) -> Json:
    return {
        "record": deal.record,
        "sitters": [vars(each) for each in deal.occupants],
        "places": deal.places,
        "bet": deal.bet,
        "played_for": deal.played_for,
        "hinted": deal.hinted,
        "number": deal.number,
        "versions": deal.versions,
        "retry": deal.retry,
    }


def read_deal(data: Json, moves: int | None = None) -> Deal:
    """The game after its first `moves` moves; by default, all of them."""
    record = data["record"]
    return Deal(
        game=find_game(record["game"]),
        engine=restore(record, moves),
        occupants=tuple(Occupant(**each) for each in data["sitters"]),
        places=tuple(data["places"]),
        bet=data["bet"],
        played_for=tuple(data["played_for"]),
        hinted=tuple(data["hinted"]),
        opening=record | {"moves": []},
        moves=tuple(record["moves"][:moves]),
        number=data["number"],
        versions=data.get("versions", {}),
        retry=data.get("retry"),
    )


def write_summary(table: CardTable, deal: Deal) -> Json:
    return {
        "number": deal.number,
        "game": deal.game.name,
        "mode": table.mode,
        "preset": table.preset,
        "retry": deal.retry,
        "ended": datetime.now(UTC).isoformat(timespec="seconds"),
        "names": [each.name for each in deal.occupants],
        "winner": deal.result["winner"],
    }
