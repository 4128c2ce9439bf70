"""Games whose every card is known."""

from tests.games import cases

BIG2, BIG_SMALL = cases("big2_games.jsonl"), cases("big_small_games.jsonl")
# Seat 2 wins and seat 1 assists. The seats are left with 3, 10, 0 and 2 cards.
ASSISTED = BIG2[0]
# Seat 0 leads and goes out in three plays, so seat 1 loses the worst: 26 bets.
SWEEP = {
    "format": 1,
    "game": "big2",
    "hands": ["3D 4C 5D 6D 7D 8D 9C TD JD QD 2C 2H 2S", "3C 3H 4H 4S 5H 6S 7H 8S 9H TS JH KS AH"],
    "leader": 0,
    "bet": 1,
    "moves": ["3D 4C 5D 6D 7D", "pass", "8D 9C TD JD QD", "pass", "2C 2H 2S"],
}
DUEL = {
    "format": 1,
    "game": "big-small",
    "rounds": 18,
    "first": 0,
    "dealer": [[6, 5, 3, 2, 1, 9, 8, 4, 7], [7, 2, 1, 3, 6, 8, 5, 4, 9]],
    "moves": [],
}
# Seat 1 is left with all its cards, and pays 256 points for each.
TAIWAN = {
    "format": 2,
    "game": "big2",
    "preset": "taiwan",
    "hands": ["3C 4C 5D 5C 5H 6C 7C 8D 9D 9C 9H 9S TS", "TD JD QD KD KH AD AC AH AS 2D 2C 2H 2S"],
    "leader": 0,
    "moves": ["3C 4C 5C 6C 7C", "pass", "5D 5H", "pass", "8D", "pass", "9D 9C 9H 9S TS"],
}
