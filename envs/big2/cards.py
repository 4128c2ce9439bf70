"""The deck. Card `4 * rank + suit` is that bit of a mask, whatever order the suits climb in."""

RANKS = "3456789TJQKA2"
SUITS = "DCHS"
DECK_SIZE = 52
HAND_SIZE = 13
MAX_PLAYERS = 4

FULL_DECK = (1 << DECK_SIZE) - 1
DIAMONDS = 0x1111111111111  # the first card of every rank
JACK, ACE, TWO = map(RANKS.index, "JA2")
TWOS = 15 << 4 * TWO
