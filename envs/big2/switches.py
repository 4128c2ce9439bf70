"""The switches that choose between Big2's rules, and the presets that set several at once."""

from dataclasses import KW_ONLY, InitVar, asdict, dataclass, fields
from typing import Any, Literal

from cardhall.envs.big2.cards import HAND_SIZE, MAX_PLAYERS, SUITS
from cardhall.support.errors import InputError, brief
from cardhall.support.options import check, choices_of, setting, with_presets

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
_Opening = Literal["any", "lowest", "lowest-alone"]
_Payment = Literal["pairwise", "winner", "tiered", "taiwan"]
_Straights = Literal["to-2", "to-ace", "hong-kong", "taiwan"]
_Flushes = Literal["ranks", "top", "suit", "none"]
_HOUSE_SWITCHES = ("suits", "straights", "flushes", "triples", "fours", "bombs", "last_card")
# A full hand, four of a rank, a straight flush, the winner's bomb, and each 2 once: it is either
# in the loser's hand or decides the winner's last set.
_MOST_DOUBLINGS = 8


@with_presets(PRESETS)
@dataclass(frozen=True, repr=False)
class Rules:
    """The rules in force. Every env and every match takes these as options.

    `preset` sets several switches at once, and a switch that is given beside it overrides it.
    """

    players: int = setting(4, low=2, high=MAX_PLAYERS)
    assistant: bool = True
    opening: _Opening = "any"  # or "lowest": the lowest card opens; or "lowest-alone": as a single
    payment: _Payment = "pairwise"  # or only to the winner: "winner", "tiered" or "taiwan"
    pass_locks: bool = False  # whether a pass holds until the next fresh lead
    suits: str = SUITS  # lowest first
    straights: _Straights = "to-2"  # or "to-ace", "hong-kong" or "taiwan"
    flushes: _Flushes = "ranks"  # or "top", "suit" or "none"
    triples: bool = True  # whether a triple alone is a set
    fours: bool = False  # whether two pairs, and four of a rank, are sets
    bombs: bool = False  # whether quadros and straight flushes beat any other set
    last_card: bool = False  # whether a single before a last card must be the highest
    _: KW_ONLY
    preset: InitVar[str | None] = None  # "charlesworth", "patwa", "hong-kong" or "taiwan"

    def __post_init__(self, preset: str | None) -> None:
        check(self)
        if sorted(self.suits.upper()) != sorted(SUITS):
            raise InputError(
                f"suits must be the letters {SUITS} in any order, lowest first, "
                f"not {brief(self.suits)}"
            )
        vars(self)["suits"] = self.suits.upper()

    def __repr__(self) -> str:
        shown = (
            f"{name}={value!r}"
            for name, value in asdict(self).items()
            if name not in _HOUSE_SWITCHES or value != getattr(Rules, name)
        )
        return f"Rules({', '.join(shown)})"

    @property
    def has_assistant(self) -> bool:
        return self.assistant and self.payment == "pairwise"

    @property
    def house_switches(self) -> dict[str, Any]:
        """The switches that only house rules change. The sets' ids depend on no others."""
        return {name: getattr(self, name) for name in _HOUSE_SWITCHES}

    @property
    def has_house_rules(self) -> bool:
        """Whether any house rule is in force."""
        return (
            self.opening == "lowest-alone"
            or self.payment in ("tiered", "taiwan")
            or any(getattr(self, name) != getattr(Rules, name) for name in _HOUSE_SWITCHES)
        )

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


CHOICES = {each.name: choices_of(each) for each in fields(Rules) if choices_of(each)}
