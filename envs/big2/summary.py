"""The rules in force, in a few sentences for somebody who is about to play."""

from cardhall.envs.big2.sets import RUNS, Kind, all_sets
from cardhall.envs.big2.switches import Rules

_AS_SPOKEN = {"34562": "23456", "A3452": "A2345"}
_FLUSHES = {
    "ranks": "Flushes go by their ranks from the top down.",
    "top": "Flushes go by their top card.",
    "suit": "Flushes go by suit, and then by ranks.",
    "none": "A plain flush is no set.",
}
_OPENINGS = {
    "any": "The first lead may be any set.",
    "lowest": "The first lead must contain the lowest card dealt.",
    "lowest-alone": "The first lead is the lowest card dealt, alone.",
}
_PAYMENTS = {
    "pairwise": "Each player pays everyone who has fewer cards left, by the difference.",
    "winner": "Each loser pays the winner a point a card.",
    "tiered": "Each loser pays the winner a point a card: twice that for 10 to 12, thrice for 13.",
    "taiwan": "Each loser pays the winner a point a card, doubled for each 2 held, for ten cards "
    "or more, for holding four of a rank or a straight flush, and if the winner goes out with a "
    "bomb or on a 2.",
}


def summary(rules: Rules) -> list[str]:
    kinds = dict.fromkeys(all_sets(rules).kind[1:].tolist())  # by size, then by strength
    runs = (_AS_SPOKEN.get(run, run) for run in RUNS[rules.straights])
    lines = [
        f"Ranks climb from 3 to A and then 2, and suits climb {' '.join(rules.suits)}.",
        f"The sets are {', '.join(Kind(kind).text for kind in kinds)}.",
        f"Straights climb {' '.join(runs)}.",
        _FLUSHES[rules.flushes],
        _OPENINGS[rules.opening],
    ]
    if rules.bombs:
        lines.append(
            "A quadro or a straight flush is a bomb, and beats any other set. "
            "Otherwise a set answers only its own kind."
        )
    if rules.pass_locks:
        lines.append("A pass holds until the next fresh lead.")
    if rules.last_card:
        lines.append("While the next player holds one card, a single must be your highest.")
    lines.append(_PAYMENTS[rules.payment])
    if rules.has_assistant:
        lines.append("If the player before the winner could have stopped them, they pay for all.")
    return lines
