"""The switches that choose between Big2's rules, and the presets that set several at once."""

from dataclasses import InitVar, dataclass
from typing import Any

from cardhall.envs.big2.cards import HAND_SIZE, MAX_PLAYERS, SUITS
from cardhall.support.errors import InputError, brief, one_of, whole_number
from cardhall.support.options import added_later, stored_fields, with_presets

# A preset never changes its meaning.
PRESETS: dict[str, dict[str, Any]] = {
    "charlesworth": {
        "flushes": "top",
        "fours": True,
        "opening": "lowest-alone",
        "payment": "winner",
    },
    "patwa": {"straights": "to-ace", "flushes": "suit", "opening": "lowest", "payment": "winner"},
    "hong-kong": {
        "straights": "hong-kong",
        "opening": "lowest",
        "last_card": True,
        "payment": "tiered",
    },
    "taiwan": {
        "suits": "CDHS",
        "straights": "taiwan",
        "flushes": "none",
        "triples": False,
        "bombs": True,
        "opening": "lowest",
        "pass_locks": True,
        "last_card": True,
        "payment": "taiwan",
    },
}
CHOICES: dict[str, tuple[Any, ...]] = {
    "assistant": (True, False),
    "opening": ("any", "lowest", "lowest-alone"),
    "payment": ("pairwise", "winner", "tiered", "taiwan"),
    "pass_locks": (True, False),
    "straights": ("to-2", "to-ace", "hong-kong", "taiwan"),
    "flushes": ("ranks", "top", "suit", "none"),
    "triples": (True, False),
    "fours": (True, False),
    "bombs": (True, False),
    "last_card": (True, False),
}
# A full hand, four of a rank, a straight flush, the winner's bomb, and each 2 once: it is either
# in the loser's hand or decides the winner's last set.
_MOST_DOUBLINGS = 8


@with_presets(PRESETS)
@dataclass(frozen=True, repr=False)
class Rules:
    """The rules in force. Every env and every match takes these as options.

    `preset` sets several switches at once, and a switch that is given beside it overrides it.
    """

    players: int = 4
    assistant: bool = True
    opening: str = "any"  # or "lowest": the lowest card dealt opens; or "lowest-alone": as a single
    payment: str = "pairwise"  # or only to the winner: "winner", "tiered" or "taiwan"
    pass_locks: bool = False  # whether a pass holds until the next fresh lead
    suits: str = added_later(SUITS)  # lowest first
    straights: str = added_later("to-2")  # or "to-ace", "hong-kong" or "taiwan"
    flushes: str = added_later("ranks")  # or "top", "suit" or "none"
    triples: bool = added_later(True)  # whether a triple alone is a set
    fours: bool = added_later(False)  # whether two pairs, and four of a rank, are sets
    bombs: bool = added_later(False)  # whether quadros and straight flushes beat any other set
    last_card: bool = added_later(False)  # whether a single before a last card must be the highest
    preset: InitVar[str | None] = None  # "charlesworth", "patwa", "hong-kong" or "taiwan"

    def __post_init__(self, preset: str | None) -> None:
        if not isinstance(self.suits, str) or sorted(self.suits.upper()) != sorted(SUITS):
            raise InputError(
                f"suits must be the letters {SUITS} in any order, lowest first, "
                f"not {brief(self.suits)}"
            )
        vars(self)["suits"] = str(self.suits.upper())
        vars(self)["players"] = whole_number("players", self.players, 2, MAX_PLAYERS)
        for name, choices in CHOICES.items():
            one_of(name, getattr(self, name), choices)
            # NumPy's booleans and strings would not go into a record.
            vars(self)[name] = choices[choices.index(getattr(self, name))]

    def __repr__(self) -> str:
        return f"Rules({', '.join(f'{k}={v!r}' for k, v in stored_fields(self).items())})"

    @property
    def has_assistant(self) -> bool:
        return self.assistant and self.payment == "pairwise"

    @property
    def has_house_rules(self) -> bool:
        """Whether any switch is set that format 1 of records, runs and agents cannot hold."""
        first = Rules(self.players, self.assistant, self.opening, self.payment, self.pass_locks)
        later_value = self.opening == "lowest-alone" or self.payment in ("tiered", "taiwan")
        return later_value or self != first

    @property
    def worst_loss(self) -> int:
        """In bets."""
        bets_a_card = {
            "pairwise": 2 * (self.players - 1),
            "winner": 1,
            "tiered": 3,
            "taiwan": 1 << _MOST_DOUBLINGS,
        }
        return HAND_SIZE * bets_a_card[self.payment]
