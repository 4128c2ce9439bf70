"""One Big2 turn in plain values and in words, for people and for agents that read."""

import re
from dataclasses import dataclass

from cardhall.envs.big2.notation import move_text, parse_move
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

    def spell(self, text: str) -> str:
        """The move that all of `text` names, legal or not, as `legal` would spell it."""
        return move_text(parse_move(text, self.rules), self.rules)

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


_STRAIGHTS = {
    "to-2": "Straights run from 34567 up to JQKA2, and none wraps. The higher top card wins.",
    "to-ace": "Straights run from 34567 up to TJQKA, and none has a 2. The higher top card wins.",
    "hong-kong": "Straights climb from 34567 to TJQKA, then 23456, then A2345; JQKA2 is none. "
    "The top card's suit breaks a tie, and in the two highest the suit of the 2.",
    "taiwan": "Straights climb from A2345, then 34567 to TJQKA, then 23456; JQKA2 is none. "
    "The top card's suit breaks a tie, in A2345 the suit of the 5, and in 23456 that of the 2.",
}
_FLUSHES = {
    "ranks": "Flushes are compared by their ranks from the top down, and only then by suit.",
    "top": "Flushes are compared by the top card alone: its rank, then its suit.",
    "suit": "Flushes and straight flushes are compared by suit first, and then by their ranks "
    "from the top down.",
    "none": "Five cards of one suit are a set only as a straight flush.",
}
_OPENINGS = {
    "any": "The game may open with any set.",
    "lowest": "Whoever holds the lowest card dealt opens, with a set that contains it.",
    "lowest-alone": "Whoever holds the lowest card dealt opens, with that card alone.",
}
_PAYMENTS = {
    "pairwise": "Then every two players settle: the one with more cards left pays the other the "
    "difference in points, doubled if the payer holds 10 cards or more.",
    "winner": "Then each loser pays the winner a point for each card left.",
    "tiered": "Then each loser pays the winner a point for each card left: doubled with 10 to 12 "
    "cards, and tripled with 13.",
    "taiwan": "Then each loser pays the winner a point for each card left, doubled once for each "
    "of these: each 2 that the loser holds; holding 10 cards or more; holding four of a rank; "
    "holding a straight flush; the winner's last set is a quadro or a straight flush; the rank "
    "that decides the strength of the winner's last set is the 2.",
}
_ASSISTANT = (
    "If the winner goes out with a single, and the player just before could have prevented that "
    "on their last turn, that player pays all that the winner is owed, and collects from nobody."
)
_BOMBS = (
    "A quadro or a straight flush is a bomb: played in turn, it beats any other set of any size, "
    "and a lower bomb. Any other five-card set is beaten only by its own kind, or by a bomb."
)
_LAST_CARD = (
    "While the player who would move next holds one card, a single that you play must be your "
    "highest card."
)


def summary(rules: Rules) -> list[str]:
    """The rules in force, in words. `Turn.prompt` quotes them, so a change needs a new version."""
    return [*_sets(rules), *_play(rules)]


def _sets(rules: Rules) -> list[str]:
    small = ["a single", "a pair", *["a triple"] * rules.triples]
    fives = [
        "straight (five ranks in a row)",
        *["flush (one suit)"] * (rules.flushes != "none"),
        "full house (a triple and a pair; the higher triple wins)",
        *["quadro (four of a rank and any card; the higher four wins)"] * (not rules.fours),
        "straight flush (a straight in one suit)",
    ]
    fours = "Four-card sets are two pairs and, above them, four of a rank, each by its top card."
    return [
        f"Each of {rules.players} players is dealt 13 of 52 cards, and sees only their own."
        + " The rest stay unseen." * (rules.players < 4),
        "A card is a rank and a suit: T is the ten, and D, C, H and S are diamonds, clubs, hearts "
        "and spades. Ranks climb 3 4 5 6 7 8 9 T J Q K A 2. Within a rank, suits climb "
        f"{' '.join(rules.suits)}.",
        f"A set of one rank is {' or '.join(small)}, and the higher top card wins."
        + " A triple alone is no set." * (not rules.triples),
        fours if rules.fours else "There are no four-card sets.",
        f"Five-card sets, lowest kind first: {', '.join(fives)}.",
        _STRAIGHTS[rules.straights],
        _FLUSHES[rules.flushes],
        _BOMBS if rules.bombs else "A five-card set of a higher kind beats any of a lower kind.",
    ]


def _play(rules: Rules) -> list[str]:
    passes = "is skipped until the next lead" if rules.pass_locks else "may play again later"
    return [
        _OPENINGS[rules.opening],
        "The leader plays a set, and may not pass. In turn, each player passes or beats the set on "
        f"the table with a higher one of the same size{', or with a bomb' * rules.bombs}.",
        f"Whoever passes {passes}. When all the others have passed, the last to play leads afresh.",
        *[_LAST_CARD] * rules.last_card,
        f"The first to empty their hand wins. {_PAYMENTS[rules.payment]}",
        *[_ASSISTANT] * rules.has_assistant,
    ]
