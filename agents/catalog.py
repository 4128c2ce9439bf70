"""A game is its own catalog."""

from cardhall.envs.core.registry import Game, find_game


def catalog_of(game: str | Game) -> Game:
    return find_game(game)
