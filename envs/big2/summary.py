"""The rules in force, in words, for a person or an agent who is about to play.

Version 1 of `Turn.prompt` quotes them, so a new wording needs a new version.
"""

from cardhall.envs.big2.switches import Rules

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
