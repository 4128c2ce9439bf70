"""One Big2 turn in plain values and in words, for people and for agents that read."""

import re
from dataclasses import dataclass

from cardhall.envs.big2.summary import summary
from cardhall.envs.big2.switches import Rules
from cardhall.support.errors import one_of

# Scores rest on the wording, so a version's never changes.
_VERSIONS = (1,)

_RANK_WORDS = "two|three|four|five|six|seven|eight|nine|ten|jack|queen|king|ace"
_CARD = (
    r"(?:(?:10|[2-9TJQKA])[DCHS]"
    # In other cases, "as" is a word and "my 3s" is a plural.
    r"|(?i:(?!as|ah|ad|th|(?:(?<=of )|(?<=my )|(?<=the )|(?<=two ))\w+s)(?:10|[2-9TJQKA])[DCHS]"
    r"|(?:10|[2-9TJQKA])[♦♣♥♠♢♧♡♤]\ufe0f?|[♦♣♥♠♢♧♡♤]\ufe0f?(?:10|[2-9TJQKA])"
    rf"|(?:10|[2-9TJQKA]|{_RANK_WORDS}) of (?:diamond|club|heart|spade)s?))"
)
_AND = re.compile(r"\b(?:and|the)\b|[*`&]")
_MOVE = re.compile(
    rf"(?<![A-Za-z0-9])(?:(?i:pass(?:ing)?)|{_CARD}(?:(?:[ ,+'\"*`&-]|and |the ){{0,12}}{_CARD})*)"
    r"(?![A-Za-z0-9])"
)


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

    def __hash__(self) -> int:
        return hash((*self.hand, None, *self.table, *self.cards_left, *self.history, self.rules))

    def prompt(self, version: int = 1) -> str:
        """The rules in force, the position, the history and the legal moves, as plain text."""
        one_of("version", version, _VERSIONS)
        names = ["You", *(f"Player {seat}" for seat in range(1, self.rules.players))]
        parts = [
            f"You are playing Big2, for the most points. (Prompt version {version})",
            "\n- ".join(["Rules", *summary(self.rules)]),
            "\n".join(["Position", *self._position(names)]),
            "\n".join(["History", *([f"{names[k]}: {move}" for k, move in self.history] or ["-"])]),
            "\n".join(["Legal moves", *(self.legal or ["-"])]),
            'End your reply with the line "Move: " and one legal move, written as above.',
        ]
        return "\n\n".join(parts)

    def moves_in(self, text: str) -> dict[int, str]:
        """Whatever looks like a move in a text, legal or not, by the place where it starts."""
        return {
            found.start(): "pass" if found[0][0] in "pP" else _AND.sub(" ", found[0])
            for found in _MOVE.finditer(text)
        }

    def _position(self, names: list[str]) -> list[str]:
        lines = [f"Order of play: {', '.join(names)}", f"Your hand: {' '.join(self.hand)}"]
        for name, count, played in zip(names, self.cards_left, self.played, strict=True):
            lines.append(f"{name}: {count} in hand; played {' '.join(played) or 'nothing'}")
        if not self.table:
            return [*lines, "The table is empty, so there is no set to beat."]
        return [*lines, f"To beat: {' '.join(self.table)} ({self.table_kind})"]
