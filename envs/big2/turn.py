"""One Big2 turn in plain values, for people and for agents that read."""

from dataclasses import dataclass

from cardhall.envs.big2.switches import Rules


@dataclass(frozen=True)
class Turn:
    """One game's view in words. Seats count from the observer, who is 0."""

    hand: list[str]  # lowest first
    table: list[str]  # empty on a lead
    table_kind: str | None
    legal: list[str]  # "pass" first, then by size and from the weakest to the strongest
    cards_left: list[int]
    played: list[list[str]]
    history: list[tuple[int, str]]  # (seat, move), passes included
    rules: Rules
