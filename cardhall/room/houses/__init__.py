"""The games that the room offers."""

from cardhall.room.houses.big2 import Big2
from cardhall.room.houses.big_small import BigSmall
from cardhall.room.houses.house import House
from cardhall.support.errors import unknown

HOUSES: dict[str, House] = {house.game.name: house for house in (Big2(), BigSmall())}


def find_house(game: str) -> House:
    if game not in HOUSES:
        raise unknown("game", game, HOUSES)
    return HOUSES[game]
