"""One game at a table, from the deal to its result."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from cardhall.envs import NOBODY, Engine, View
from cardhall.envs.records import record_of
from cardhall.room.games.room_game import Json, RoomGame


@dataclass(frozen=True)
class Occupant:
    """A person, who has a `player` number, or an agent."""

    name: str
    player: int | None = None
    agent: str | None = None


@dataclass(frozen=True)
class Deal:
    """One game at a table. Its seats are the engine's, which leave out anyone not dealt in."""

    game: RoomGame
    engine: Engine[Any, Any]
    occupants: tuple[Occupant, ...]
    places: tuple[int, ...]  # each one's seat at the table
    bet: int
    opening: Json  # the record before the first move
    moves: tuple[str, ...] = ()
    played_for: tuple[int, ...] = ()  # the moves, from 0, that the room made in an occupant's place
    hinted: tuple[int, ...] = ()  # and those made after a hint
    number: int | None = None  # in the archive, once it is over
    versions: Mapping[str, str] = field(default_factory=dict)  # of the user's agents that moved
    retry: Json | None = None  # the finished `game` that it goes on from, after how many `moves`

    @classmethod
    def of(
        cls, game: RoomGame, engine: Engine[Any, Any], by_place: dict[int, Occupant], bet: int
    ) -> Self:
        names = [each.agent or each.name for each in by_place.values()]
        opening = record_of(game.definition, engine, bet=bet, names=names)
        # A game may be taken up halfway, and the moves until then were nobody's here.
        moves = tuple(opening["moves"])
        occupants = tuple(by_place.values())
        played_for = tuple(range(len(moves)))
        return cls(game, engine, occupants, tuple(by_place), bet, opening, moves, played_for)

    @property
    def preset(self) -> str | None:
        return self.opening.get("preset")

    @cached_property
    def over(self) -> bool:
        return bool(self.engine.done[0])

    @cached_property
    def mover(self) -> int:
        return int(self.engine.seat[0])

    @property
    def to_move(self) -> Occupant:
        return self.occupants[self.mover]

    @cached_property
    def view(self) -> View:
        """What the seat that is to move can see."""
        view: View = self.engine.view()
        return view

    def seat_of(self, player: int) -> int | None:
        return next((i for i, each in enumerate(self.occupants) if each.player == player), None)

    def after(self, move: int, played_for: bool = False, hinted: bool = False) -> Self:
        engine = self.engine.copy()
        number = len(self.moves)
        engine.advance([move])
        return replace(
            self,
            engine=engine,
            moves=(*self.moves, self.view.move_text(move)),
            played_for=self.played_for + (number,) * played_for,
            hinted=self.hinted + (number,) * hinted,
        )

    @cached_property
    def record(self) -> Json:
        """It holds every hidden card, so no client may have it until the game is over."""
        if not self.over:
            return self.opening | {"moves": self.moves}  # quicker, and every move is saved
        return record_of(
            self.game.definition, self.engine, bet=self.bet, names=self.opening["names"]
        )

    @cached_property
    def result(self) -> Json:
        outcome = self.engine.outcome()
        winner = int(outcome.winner[0])
        return {
            "winner": None if winner == NOBODY else winner,
            "payoffs": (outcome.payoffs[0] * self.bet).tolist(),
            **self.game.result(self.engine, self.bet),
        }

    def shown_to(self, *seats: int) -> Json:
        """The game for a viewer who may know the secrets of `seats`."""
        private = [
            self.game.private(self.engine, seat) if seat in seats else None
            for seat in range(len(self.occupants))
        ]
        return self._public | {"private": private}

    @cached_property
    def _public(self) -> Json:
        return {
            "names": [each.name for each in self.occupants],
            "places": self.places,
            "bet": self.bet,
            "number": self.number,
            "preset": self.preset,
            "retry": self.retry,
            "moves_made": len(self.moves),
            "mover": None if self.over else self.mover,
            "public": self.game.public(self.engine),
            "result": self.result if self.over else None,
        }
