"""The games that the room offers."""

from cardhall.room.games.big2 import Big2
from cardhall.room.games.big_small import BigSmall
from cardhall.room.games.room_game import RoomGame
from cardhall.support.errors import unknown

GAMES: dict[str, RoomGame] = {game.name: game for game in (Big2(), BigSmall())}


def find_game(name: str) -> RoomGame:
    if name not in GAMES:
        raise unknown("game", name, GAMES)
    return GAMES[name]
