"""Tables and games as the JSON that the database holds. A change here is a new schema version."""

from cardhall.envs.records import restore
from cardhall.room.deal import Deal, Sitter
from cardhall.room.houses import find_house
from cardhall.room.houses.house import Json
from cardhall.room.table import Table


def write_table(table: Table) -> Json:
    return {
        "game": table.house.game.name,
        "mode": table.mode,
        "hints": table.hints,
        "seats": [each and vars(each) for each in table.seats],
        "gone": sorted(table.gone),
        "bet": table.chosen_bet,
        "deal": table.deal and write_deal(table.deal),
        "turn": table.turn,
    }


def read_table(number: int, data: Json) -> Table:
    return Table(
        number=number,
        house=find_house(data["game"]),
        mode=data["mode"],
        hints=data["hints"],
        seats=tuple(each and Sitter(**each) for each in data["seats"]),
        gone=frozenset(data["gone"]),
        chosen_bet=data["bet"],
        deal=data["deal"] and read_deal(data["deal"]),
        turn=data["turn"],
    )


def write_deal(deal: Deal) -> Json:
    return {
        "record": deal.record,
        "sitters": [vars(each) for each in deal.sitters],
        "places": deal.places,
        "bet": deal.bet,
        "played_for": deal.played_for,
        "hinted": deal.hinted,
        "number": deal.number,
    }


def read_deal(data: Json, moves: int | None = None) -> Deal:
    """The game after its first `moves` moves; by default, all of them."""
    record = data["record"]
    return Deal(
        house=find_house(record["game"]),
        engine=restore(record, moves),
        sitters=tuple(Sitter(**each) for each in data["sitters"]),
        places=tuple(data["places"]),
        bet=data["bet"],
        played_for=tuple(data["played_for"]),
        hinted=tuple(data["hinted"]),
        opening=record | {"moves": []},
        moves=tuple(record["moves"][:moves]),
        number=data["number"],
    )
