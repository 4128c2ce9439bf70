"""What the room needs to know of a game, beyond its engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from cardhall.envs import Game, View

Json: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Mode:
    seats: int
    switches: Json = field(default_factory=dict)


class RoomGame(ABC):
    """Engines hold one game, and seats are the engine's.

    Cards reach a client through `public`, `private` and `result`, and in no other way.
    """

    definition: Game
    title: str
    modes: dict[str, Mode]  # the default first
    presets: tuple[str, ...] = ()  # of house rules
    clock: float | None = None  # seconds for a person's decision

    @property
    def name(self) -> str:
        return self.definition.name

    def worst_loss(self, players: int) -> int:
        """In bets; 0 in a game that is not played for money."""
        return 0

    @property
    def money_per_bet(self) -> int:
        """The money that each unit of the bet calls for: the worst loss at a full table."""
        return self.worst_loss(max(mode.seats for mode in self.modes.values()))

    def mode_of(self, engine: Any) -> str:
        rules = engine.rules
        return next(
            name
            for name, mode in reversed(self.modes.items())
            if mode.seats == rules.players and mode.switches.items() <= vars(rules).items()
        )

    @abstractmethod
    def rules(self, preset: str | None) -> list[str]:
        """In a few short lines, for people."""

    @abstractmethod
    def deal(self, mode: Mode, players: int, last_winner: int | None, preset: str | None) -> Any:
        """An engine with a secret shuffle."""

    def read_move(self, view: View, text: str) -> int:
        return view.parse_move(text)

    @abstractmethod
    def public(self, engine: Any) -> Json:
        """What everybody may know."""

    @abstractmethod
    def private(self, engine: Any, seat: int) -> Json:
        """What only that seat may know."""

    def result(self, engine: Any, bet: int) -> Json:
        """What there is to say of a finished game, besides its winner and payoffs."""
        return {}

    @abstractmethod
    def timeout_move(self, view: Any) -> int:
        """The move of a seat that makes none."""

    def reveals(self, engine: Any) -> bool:
        """Whether the last move turned a card that people need a moment to take in."""
        return False
