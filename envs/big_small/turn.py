"""One Big Small turn in plain values, for people and for agents that read."""

from dataclasses import dataclass

from cardhall.envs.big_small.rules import Rules


@dataclass(frozen=True)
class Turn:
    """One game's view in plain values. Pairs give the observer first."""

    role: str  # "contester" or "bettor"
    hand: list[int]
    opponent_hand: list[int]  # what it has not shown, a face-down card included
    dealer_card: int
    dealer_left: list[list[int]]
    chips: list[int]
    rounds_left: int  # this one included
    legal: list[str]
    history: list[tuple[int, int, str]]  # (dealer's card, Contester's card, call) by round
    rules: Rules
