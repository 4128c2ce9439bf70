"""One Big Small turn in plain values and in words, for people and for agents that read."""

import re
from dataclasses import dataclass

from cardhall.envs.big_small.notation import move_text, parse_move
from cardhall.envs.big_small.rules import Rules
from cardhall.support.errors import one_of

# Scores rest on the wording, so a version's never changes.
_VERSIONS = (1,)
_LARGEST_STACK_LISTED = 250  # a stack can reach thousands, with two calls for each chip

# A number that belongs to the dealer, a round or a count of chips is no card.
_CARD = re.compile(
    r"(?P<other>(?:dealer(?:'s)?(?: card)?(?: is| shows| has| of|:)?(?: an?)?|round) +)?"
    r"(?<![a-z0-9.])(?P<card>\d{1,9})(?![a-z0-9%]|\.\d| chip| round)",
    re.IGNORECASE,
)
_STAKE = r"(\d{1,9}(?!\d|[.,]\d|%)|all(?:[ -]?in)?\b)"
_FILLER = r"(?:[ ,:(*`\"'=-]|(?:for|with|and|a|of|on|chips?|go(?:ing)?|stak\w+|bet\w*)\b){0,12}"
_CALL = re.compile(
    rf"(?<![a-z0-9.])(?:(big|small){_FILLER}{_STAKE}|{_STAKE}(?: chips?)?(?: on)? (big|small)\b"
    rf"(?!{_FILLER}{_STAKE}))",
    re.IGNORECASE,
)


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

    def __hash__(self) -> int:
        cards = *self.hand, self.role, *self.opponent_hand, self.dealer_card
        return hash((*cards, *self.chips, *self.history, self.rules))

    def prompt(self, version: int = 1) -> str:
        """The rules in force, the position, the history and the legal moves, as plain text."""
        one_of("version", version, _VERSIONS)
        legal = self.legal or ["-"]
        if self.legal and self.role == "bettor" and self.chips[0] > _LARGEST_STACK_LISTED:
            legal = [
                f"{side} N, for any whole N from 0 to {self.chips[0]}" for side in ("small", "big")
            ]
        parts = [
            f"You are playing Big Small, to win. (Prompt version {version})",
            "\n- ".join(["Rules", *_rules(self.rules)]),
            "\n".join(["Position", *self._position()]),
            "\n".join(["History", *(self._rounds() or ["-"])]),
            "\n".join(["Legal moves", *legal]),
            'End your reply with the line "Move: " and one legal move, written as above.',
        ]
        return "\n\n".join(parts)

    def spell(self, text: str) -> str:
        """The move that all of `text` names, legal or not, as `legal` would spell it."""
        return move_text(parse_move(text, self.chips[0]))

    def moves_in(self, text: str) -> dict[int, str]:
        """Whatever looks like a move in a text, legal or not, by the place where it starts."""
        if self.role == "contester":
            return {
                each.start(): each["card"] for each in _CARD.finditer(text) if not each["other"]
            }
        return {
            each.start(): f"{each[1] or each[4]} {each[2] or each[3]}"
            for each in _CALL.finditer(text)
        }

    def _position(self) -> list[str]:
        face_down = " (one is face down now)" * (self.role == "bettor" and bool(self.legal))
        return [
            f"Round {self._round} of {self.rules.rounds}. You are the {self.role.title()}.",
            f"The dealer's card: {self.dealer_card}",
            f"Chips: you {self.chips[0]}, the opponent {self.chips[1]}",
            f"Your cards: {_listed(self.hand)}",
            f"The opponent's cards{face_down}: {_listed(self.opponent_hand)}",
            f"Your dealer cards to come, in any order: {_listed(self.dealer_left[0])}",
            f"The opponent's dealer cards to come, in any order: {_listed(self.dealer_left[1])}",
        ]

    def _rounds(self) -> list[str]:
        lines = []
        for number, (dealer, card, call) in enumerate(
            self.history, self._round - len(self.history)
        ):
            contested = (self.role == "contester") == ((self._round - number) % 2 == 0)
            contester, bettor = ("you", "the opponent") if contested else ("the opponent", "you")
            lines.append(
                f"Round {number}: dealer's card {dealer}, {contester} played {card}, "
                f"{bettor} called {call}"
            )
        return lines

    @property
    def _round(self) -> int:
        return self.rules.rounds - self.rounds_left + 1


def _rules(rules: Rules) -> list[str]:
    return [
        f"Each of two players starts with {rules.chips} chips, the cards 0 to {rules.cards - 1}, "
        f"and a shuffled dealer deck of their own, with the cards 1 to {rules.dealer_cards}.",
        "In a round, one player is the Contester and the other the Bettor. Then the roles swap.",
        "The top card of the Contester's dealer deck is shown. The Contester puts one card from "
        "their hand face down.",
        "The Bettor calls big (that card is above the dealer's) or small (it is below), and stakes "
        "any whole number from 0 to all their chips.",
        "The card is shown and leaves the game. If it is above the dealer's card, the Contester "
        "gains the difference in chips, whatever the call.",
        "A right call wins the stake, and a wrong one loses it. With equal cards the stake is "
        "returned. All chips come from the bank and go to the bank.",
        f"A player with no chips after a round loses at once. Otherwise, after {rules.rounds} "
        "rounds, more chips wins and equal chips is a draw. The margin does not count.",
    ]


def _listed(cards: list[int]) -> str:
    return " ".join(map(str, cards)) or "none"
