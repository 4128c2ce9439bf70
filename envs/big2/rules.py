"""The rules in force at a Big2 table."""

from dataclasses import dataclass

from cardhall.support.errors import one_of, whole_number

HAND_SIZE = 13
DECK_SIZE = 52
MAX_PLAYERS = 4
FULL_DECK = (1 << DECK_SIZE) - 1
DOUBLING_CARDS = 10
# At most 48 plays leave everyone a card, up to 3 passes follow each, and one more play ends it.
MAX_TURNS = 193


@dataclass(frozen=True)
class Rules:
    """The rules in force. Every env and every match takes these as options."""

    players: int = 4
    assistant: bool = True
    opening: str = "any"  # or "lowest": the lowest card dealt leads, and must be played
    payment: str = "pairwise"  # or "winner": one bet a card to the winner, and nothing else
    pass_locks: bool = False  # whether a pass holds until the next fresh lead

    def __post_init__(self) -> None:
        object.__setattr__(self, "players", whole_number("players", self.players, 2, MAX_PLAYERS))
        one_of("assistant", self.assistant, [True, False])
        one_of("opening", self.opening, ["any", "lowest"])
        one_of("payment", self.payment, ["pairwise", "winner"])
        one_of("pass_locks", self.pass_locks, [True, False])
        # NumPy's booleans would not go into a record.
        self.__dict__.update(assistant=bool(self.assistant), pass_locks=bool(self.pass_locks))

    @property
    def has_assistant(self) -> bool:
        return self.assistant and self.payment == "pairwise"

    @property
    def worst_loss(self) -> int:
        """In bets."""
        return HAND_SIZE if self.payment == "winner" else 2 * HAND_SIZE * (self.players - 1)
