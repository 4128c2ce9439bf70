"""Big2 games as records."""

from collections.abc import Mapping
from dataclasses import astuple
from functools import lru_cache
from operator import ne
from typing import Any

from cardhall.envs.big2.cards import HAND_SIZE
from cardhall.envs.big2.engine import Engine
from cardhall.envs.big2.notation import cards_text
from cardhall.envs.big2.sets import PASS
from cardhall.envs.big2.switches import PRESETS, Rules
from cardhall.envs.big2.view import FACED, View
from cardhall.envs.core import bits
from cardhall.envs.core.engine import Outcome
from cardhall.envs.core.registry import Fields, Recording
from cardhall.support.errors import InputError, listed


@lru_cache
def nearest_preset(rules: Rules) -> str | None:
    """The preset that spells house rules with the fewest switches beside it, if one saves any."""

    def words(preset: str | None) -> int:
        return bool(preset) + sum(map(ne, astuple(rules), astuple(Rules(preset=preset))))

    return min([None, *PRESETS], key=words) if rules.has_house_rules else None


def _describe(engine: Engine) -> list[Fields]:
    view, start = engine.view(seats=0), engine.rewound()
    hands, earlier = start.hands().tolist(), start.view(seats=0, history=False).played.tolist()
    preset = nearest_preset(engine.rules)
    return [
        ({"preset": preset} if preset else {})
        | _opening(view, row, hands[row], earlier[row])
        | {"moves": list(map(view.move_text, view.history[row, : view.turns[row]].tolist()))}
        for row in range(len(view))
    ]


def _opening(view: View, row: int, hands: list[int], played: list[int]) -> Fields:
    table, seat, owner, passed = view.notes[row, :FACED].tolist()
    texts = list(map(cards_text, hands))
    usual_opening = view.opens_lowest[row] == (view.rules.opening != "any")
    if usual_opening and all(hand.bit_count() == HAND_SIZE for hand in hands):
        return {"hands": texts, "leader": seat}
    position = {"hands": texts, "seat": seat, "played": list(map(cards_text, played))}
    if table != PASS:
        position |= {"table": view.move_text(table), "owner": owner}
        position |= {"passed": bits.members(passed)}
    return {"position": position}


def _result(outcome: Outcome, row: int, bet: int) -> Fields:
    assistants = outcome.details["assistant"][row].tolist()
    return {
        "winner": int(outcome.winner[row]),
        "assistant": assistants.index(True) if any(assistants) else None,
        "cards_left": outcome.details["cards_left"][row].tolist(),
        "payoffs": [bet * payoff for payoff in outcome.payoffs[row].tolist()],
    }


def _implied_rules(options: Mapping[str, Any]) -> Fields:
    start = options.get("position", options)
    for name in ("hands",) if "position" in options else ("hands", "leader"):
        if not isinstance(start, Mapping) or name not in start:
            raise InputError(f"the record has no {name!r}")
    return {"players": len(listed("hands", start["hands"]))}


RECORDING = Recording(_describe, _result, _implied_rules, has_bet=True, counts_moves=True)
